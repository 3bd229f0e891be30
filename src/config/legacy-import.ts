import { cpSync, existsSync, mkdirSync, readdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { applyEdits, modify, parse } from "jsonc-parser";
import * as z from "zod/mini";
import { UsageError } from "../core/errors.js";
import { statOf } from "../system/paths.js";
import { readJsonFile } from "./json-file.js";
import { settingsFile } from "./settings.js";
import { DATA_MEGABYTES, readTextFile } from "./text-file.js";

/** Past work that becomes a closed task. */
export interface OldTask {
  source: string;
  request: string;
  /** What was said or planned. */
  history: { role: "user" | "assistant"; text: string }[];
}

/** Copies from another tool's folder into `.baton/`. It changes nothing in that folder, and overwrites nothing. */
export class LegacyImport {
  readonly imported: string[] = [];
  readonly skipped: string[] = [];
  readonly tasks: OldTask[] = [];
  readonly memory: Record<string, string> = {};

  constructor(readonly root: string) {}

  /** One bad file does not stop the rest. */
  each(folder: string, pattern: RegExp, use: (path: string) => void): void {
    const names = statOf(join(this.root, folder))?.isDirectory()
      ? readdirSync(join(this.root, folder), { recursive: true, encoding: "utf8" })
      : [];
    for (const path of names
      .filter((name) => pattern.test(name))
      .sort()
      .map((name) => `${folder}/${name}`)) {
      try {
        if (statOf(join(this.root, path))?.isFile()) use(path);
      } catch (error) {
        if (!(error instanceof UsageError)) throw error;
        this.skipped.push(error.message);
      }
    }
  }

  text(path: string): string {
    return readTextFile(join(this.root, path)) ?? "";
  }

  json<Schema extends z.ZodMiniType>(path: string, schema: Schema): z.output<Schema> {
    return readJsonFile(join(this.root, path), schema, DATA_MEGABYTES) as z.output<Schema>;
  }

  /** With no `content`, it copies the file as it is. */
  put(from: string, to: string, content?: string): void {
    const target = join(this.root, to);
    if (existsSync(target)) throw new UsageError(`${from}: ${to} is already there.`);
    mkdirSync(dirname(target), { recursive: true });
    if (content === undefined) cpSync(join(this.root, from), target, { verbatimSymlinks: true });
    else writeFileSync(target, content);
    this.imported.push(from);
  }

  setting(from: string, key: string, value: unknown): void {
    const file = join(this.root, ".baton", "config.json");
    const source = readTextFile(file)?.trim() || "{}";
    if (parse(source)?.[key] !== undefined) this.skipped.push(`${from}: "${key}" is already set.`);
    else if (!z.safeParse(settingsFile, { [key]: value }).success)
      this.skipped.push(`${from}: Baton has no "${key}" of that form.`);
    else {
      mkdirSync(dirname(file), { recursive: true });
      writeFileSync(file, `${withSetting(source, [key], value)}\n`);
      this.imported.push(`${from}: ${key}`);
    }
  }
}

/** A settings file's text with one value set, or removed if undefined. Comments stay. */
export function withSetting(source: string, path: string[], value: unknown): string {
  return applyEdits(source, modify(source, path, value, { formattingOptions: { insertSpaces: true, tabSize: 2 } }));
}
