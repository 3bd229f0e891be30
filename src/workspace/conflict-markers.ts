import { existsSync } from "node:fs";
import type { Repository, Worktree } from "../core/workspace.js";
import { checkoutOf, gitList } from "./git.js";
import { readable } from "./git-stream.js";
import { readBlob, splitOffLarge } from "./large-files.js";

const DEFAULT_SIZE = 7;
const ANY_MARKER = "^(<{7,}|>{7,}) ";

/** Git's own way to say that a file holds markers on purpose is to give its real ones another length. */
async function markerSizes(worktree: Worktree, paths: string[]): Promise<number[]> {
  const checkout = checkoutOf(worktree);
  const query = ["check-attr", "-z", "--stdin", "conflict-marker-size"];
  const canAsk = paths.length > 0 && existsSync(checkout.gitDir);
  const fields = canAsk ? await gitList(checkout, query, { input: paths.join("\0") }) : [];
  return paths.map((_, index) => Number(fields[3 * index + 2]) || DEFAULT_SIZE);
}

/** None in a binary file. That is told by a zero byte near the start, since a text file may have the attribute `-diff`. */
async function countMarkers(repository: Repository, blob: string, size = DEFAULT_SIZE): Promise<number> {
  const starts = ["<", ">"].map((char) => `\n${char.repeat(size)} `);
  let [count, read, tail] = [0, 0, "\n"];
  for await (const chunk of readBlob(repository, blob)) {
    if (read < 8000 && chunk.subarray(0, 8000 - read).includes(0)) return 0;
    const text = tail + chunk.toString("latin1");
    for (const start of starts) count += text.split(start).length - 1;
    // It is too short to hold a whole marker, so none is counted twice.
    tail = text.slice(-size - 1);
    read += chunk.length;
  }
  return count;
}

export async function filesWithMarkers(worktree: Worktree, tree: string, paths: string[]): Promise<string[]> {
  const sizes = await markerSizes(worktree, paths);
  const marked: string[] = [];
  for (const [index, path] of paths.entries())
    if ((await countMarkers(worktree.repository, `${tree}:${path}`, sizes[index])) > 0) marked.push(path);
  return marked;
}

/** The files that hold markers, if the change touches any of them. */
export async function filesMarkedBy(worktree: Worktree, tree: string): Promise<string[]> {
  const { repository, base } = worktree;
  const { from, to, large } = await splitOffLarge(repository, base, tree);
  const search = ["--name-only", "--diff-filter=d", `-G${ANY_MARKER}`, "--text", "--no-textconv"];
  const suspects = await gitList(repository, ["diff-tree", "-r", "-z", ...search, from, to]);
  const marked = await filesWithMarkers(worktree, to, suspects);
  const paths = large.map(({ path }) => readable(path));
  const sizes = await markerSizes(worktree, paths);
  for (const [index, { path, before, after, bytes, bytesBefore }] of large.entries()) {
    const count = (blob: string): Promise<number> => countMarkers(repository, blob, sizes[index]);
    const found = bytes > 0 ? await count(after) : 0;
    if (found > 0 && (bytesBefore === 0 || found !== (await count(before)))) marked.push(readable(path));
  }
  return marked;
}
