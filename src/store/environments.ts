import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import type { Environment } from "../core/agent.js";
import { Refusal } from "../core/errors.js";
import { replaceFile } from "../system/paths.js";
import type { Database } from "./database.js";
import { IS_OPEN } from "./tasks.js";

/** The variables of each open task. They are files, so that no database page, backup, event or export holds them. */
export class Environments {
  readonly #db: Database;
  readonly #folder: string;

  constructor(db: Database, privateFolder: string) {
    this.#db = db;
    this.#folder = join(privateFolder, "environments");
  }

  has(task: number): boolean {
    return existsSync(this.#fileOf(task));
  }

  /** Undefined for a task that has ended, was imported, is a node's copy, or was made by an earlier release. */
  of(task: number): Environment | undefined {
    const file = this.#fileOf(task);
    try {
      return JSON.parse(readFileSync(file, "utf8"));
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code === "ENOENT") return undefined;
      if (!(error instanceof SyntaxError)) throw error;
      // The parser's own message would quote the file.
      throw new Refusal(`The environment of task ${task} is damaged. Delete ${file}, then run: baton rerun ${task}`);
    }
  }

  /** Call it in a transaction in which the task is open, so that it cannot meet a sweep. */
  keep(task: number, env: Environment): void {
    mkdirSync(this.#folder, { recursive: true, mode: 0o700 });
    replaceFile(this.#fileOf(task), JSON.stringify(env));
  }

  drop(task: number): void {
    rmSync(this.#fileOf(task), { force: true });
  }

  /** Drops all but those of open tasks, and so also whatever a crash has left behind. */
  sweep(): void {
    if (!existsSync(this.#folder)) return;
    const select = `SELECT id FROM tasks WHERE ${IS_OPEN}`;
    const dropOthers = (): void => {
      const ids = this.#db.sql<number>(select).pluck().all();
      const wanted = new Set(ids.map((id) => this.#fileOf(id)));
      for (const file of readdirSync(this.#folder).map((name) => join(this.#folder, name)))
        if (!wanted.has(file)) rmSync(file, { force: true });
    };
    this.#db.write(dropOthers, { durable: false });
  }

  #fileOf(task: number): string {
    return join(this.#folder, `${task}.json`);
  }
}
