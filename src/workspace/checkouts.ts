import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { Refusal } from "../core/errors.js";
import type { Repository } from "../core/workspace.js";
import { configValue, tryGit } from "./git.js";
import { isTaskWorktree } from "./worktree.js";

/** The files in which a checkout names a branch that it has left for now, and will move or return to. */
const BORROWED = {
  "rebase-merge/head-name": "rebased",
  "rebase-merge/update-refs": "rebased",
  "rebase-apply/head-name": "rebased",
  BISECT_START: "bisected",
};

const linesOf = (file: string): string[] => (existsSync(file) ? readFileSync(file, "utf8").split("\n") : []);

/** Found through the repository's own entries. A worktree's `.git` is not followed, since an agent may have written it. */
async function allCheckouts(repository: Repository): Promise<Repository[]> {
  const { commonDir } = repository;
  const entries = join(commonDir, "worktrees");
  const linked = (existsSync(entries) ? readdirSync(entries) : []).flatMap((name) => {
    const gitDir = join(entries, name);
    const [pointer] = linesOf(join(gitDir, "gitdir"));
    return pointer ? { root: dirname(resolve(gitDir, pointer)), gitDir, commonDir } : [];
  });
  if (repository.gitDir === commonDir) return [repository, ...linked];
  const main = { root: repository.root, gitDir: commonDir };
  const setting = (name: string): Promise<string | undefined> =>
    configValue(main, `--file=${join(commonDir, "config")}`, name);
  if ((await setting("core.bare")) === "true") return linked;
  return [
    { root: resolve(commonDir, (await setting("core.worktree")) ?? ".."), gitDir: commonDir, commonDir },
    ...linked,
  ];
}

/** The user's checkout that is on the branch, and the tasks' worktrees that are. Refuses if it may not be moved. */
export async function checkoutsUsing(
  repository: Repository,
  branch: string,
): Promise<{ own: Repository | undefined; tasks: Repository[] }> {
  const ref = `refs/heads/${branch}`;
  const [own, tasks]: [Repository[], Repository[]] = [[], []];
  for (const checkout of await allCheckouts(repository)) {
    const { root, gitDir } = checkout;
    for (const [file, what] of Object.entries(BORROWED)) {
      if (!linesOf(join(gitDir, file)).some((line) => line === ref || line === branch)) continue;
      throw new Refusal(`${branch} is being ${what} in ${root}. Finish or abort that, then try again.`);
    }
    const reachable = { ...checkout, root: existsSync(root) ? root : repository.root };
    const [head = ""] = linesOf(join(gitDir, "HEAD"));
    // With reftable, that file is only a stub.
    const isStub = head === "ref: refs/heads/.invalid";
    const current = isStub
      ? (await tryGit(reachable, ["symbolic-ref", "HEAD"])).stdout.trim()
      : head.replace("ref: ", "");
    if (current !== ref) continue;
    if (isTaskWorktree(gitDir)) tasks.push(reachable);
    else if (existsSync(root)) own.push(checkout);
    else
      throw new Refusal(
        `${branch} is checked out in ${root}, which is not there. If it is gone for good, run: git worktree prune`,
      );
  }
  if (own.length > 1) {
    throw new Refusal(
      `${branch} is checked out in both ${own[0]?.root} and ${own[1]?.root}. Switch one away from it, then try again.`,
    );
  }
  return { own: own[0], tasks };
}
