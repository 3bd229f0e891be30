import type { Repository } from "../domain/workspace.js";
import { BATON_IDENTITY, git, gitFailure, splitList, tryGit } from "./git.js";

export interface Conflict {
  path: string;
  /** Each side's `mode object`. A side that deleted the file has none. */
  ours?: string;
  theirs?: string;
}

export interface Merged {
  tree: string;
  conflicts: Conflict[];
}

/** Merges in memory. Both sides are put on `base`, so a rebased or amended branch merges as well. */
export async function mergeTrees(repository: Repository, base: string, ours: string, theirs: string): Promise<Merged> {
  if (theirs === base) return { tree: await git(repository, ["rev-parse", `${ours}^{tree}`]), conflicts: [] };
  const onBase = (side: string): Promise<string> =>
    git(repository, ["commit-tree", `${side}^{tree}`, "-p", base, "-m", "Baton merge"], { env: BATON_IDENTITY });
  const args = [
    "merge-tree",
    "--write-tree",
    "--no-messages",
    "-z",
    ...(await Promise.all([ours, theirs].map(onBase))),
  ];
  const result = await tryGit(repository, args);
  const [tree, ...stages] = splitList(result.stdout);
  if (!tree || (result.code !== 0 && stages.length === 0)) throw gitFailure(args, result);
  const conflicts = new Map<string, Conflict>();
  for (const entry of stages) {
    const [, file, stage, path = ""] = /^(\d+ \w+) (\d)\t(.*)$/s.exec(entry) ?? [];
    conflicts.set(path, {
      ...conflicts.get(path),
      path,
      ...(stage === "2" && { ours: file }),
      ...(stage === "3" && { theirs: file }),
    });
  }
  return { tree, conflicts: [...conflicts.values()] };
}
