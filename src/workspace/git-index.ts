import { cpSync, existsSync } from "node:fs";
import { join } from "node:path";
import type { Repository } from "../core/workspace.js";
import { withTempFolder } from "../system/temp-folder.js";
import { type Checkout, type GitOptions, git } from "./git.js";
import { BYTES } from "./latin1.js";

/** An index that is thrown away afterwards. It starts as a copy of the file `source`, or else empty. */
export function withTempIndex<T>(use: (index: GitOptions) => Promise<T>, source?: string): Promise<T> {
  return withTempFolder("index", (folder) => {
    const file = join(folder, "index");
    // Git trusts an entry only if it is older than the index, so the copy must not look newer.
    if (source && existsSync(source)) cpSync(source, file, { preserveTimestamps: true });
    return use({ env: { GIT_INDEX_FILE: file } });
  });
}

/** Works on a copy of the index, so that the real one is never touched and unchanged files are not read again. */
export function withIndexCopy<T>({ gitDir }: Repository, use: (index: GitOptions) => Promise<T>): Promise<T> {
  return withTempIndex(use, join(gitDir, "index"));
}

/** Gives `git update-index` these paths or entries, which are latin1. */
export async function updateIndex(
  checkout: Checkout,
  flags: string,
  lines: string[],
  index?: GitOptions,
): Promise<void> {
  if (lines.length === 0) return;
  const input = `${lines.join("\0")}\0`;
  await git(checkout, ["update-index", "-z", ...flags.split(" ")], { ...index, ...BYTES, input });
}
