import { existsSync, readdirSync, readFileSync } from "node:fs";
import { basename, dirname, join, relative, resolve } from "node:path";
import { Refusal } from "../core/errors.js";
import type { Repository } from "../core/workspace.js";
import { statOf } from "../system/paths.js";
import { configValue, git, tryGit } from "./git.js";
import { findRepository } from "./repository.js";
import { isTaskWorktree } from "./worktree.js";

/** The files in which a checkout names a branch that it has left for now, and will move or return to. */
const BORROWED = {
  "rebase-merge/head-name": "rebased",
  "rebase-merge/update-refs": "rebased",
  "rebase-apply/head-name": "rebased",
  BISECT_START: "bisected",
};

const linesOf = (file: string): string[] => (existsSync(file) ? readFileSync(file, "utf8").split("\n") : []);

function entriesOf(commonDir: string): string[] {
  const folder = join(commonDir, "worktrees");
  return existsSync(folder) ? readdirSync(folder).map((name) => join(folder, name)) : [];
}

/** Found through the repository's own entries. A worktree's `.git` is not followed, since an agent may have written it. */
async function allCheckouts(repository: Repository): Promise<Repository[]> {
  const { commonDir } = repository;
  const linked = entriesOf(commonDir).flatMap((gitDir) => {
    // If it was moved without `git worktree move`, its entry still has the old place.
    if (gitDir === repository.gitDir) return repository;
    const [pointer] = linesOf(join(gitDir, "gitdir"));
    return pointer ? { root: dirname(resolve(gitDir, pointer)), gitDir, commonDir } : [];
  });
  if (repository.gitDir === commonDir) return [repository, ...linked];
  const main = { root: repository.root, gitDir: commonDir };
  const setting = (name: string): Promise<string | undefined> =>
    configValue(main, `--file=${join(commonDir, "config")}`, name);
  if ((await setting("core.bare")) === "true") return linked;
  const root = resolve(commonDir, (await setting("core.worktree")) ?? "..");
  return [{ root, gitDir: commonDir, commonDir }, ...linked];
}

/** The branch that a name stands for, which differs for a symbolic ref, and every ref that leads to that branch. */
async function namesOf(repository: Repository, name: string): Promise<{ branch: string; refs: string[] }> {
  const listing = await git(repository, ["for-each-ref", "--format=%(refname) %(symref)", "refs/heads/"]);
  const links = listing.split("\n").map((line) => line.split(" "));
  const real = links.find(([ref]) => ref === `refs/heads/${name}`)?.[1] || `refs/heads/${name}`;
  const aliases = links.flatMap(([ref = "", target]) => (target === real ? ref : []));
  return { branch: real.replace("refs/heads/", ""), refs: [real, ...aliases] };
}

/** The user's checkout that is on the branch, and the tasks' worktrees that are. Refuses if it may not be moved. */
export async function checkoutsUsing(
  repository: Repository,
  name: string,
): Promise<{ branch: string; own: Repository | undefined; tasks: Repository[] }> {
  const { branch, refs } = await namesOf(repository, name);
  const [own, tasks]: [Repository[], Repository[]] = [[], []];
  for (const checkout of await allCheckouts(repository)) {
    const { root, gitDir } = checkout;
    for (const [file, what] of Object.entries(BORROWED)) {
      if (linesOf(join(gitDir, file)).some((line) => refs.includes(line) || refs.includes(`refs/heads/${line}`)))
        throw new Refusal(`${branch} is being ${what} in ${root}. Finish or abort that, then try again.`);
    }
    const reachable = { ...checkout, root: existsSync(root) ? root : repository.root };
    const [head = ""] = linesOf(join(gitDir, "HEAD"));
    // With reftable, that file is only a stub.
    const isStub = head === "ref: refs/heads/.invalid";
    const current = isStub
      ? (await tryGit(reachable, ["symbolic-ref", "HEAD"])).stdout.trim()
      : head.replace("ref: ", "");
    if (!refs.includes(current)) continue;
    if (isTaskWorktree(gitDir)) tasks.push(reachable);
    else if (existsSync(root)) own.push(checkout);
    else
      throw new Refusal(
        `${branch} is checked out in ${root}, which is not there. If it has moved, run git worktree repair in its new place. If it is gone for good, run: git worktree prune`,
      );
  }
  if (own.length > 1) {
    throw new Refusal(
      `${branch} is checked out in both ${own[0]?.root} and ${own[1]?.root}. Switch one away from it, then try again.`,
    );
  }
  return { branch, own: own[0], tasks };
}

/** Whether git still finds this very checkout in its folder. */
export async function isStanding({ root, gitDir }: Repository): Promise<boolean> {
  const found = statOf(root)?.isDirectory() && existsSync(gitDir) ? await findRepository(root) : undefined;
  return found?.root === root && found.gitDir === gitDir;
}

/** Where a checkout is now, if it still exists. Its entry in the repository keeps its name through any move. */
export async function sameCheckoutIn(repository: Repository, old: Repository): Promise<Repository | undefined> {
  const gitDir = join(repository.commonDir, relative(old.commonDir, old.gitDir));
  const found = (await allCheckouts(repository)).find((it) => it.gitDir === gitDir);
  return found && (await isStanding(found)) ? found : undefined;
}

/** The keys of the tasks whose refs or worktrees are in a repository. None if it is gone. */
export async function taskKeysIn({ commonDir }: Repository): Promise<Set<string>> {
  if (!existsSync(commonDir)) return new Set();
  const query = ["for-each-ref", "--format=%(refname)", "refs/baton/"];
  const { stdout } = await tryGit({ root: commonDir, gitDir: commonDir }, query);
  const worktrees = entriesOf(commonDir)
    .filter(isTaskWorktree)
    .map((gitDir) => basename(gitDir));
  return new Set([...stdout.split("\n").flatMap((ref) => ref.split("/")[2] ?? []), ...worktrees]);
}
