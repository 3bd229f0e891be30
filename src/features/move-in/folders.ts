import { basename, join } from "node:path";
import { statOf } from "../../system/paths.js";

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
