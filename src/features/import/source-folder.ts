import { readdirSync, realpathSync } from "node:fs";
import { basename, join } from "node:path";
import * as z from "zod/mini";
import { readJsonFile } from "../../config/json-file.js";
import { DATA_MEGABYTES, readTextFile } from "../../config/text-file.js";
import { messageOf, UsageError } from "../../core/errors.js";
import { isInside, statOf } from "../../system/paths.js";

/** Those of nex-code and of 0x2F. */
const FOLDER_NAMES = [".nex", ".work"];

/** The importable folder that a file is a part of, if any. */
export function importableFolderOf(file: string): string | undefined {
  const parts = file.split("/");
  const at = parts.findLastIndex((name) => FOLDER_NAMES.includes(name));
  return at === -1 ? undefined : parts.slice(0, at + 1).join("/");
}

/** The folders that can be imported: this one, or those in it. */
export function importableFolders(folder: string): string[] {
  const paths = FOLDER_NAMES.includes(basename(folder)) ? [folder] : FOLDER_NAMES.map((name) => join(folder, name));
  return paths.filter((path) => statOf(path)?.isDirectory());
}

/** Both tools write null, or nothing, for what they do not know. */
export const maybe = <Schema extends z.ZodMiniType>(schema: Schema) =>
  z.pipe(
    z.nullish(schema),
    z.transform((value) => value ?? undefined),
  );

export const maybeText = maybe(z.string());

export const maybeTime = z.pipe(
  z.nullish(z.union([z.string(), z.number()])),
  z.transform((value) => new Date(value ?? Number.NaN).getTime() || undefined),
);

/** What became of each thing in the imported folders. */
export interface Report {
  imported: string[];
  /** Each with its reason. */
  skipped: string[];
}

/** Another tool's folder, which is only ever read. It keeps track of the files that nothing has dealt with. */
export class SourceFolder {
  readonly #files: string[];
  readonly #untouched: Set<string>;

  constructor(
    readonly path: string,
    readonly report: Report,
  ) {
    this.#files = this.#filesIn("");
    this.#untouched = new Set(this.#files);
  }

  #filesIn(folder: string): string[] {
    try {
      return readdirSync(join(this.path, folder), { withFileTypes: true })
        .sort((a, b) => a.name.localeCompare(b.name, "en", { numeric: true }))
        .flatMap((entry) => (entry.isDirectory() ? this.#filesIn(join(folder, entry.name)) : join(folder, entry.name)));
    } catch (error) {
      this.skip(folder, messageOf(error));
      return [];
    }
  }

  /** As the person knows it, such as .nex/config.json. */
  nameOf(file: string): string {
    return join(basename(this.path), file);
  }

  skip(file: string, reason: string): void {
    this.report.skipped.push(`${this.nameOf(file)}: ${reason}`);
  }

  matching(pattern: RegExp): string[] {
    return this.#files.filter((file) => pattern.test(file));
  }

  /** The file of this name, in whatever case. */
  find(name: string): string | undefined {
    return this.#files.find((file) => file.toLowerCase() === name.toLowerCase());
  }

  /** For files that hold nothing of the person's, or only what other files hold too. */
  ignore(pattern: RegExp): void {
    for (const file of this.matching(pattern)) this.#untouched.delete(file);
  }

  /** A bad file is named in the report, and does not stop the rest. */
  attempt<T>(file: string, use: (file: string) => T): T | undefined {
    this.#untouched.delete(file);
    try {
      return use(file);
    } catch (error) {
      const isNamed = messageOf(error).startsWith(this.path);
      if (!(error instanceof UsageError) && !(error as NodeJS.ErrnoException).syscall) throw error;
      if (isNamed) this.report.skipped.push(messageOf(error).replaceAll(this.path, () => basename(this.path)));
      else this.skip(file, messageOf(error));
      return undefined;
    }
  }

  each<T>(pattern: RegExp, use: (file: string) => T | undefined): T[] {
    return this.matching(pattern).flatMap((file) => this.attempt(file, use) ?? []);
  }

  /** The folder may have come with a clone, so a link in it must not bring in another file, such as the project's .env. */
  pathOf(file: string): string {
    const path = join(this.path, file);
    if (!statOf(path)?.isFile()) throw new UsageError("it is neither a file nor a link to one.");
    if (!isInside(realpathSync(path), realpathSync(this.path)))
      throw new UsageError(`it is a link to a file outside ${basename(this.path)}.`);
    return path;
  }

  text(file: string): string {
    return readTextFile(this.pathOf(file), DATA_MEGABYTES) ?? "";
  }

  /** Undefined if there is no such file, or it is bad. */
  optionalText(name: string): string | undefined {
    const file = this.find(name);
    return file && this.attempt(file, () => this.text(file).trim());
  }

  json<Schema extends z.ZodMiniType>(file: string, schema: Schema): z.output<Schema> {
    return readJsonFile(this.pathOf(file), schema, DATA_MEGABYTES) as z.output<Schema>;
  }

  /** Names what is left. A folder in which nothing was of use is named once, in place of its files. */
  skipTheRest(): void {
    this.ignore(/(^|\/)(\.DS_Store|\.gitignore|\.gitkeep)$/);
    const touched = this.#files.filter((file) => !this.#untouched.has(file));
    const names = [...this.#untouched].map((file) => {
      const folders = [...file.matchAll(/\//g)].map(({ index }) => file.slice(0, index + 1));
      return folders.find((folder) => !touched.some((it) => it.startsWith(folder))) ?? file;
    });
    for (const name of new Set(names)) this.skip(name, "Baton has no equivalent.");
  }
}
