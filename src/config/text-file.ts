import { readFileSync, renameSync, statSync, writeFileSync } from "node:fs";
import { messageOf, UsageError } from "../core/errors.js";
import { realPathIfPresent } from "../system/paths.js";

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
  const file = realPathIfPresent(path);
  writeFileSync(`${file}.new`, text, { mode: 0o600, flush: true });
  renameSync(`${file}.new`, file);
}
