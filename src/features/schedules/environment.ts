import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { replaceTextFile } from "../../config/text-file.js";
import type { Environment } from "../../core/agent.js";
import { Refusal } from "../../core/errors.js";
import type { App } from "../../engine/app.js";
import { withLivePaths } from "../../engine/environment/task-environment.js";
import { SCHEDULES } from "./storage.js";

// Whichever process fires a schedule, its tasks get the variables of whoever added it. As with a task's, they are in a
// file, so that no database page or backup holds them.

const folderOf = ({ home }: App): string => join(home.private, "schedules");

export function keepEnvironment(app: App, id: number, env: Environment): void {
  mkdirSync(folderOf(app), { recursive: true, mode: 0o700 });
  replaceTextFile(join(folderOf(app), `${id}.json`), JSON.stringify(env));
}

export function environmentOf(app: App, id: number): Environment {
  const file = join(folderOf(app), `${id}.json`);
  if (!existsSync(file)) throw new Refusal("Its environment is lost, as after a restore. Remove it, and add it again.");
  const kept = JSON.parse(readFileSync(file, "utf8"));
  app.secrets.learn(kept);
  return { ...withLivePaths(kept, app.env), BATON_HOME: app.home.root };
}

export function dropUnusedEnvironments(app: App): void {
  const { db } = app.store;
  db.write(() => {
    for (const name of existsSync(folderOf(app)) ? readdirSync(folderOf(app)) : [])
      if (!app.store.collection(SCHEDULES).get(Number.parseInt(name, 10))) rmSync(join(folderOf(app), name));
  });
}
