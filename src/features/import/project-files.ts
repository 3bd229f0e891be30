import { lstatSync, mkdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { findNodeAtLocation, getNodeValue, parseTree } from "jsonc-parser";
import * as z from "zod/mini";
import { TEMPLATES } from "../../config/documents.js";
import { withSetting } from "../../config/json-file.js";
import { settingsFile, USER_ONLY } from "../../config/settings.js";
import { readTextFile } from "../../config/text-file.js";
import { UsageError } from "../../core/errors.js";
import type { App } from "../../engine/app.js";
import { FACTS } from "../../engine/storage.js";
import { statOf } from "../../system/paths.js";
import type { SourceFolder } from "./source-folder.js";

/** Adds another tool's files, settings and facts to a project. It overwrites nothing, and trusts nothing. */
export class ProjectFiles {
  constructor(
    readonly app: App,
    readonly root: string,
    readonly source: SourceFolder,
  ) {}

  /** Writes `name` in `.baton/`. With no `text`, it copies the file as it is. */
  add(file: string, name: string, text?: string): void {
    const [from, to] = [this.source.pathOf(file), join(this.root, ".baton", name)];
    const content = text === undefined ? readFileSync(from) : Buffer.from(text);
    const present = statOf(to) && readFileSync(to);
    if (present?.equals(content)) return;
    if (present && present.toString() !== TEMPLATES[name])
      throw new UsageError(`.baton/${name} is already there, and differs.`);
    this.#write(to, content, statSync(from).mode | 0o600);
    this.source.report.imported.push(this.source.nameOf(file));
  }

  addSetting(file: string, path: string[], value: unknown): void {
    const [target, key] = [join(this.root, ".baton", "config.json"), path.join(".")];
    const text = readTextFile(target)?.trim() || "{}";
    const tree = parseTree(text);
    const present = tree && findNodeAtLocation(tree, path);
    // The parser's objects have no prototype, which a comparison would notice.
    if (present && isDeepStrictEqual(structuredClone(getNodeValue(present)), structuredClone(value))) return;
    const problem = present ? `"${key}" is already set, and differs.` : this.#problemWith(path, value);
    if (problem) this.source.skip(file, problem);
    else {
      this.#write(target, `${withSetting(text, path, value)}\n`);
      this.source.report.imported.push(`${this.source.nameOf(file)}: ${key}`);
    }
  }

  #problemWith(path: string[], value: unknown): string | undefined {
    const key = path.join(".");
    const alone = path.reduceRight((inner, step) => ({ [step]: inner }), value);
    if (!z.safeParse(settingsFile, alone).success) return `Baton has no "${key}" of that form.`;
    if (USER_ONLY.some((it) => it === key)) return `"${key}" has no effect in a project. Put it in your own settings.`;
    const written = JSON.stringify(value);
    if (this.app.secrets.redact(written) === written) return undefined;
    return `"${key}" holds a secret, and .baton/config.json is meant to be committed. Put it in your own settings.`;
  }

  addFact(file: string, key: string, value: string): void {
    const { store } = this.app;
    const facts = store.collection(FACTS);
    store.db.write(() => {
      const known = facts.get(this.root) ?? {};
      if (known[key] === value) return;
      if (Object.hasOwn(known, key)) return this.source.skip(file, `another fact is already remembered as "${key}".`);
      facts.set(this.root, { ...known, [key]: value });
      this.source.report.imported.push(`${this.source.nameOf(file)}: ${key}`);
    });
  }

  #write(path: string, content: Buffer | string, mode?: number): void {
    // A project that was cloned may hold links that lead anywhere.
    for (let at = path; at !== this.root; at = dirname(at))
      if (lstatSync(at, { throwIfNoEntry: false })?.isSymbolicLink())
        throw new UsageError(`${relative(this.root, at)} is a link, so nothing is written there.`);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, content, { mode });
  }
}
