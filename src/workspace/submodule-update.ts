import { join } from "node:path";
import { Refusal } from "../core/errors.js";
import type { BranchUpdate, Repository, Worktree } from "../core/workspace.js";
import { shellLine } from "../system/shell.js";
import { listChanges } from "./changes.js";
import { resolveRevision, tryGit } from "./git.js";
import { GITLINK, isReachable, mayHaveSubmodules, submodulesAt } from "./submodules.js";

/** A commit may point only at submodule commits that outlive the task. A pull request needs them on a remote. */
export async function requireCommittedSubmodules(
  { repository, base, path: folder }: Worktree,
  tree: string,
  { published }: { published: boolean },
): Promise<void> {
  const moved = (await listChanges(repository, base, tree)).filter(({ mode }) => mode === GITLINK);
  const submodules = moved.length > 0 ? await submodulesAt(repository, tree) : [];
  for (const { path, after } of moved) {
    const clone = submodules.find((it) => it.path === path)?.repository;
    if (!clone) {
      throw new Refusal(
        `${path} is a repository of its own that your checkout does not have, so only a pointer to it would land. ` +
          `To land its files, delete ${folder}/${path}/.git. For a submodule, add and commit it in your checkout first.`,
      );
    }
    if (await isReachable(clone, after, published ? ["remotes"] : ["remotes", "heads", "tags"])) continue;
    throw new Refusal(
      `It edits the submodule ${path}, which needs a commit of its own${published ? " on its remote" : ""}. The edits are kept. ` +
        `Commit and push them, then accept again:\n  ${shellLine(["cd", join(folder, path)])}\n  git switch -c BRANCH && git add -A && git commit && git push -u origin HEAD`,
    );
  }
}

/** Brings the user's submodules to the commits that have landed. Returns those that it had to leave as they were. */
export async function updateSubmodules(checkout: Repository, { from, commit }: BranchUpdate): Promise<string[]> {
  if (!mayHaveSubmodules(checkout) || !from) return [];
  const moved = (await listChanges(checkout, from, commit)).filter((it) => it.mode === GITLINK && it.status === "M");
  const submodules = moved.length > 0 ? await submodulesAt(checkout, commit) : [];
  const left: string[] = [];
  for (const { path, before, after } of moved) {
    const clone = submodules.find((it) => it.path === path)?.repository;
    if (!clone || clone.root === clone.gitDir) continue;
    const isUntouched = (await resolveRevision(clone, "HEAD")) === before;
    const args = ["checkout", "--quiet", "--detach", "--no-overwrite-ignore", after];
    if (!isUntouched || (await tryGit(clone, args)).code !== 0) left.push(path);
  }
  return left;
}
