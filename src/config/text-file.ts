import { readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { parseEnv } from "node:util";
import { messageOf, UsageError } from "../core/errors.js";
import { realPathIfPresent, replaceFile, statOf } from "../system/paths.js";

/** For a file that a program wrote. A string in Node holds little more. */
export const DATA_MEGABYTES = 500;

/** A file that a person wrote, without its BOM and with plain newlines. Undefined if there is none. */
export function readTextFile(path: string, maxMegabytes = 1): string | undefined {
  try {
    // Most settings files are absent and are looked for at every tool call. An exception would cost more than the look.
    const stats = statSync(path, { throwIfNoEntry: false });
    if (!stats) return undefined;
    if (stats.size > maxMegabytes * 2 ** 20) throw new Error(`it is over the limit of ${maxMegabytes} MB.`);
    return new TextDecoder("utf-8", { fatal: true }).decode(readFileSync(path)).replace(/\r\n?/g, "\n");
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    if (code === "ENOENT" || code === "ENOTDIR") return undefined;
    const isEncoding = code === "ERR_ENCODING_INVALID_ENCODED_DATA";
    throw new UsageError(isEncoding ? `${path} is not UTF-8 text. Save it as UTF-8.` : `${path}: ${messageOf(error)}`);
  }
}

/** In one step, and for its owner alone. A link, as into a folder of dotfiles, stays a link. */
export function replaceTextFile(path: string, text: string): void {
  replaceFile(realPathIfPresent(path), text);
}

/** The variables that a folder's .env sets, with their names in upper case. */
export function readEnvFile(folder: string): Record<string, string> {
  const file = join(folder, ".env");
  const text = statOf(file)?.isFile() ? readTextFile(file) : undefined;
  // Node's parser takes indentation, and spaces before the equals sign, as part of the name.
  const tidy = text?.replace(/^[ \t]*(?:export[ \t]+)?(?:(\w+)[ \t]*=[ \t]*|#.*)/gm, (_, name) =>
    name ? `${name}=` : "",
  );
  const variables = Object.entries(parseEnv(tidy?.replace(/^\s*\n/gm, "") ?? "") as Record<string, string>);
  return Object.fromEntries(
    variables.flatMap(([name, value]) => (value.trim() ? [[name.toUpperCase(), value.trim()]] : [])),
  );
}
