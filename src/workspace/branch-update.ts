import { lstatSync, rmSync, statfsSync } from "node:fs";
import { join } from "node:path";
import { messageOf, Refusal } from "../core/errors.js";
import { listFiles } from "../core/format.js";
import type { BranchUpdate, Repository } from "../core/workspace.js";
import { statOf } from "../system/paths.js";
import { type Change, listChanges } from "./changes.js";
import { checkoutsUsing } from "./checkouts.js";
import { untrackedInTheWay } from "./checkpoint.js";
import { configValue, type GitOptions, git, gitFailure, isAncestor, resolveRevision, tryGit } from "./git.js";
import { settingVariables } from "./git-settings.js";
import { describeHead } from "./repository.js";
import { GITLINK, updateSubmodules } from "./submodules.js";

const BLOCK_BYTES = 4096;
/** For the reflogs, the refs and Baton's own record. */
const SPARE_BYTES = 512 * 1024;
/** Each overrules a setting that is meant for the user's own merges. */
const FAST_FORWARD = [
  "--quiet",
  "--ff-only",
  "--strategy=ort",
  "--no-overwrite-ignore",
  "--no-autostash",
  "--no-squash",
  "--no-stat",
  "--no-verify-signatures",
];

/** A commit in the user's own name, signed if theirs are. */
export async function commitAsUser(
  repository: Repository,
  tree: string,
  parents: string[],
  message: string,
): Promise<string> {
  const signs = (await configValue(repository, "--type=bool", "commit.gpgSign")) === "true";
  const args = ["commit-tree", tree, ...parents.flatMap((it) => ["-p", it]), ...(signs ? ["-S"] : [])];
  const result = await tryGit(repository, args, { input: `${message.trim()}\n`, attached: signs });
  if (result.code === 0) return result.stdout.trim();
  if (!result.stderr.includes("identity unknown")) throw gitFailure(args, result);
  throw new Refusal("Git does not know who you are. Set user.name and user.email with git config, then try again.");
}

/** Moves the branch, or changes nothing. Returns the submodules of the user's checkout that could not follow. */
export async function land(
  repository: Repository,
  landing: BranchUpdate,
  announce: GitOptions["announce"],
): Promise<string[]> {
  const { branch, from, commit } = landing;
  const ref = `refs/heads/${branch}`;
  if (((await resolveRevision(repository, ref)) ?? null) !== from) {
    throw new Refusal(`${branch} moved while the change was being checked. Nothing was changed: try again.`);
  }
  const { own, tasks, branch: realBranch } = await checkoutsUsing(repository, branch);
  const changes = own && from ? await listChanges(repository, from, commit) : [];
  if (own) await requireRoom(own, changes);
  // An agent has switched to the branch. Its files must not follow, nor look like a revert of this commit.
  for (const checkout of tasks) if (from) await git(checkout, ["update-ref", "--no-deref", "HEAD", from]);
  if (!own || !from) {
    await git(repository, ["update-ref", "-m", "baton", ref, commit, from ?? ""], { announce });
    return [];
  }

  const stamps = changes.map(({ path }) => stampOf(join(own.root, path)));
  const result = await tryGit(own, ["merge", ...FAST_FORWARD, commit], {
    announce,
    // No flag takes back a `--strategy` in `branch.NAME.mergeOptions`, so the setting itself is replaced.
    env: settingVariables([[`branch.${realBranch}.mergeOptions`, "--ff-only"]], process.env),
  });
  if (result.code === 0 || (await hasLanded(repository, landing))) return updateSubmodules(own, landing);
  const { message } = gitFailure(["merge"], result);
  const touched = changes.filter(({ path }, index) => stampOf(join(own.root, path)) !== stamps[index]);
  await rollBack(own, from, touched).catch((error) => {
    const paths = listFiles(touched.map(({ path }) => path));
    throw new Refusal(
      `${message}\nThese files could not be put back (${messageOf(error)}): ${paths}\nThey had no edits of yours, so git restore mends them.`,
    );
  });
  throw new Refusal(`${message}\nNothing was changed.`);
}

function stampOf(path: string): string | undefined {
  try {
    const stats = lstatSync(path);
    return stats.isDirectory() ? undefined : `${stats.ino} ${stats.ctimeMs} ${stats.size}`;
  } catch {
    return undefined; // It is not there, or a file stands in place of its folder.
  }
}

/** Refuses if the user's own work is in the way, or the disk cannot take the new files. */
async function requireRoom(checkout: Repository, changes: Change[]): Promise<void> {
  const changed = new Set(changes.map(({ path }) => path));
  const input = changes
    .flatMap(({ status, mode, after }) => (status === "D" || mode === GITLINK ? [] : `${after}\n`))
    .join("");
  const [{ uncommitted }, untracked, sizes] = await Promise.all([
    describeHead(checkout, "all"),
    untrackedInTheWay(checkout, changes),
    git(checkout, ["cat-file", "--buffer", "--batch-check=%(objectsize)"], { input }),
  ]);
  const edited = uncommitted.filter((path) => changed.has(path));
  if (edited.length > 0) {
    throw new Refusal(
      `${listFiles(edited)} has uncommitted edits in ${checkout.root}. Commit or stash them, then try again.`,
    );
  }
  if (untracked.length > 0) {
    throw new Refusal(
      `It would overwrite ${listFiles(untracked)} in ${checkout.root}, which git does not track. Move that away, then try again.`,
    );
  }
  const files = sizes.split("\n").reduce((sum, size) => sum + Number(size) + BLOCK_BYTES, 0);
  const needed = files + (statOf(join(checkout.gitDir, "index"))?.size ?? 0) + SPARE_BYTES;
  const { bavail, bsize, blocks } = statfsSync(checkout.root);
  // Some file systems report no size at all.
  if (blocks === 0 || bavail * bsize >= needed) return;
  const megabytes = (bytes: number): string => `${(bytes / 1e6).toFixed(1)} MB`;
  throw new Refusal(
    `The disk of ${checkout.root} has ${megabytes(bavail * bsize)} free, and the change needs ${megabytes(needed)}. Nothing was changed. Free some space, then try again.`,
  );
}

/** Undoes a merge that stopped half-way. Only the files that it touched are put back, and none of those had edits. */
async function rollBack(checkout: Repository, from: string, touched: Change[]): Promise<void> {
  if (touched.length === 0) return;
  // They all go first, since a full disk is the likeliest cause.
  for (const { path } of touched) if (stampOf(join(checkout.root, path))) rmSync(join(checkout.root, path));
  const paths = (changes: Change[]): GitOptions => ({ input: changes.map(({ path }) => `${path}\0`).join("") });
  const listed = ["--pathspec-from-file=-", "--pathspec-file-nul"];
  const earlier = touched.filter(({ status }) => status !== "A");
  await git(checkout, ["reset", "--quiet", from, ...listed], paths(touched));
  if (earlier.length > 0)
    await git(checkout, ["checkout-index", "--force", "--index", "-z", "--stdin"], paths(earlier));
}

export function hasLanded(repository: Repository, { branch, commit }: BranchUpdate): Promise<boolean> {
  return isAncestor(repository, commit, `refs/heads/${branch}`);
}
