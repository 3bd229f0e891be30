import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { Refusal } from "../domain/errors.js";
import type { Checkpoint, Landing, Repository, Worktree } from "../domain/workspace.js";
import { listChanges } from "./changes.js";
import { restoreCheckpoint } from "./checkpoint.js";
import {
  BATON_IDENTITY,
  configValue,
  type GitOptions,
  git,
  gitFailure,
  gitList,
  isAncestor,
  resolveRevision,
  splitList,
  tryGit,
} from "./git.js";
import { describeHead, findRepository } from "./repository.js";
import { updateSubmodules } from "./submodule-landing.js";

export interface Target {
  branch: string;
  /** The commit to land on. */
  tip: string;
  /** Where the local branch is now. Null if only a remote has it so far. */
  from: string | null;
}

export type LandingPlan =
  { type: "empty" } | { type: "conflict"; files: string[] } | ({ type: "merged"; tree: string } & Target);

async function targetOf({ repository, target, upstream }: Worktree): Promise<Target> {
  const from = (target && (await resolveRevision(repository, `refs/heads/${target}`))) || null;
  const remoteTip = upstream && (await resolveRevision(repository, upstream));
  const isBehind = remoteTip && (!from || (await isAncestor(repository, from, remoteTip)));
  const tip = isBehind ? remoteTip : from;
  if (target && tip) return { branch: target, tip, from };
  const cause = target ? `The branch ${target} no longer exists` : "It started from a detached HEAD";
  throw new Refusal(`${cause}, so there is nowhere to land it. Apply it yourself: baton diff ID | git apply`);
}

/** Merges in memory. Both sides are put on the task's base, so a rebased or amended target merges as well. */
async function merge(
  { repository, base }: Worktree,
  tree: string,
  tip: string,
): Promise<{ tree: string; conflicts: string[] }> {
  if (tip === base) return { tree, conflicts: [] };
  const onBase = (side: string): Promise<string> =>
    git(repository, ["commit-tree", `${side}^{tree}`, "-p", base, "-m", "Baton merge"], { env: BATON_IDENTITY });
  const sides = await Promise.all([onBase(tree), onBase(tip)]);
  const args = ["merge-tree", "--write-tree", "--name-only", "--no-messages", "-z", ...sides];
  const result = await tryGit(repository, args);
  const [merged, ...conflicts] = splitList(result.stdout);
  if (!merged || (result.code !== 0 && conflicts.length === 0)) throw gitFailure(args, result);
  return { tree: merged, conflicts };
}

/** A commit in the user's own name, signed if theirs are. */
export async function commitAsUser(
  repository: Repository,
  tree: string,
  parent: string,
  message: string,
): Promise<string> {
  const signs = (await configValue(repository, "--type=bool", "commit.gpgSign")) === "true";
  const args = ["commit-tree", tree, "-p", parent, ...(signs ? ["-S"] : [])];
  const result = await tryGit(repository, args, { input: `${message.trim()}\n`, attached: signs });
  if (result.code === 0) return result.stdout.trim();
  if (!result.stderr.includes("identity unknown")) throw gitFailure(args, result);
  throw new Refusal("Git does not know who you are. Set user.name and user.email with git config, then try again.");
}

/** Works out the files that would land. No ref and no file changes. */
export async function planLanding(worktree: Worktree, files: string): Promise<LandingPlan> {
  const { repository, base } = worktree;
  if (files === (await resolveRevision(repository, `${base}^{tree}`))) return { type: "empty" };
  const target = await targetOf(worktree);
  const { tree, conflicts } = await merge(worktree, files, target.tip);
  if (conflicts.length > 0) return { type: "conflict", files: conflicts };
  if (tree === (await resolveRevision(repository, `${target.tip}^{tree}`))) return { type: "empty" };
  return { type: "merged", tree, ...target };
}

/** Moves the branch. Returns the submodules of the user's checkout that could not follow. */
export async function land(
  repository: Repository,
  landing: Landing,
  announce: GitOptions["announce"],
): Promise<string[]> {
  const { branch, from, commit } = landing;
  const ref = `refs/heads/${branch}`;
  if (((await resolveRevision(repository, ref)) ?? null) !== from) {
    throw new Refusal(`${branch} moved while the change was being checked. Nothing was changed: accept it again.`);
  }
  const rebasing = ["rebase-merge", "rebase-apply"].map((folder) => join(repository.gitDir, folder, "head-name"));
  if (rebasing.some((file) => existsSync(file) && readFileSync(file, "utf8").trim() === ref)) {
    throw new Refusal(`${branch} is being rebased. Finish or abort that, then accept again.`);
  }
  const checkout = await checkoutWith(repository, ref);
  if (!checkout || !from) {
    await git(repository, ["update-ref", "-m", "baton accept", ref, commit, from ?? ""], { announce });
    return [];
  }

  const changed = new Set((await listChanges(repository, from, commit)).map(({ path }) => path));
  const inTheWay = (await describeHead(checkout, "all")).uncommitted.filter((path) => changed.has(path));
  if (inTheWay.length > 0) {
    throw new Refusal(
      `${inTheWay.join(", ")} has uncommitted edits in ${checkout.root}. Commit or stash them, then accept again.`,
    );
  }
  await git(
    checkout,
    ["merge", "--quiet", "--ff-only", "--no-overwrite-ignore", "--no-autostash", "--no-squash", commit],
    { announce },
  );
  return updateSubmodules(checkout, landing);
}

async function checkoutWith(repository: Repository, ref: string): Promise<Repository | undefined> {
  const fields = await gitList(repository, ["worktree", "list", "--porcelain", "-z"]);
  const upToBranch = fields.slice(0, fields.indexOf(`branch ${ref}`) + 1);
  const root = upToBranch.findLast((field) => field.startsWith("worktree "))?.slice("worktree ".length);
  if (root === undefined) return undefined;
  // Git names a submodule's checkout by its git folder.
  return root === repository.root || root === repository.gitDir ? repository : findRepository(root);
}

export function hasLanded(repository: Repository, { branch, commit }: Landing): Promise<boolean> {
  return isAncestor(repository, commit, `refs/heads/${branch}`);
}

/** Brings the target's new commits into the worktree, with conflict markers where they clash. */
export async function mergeTargetIn(
  worktree: Worktree,
  from: Checkpoint,
): Promise<{ base: string; conflicts: string[] }> {
  const { tip: base } = await targetOf(worktree);
  const { tree, conflicts } = await merge(worktree, from.tree, base);
  await restoreCheckpoint(worktree, from, { tree, base });
  return { base, conflicts };
}

/** Those of `files` that still hold conflict markers. */
export async function unresolvedFiles({ repository }: Worktree, tree: string, files: string[]): Promise<string[]> {
  if (files.length === 0) return [];
  const { stdout } = await tryGit(repository, ["grep", "-l", "-z", "-E", "^(<{7}|>{7}) ", tree, "--", ...files]);
  return splitList(stdout).map((match) => match.slice(tree.length + 1));
}
