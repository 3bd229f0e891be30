import { lstatSync, readdirSync } from "node:fs";
import { join, relative } from "node:path";
import { Refusal } from "../core/errors.js";
import type { Snapshot } from "../core/task.js";
import type { Checkpoint, GitWorkspace, Repository, Worktree } from "../core/workspace.js";
import { type Change, listChanges } from "./changes.js";
import { type Files, readFiles } from "./files.js";
import { checkoutOf, commitAsBaton, git, gitLines, gitList, listRefs, tryGit } from "./git.js";
import { updateIndex, withIndexCopy } from "./git-index.js";
import { asBytes, BYTES } from "./latin1.js";
import { type CheckedOut, checkedOutSubmodules, GITLINK, hasCommit, submodulesAt, withoutEdits } from "./submodules.js";
import { CONFLICT_NOTE, forgetOperation, restorableTree } from "./unfinished.js";

function refFolder({ key }: GitWorkspace): string {
  return `refs/baton/${key}/`;
}

/** HEAD, the task's branch and whatever the checkpoint's ref held before, so that it keeps every commit made there. */
export async function checkpointParents(workspace: GitWorkspace, name: string): Promise<string[]> {
  const branch = workspace.kind === "worktree" && workspace.branch ? [`refs/heads/${workspace.branch}`] : [];
  const tips = ["HEAD", ...branch, refFolder(workspace) + name];
  return gitLines(checkoutOf(workspace), ["rev-list", "--no-walk=unsorted", "--ignore-missing", ...tips, "--"]);
}

export async function takeCheckpoint(
  workspace: GitWorkspace,
  name: string,
  known?: Files | Promise<Files>,
  knownParents = checkpointParents(workspace, name),
): Promise<Checkpoint> {
  const checkout = checkoutOf(workspace);
  const ref = refFolder(workspace) + name;
  const [files, parents] = await Promise.all([known ?? readFiles(workspace), knownParents]);
  const commit = await commitAsBaton(checkout, files.tree, parents, `Baton checkpoint: ${name}`);
  await keepSubmodules(files.submodules, ref);
  await git(checkout, ["update-ref", ref, commit]);
  return { ref, commit, tree: files.tree };
}

/** A submodule's objects are in its own repository, so that needs a ref too. */
async function keepSubmodules(submodules: CheckedOut[], ref: string): Promise<void> {
  for (const { workspace, commit } of submodules) {
    await git(checkoutOf(workspace), ["update-ref", ref, commit]);
    await keepSubmodules(await checkedOutSubmodules(workspace, commit), ref);
  }
}

/** Turns the files from `from`, which they must match, into `to`. */
export async function restoreCheckpoint(
  workspace: GitWorkspace,
  from: Pick<Checkpoint, "tree">,
  snapshot: Pick<Snapshot, "tree" | "base" | "unfinished">,
): Promise<void> {
  const checkout = checkoutOf(workspace);
  const to = { base: snapshot.base, tree: await restorableTree(workspace.repository, snapshot) };
  await refuseToOverwrite(checkout, from.tree, to.tree);
  await restoreSubmodules(workspace, from.tree, to.tree);
  await withIndexCopy(checkout, async (index) => {
    await git(checkout, ["read-tree", "--reset", from.tree], index);
    await tryGit(checkout, ["update-index", "-q", "--ignore-submodules", "--refresh"], index);
    await git(checkout, ["read-tree", "-m", "-u", from.tree, to.tree], index);
  });
  if (workspace.kind === "worktree") await resetHead({ ...workspace, base: to.base ?? workspace.base }, to.tree);
}

async function restoreSubmodules(parent: GitWorkspace, from: string, to: string): Promise<void> {
  const present = await checkedOutSubmodules(parent, from);
  const wanted = present.length > 0 ? await submodulesAt(parent.repository, to) : [];
  for (const { path, commit, workspace } of present) {
    const next = wanted.find((it) => it.path === path)?.commit;
    if (!next || next === commit || !(await hasCommit(workspace.repository, next))) continue;
    const base = await withoutEdits(workspace.repository, next);
    await restoreCheckpoint(workspace, { tree: commit }, { tree: next, base });
  }
}

/** Puts a worktree's HEAD and index on its base, under the files of `tree`. A stale index would bring back what was removed. */
export async function resetHead(worktree: Worktree, tree: string): Promise<void> {
  const checkout = checkoutOf(worktree);
  // The agent may have checked out one of the user's branches, which a reset would move.
  const ownBranch = worktree.branch && `refs/heads/${worktree.branch}`;
  const isOnOwnBranch = (await tryGit(checkout, ["symbolic-ref", "--quiet", "HEAD"])).stdout.trim() === ownBranch;
  await git(checkout, ["update-ref", ...(isOnOwnBranch ? [] : ["--no-deref"]), "HEAD", worktree.base]);
  forgetOperation(checkout);

  // Only the index would keep a file that was added by force, or a new submodule, in the next checkpoint.
  await git(checkout, ["read-tree", "--reset", tree]);
  const listEntries = ["ls-files", "-z", "--stage"];
  const forced = await gitList(checkout, [...listEntries, "--cached", "--ignored", "--exclude-standard"], BYTES);
  // Staged, so that `git clean` does not decide a conflict.
  const withGlobs = { ...BYTES, env: { GIT_LITERAL_PATHSPECS: "0" } };
  const notes = await gitList(checkout, [...listEntries, "--", `*${CONFLICT_NOTE}`], withGlobs);
  const submodules = await submodulesAt(worktree.repository, tree);
  const links = submodules.map(({ commit, path }) => asBytes(`${GITLINK} ${commit}\t${path}`));
  await git(checkout, ["read-tree", "--reset", worktree.base]);
  await updateIndex(checkout, "--replace --index-info", [...forced, ...notes, ...links]);
  await tryGit(checkout, ["update-index", "-q", "--ignore-submodules", "--refresh"]);
}

/** No checkpoint holds an ignored file, so overwriting one could not be undone. */
async function refuseToOverwrite(checkout: Repository, from: string, to: string): Promise<void> {
  const [path] = await untrackedInTheWay(checkout, await listChanges(checkout, from, to));
  if (path)
    throw new Refusal(
      `${path} would be overwritten, and no checkpoint holds it. Move it away in ${checkout.root} first.`,
    );
}

/** What stands on disk where these changes add a file, unless it is that very file or the changes remove it. */
export async function untrackedInTheWay(checkout: Repository, changes: Change[]): Promise<string[]> {
  const removed = new Set(changes.flatMap(({ status, path }) => (status === "D" ? path : [])));
  const found = new Set<string>();
  for (const { path, after } of changes.filter(({ status, mode }) => status === "A" && mode !== GITLINK)) {
    const blocker = firstNonFolder(checkout.root, path);
    if (blocker === undefined || removed.has(blocker)) continue;
    const stats = lstatSync(join(checkout.root, blocker));
    if (stats.isDirectory()) {
      const inside = readdirSync(join(checkout.root, path), { recursive: true, withFileTypes: true });
      const file = inside
        .filter((it) => !it.isDirectory())
        .map((it) => relative(checkout.root, join(it.parentPath, it.name)))
        .find((it) => !removed.has(it));
      if (file) found.add(file);
    } else if (blocker !== path || !stats.isFile() || (await git(checkout, ["hash-object", "--", path])) !== after)
      found.add(blocker);
  }
  return [...found];
}

/** The path itself if it exists, or else a file or link that stands where one of its folders should be. */
function firstNonFolder(root: string, path: string): string | undefined {
  const names = path.split("/");
  for (let depth = 1; depth <= names.length; depth++) {
    const part = names.slice(0, depth).join("/");
    const stats = lstatSync(join(root, part), { throwIfNoEntry: false });
    if (!stats) return undefined;
    if (!stats.isDirectory()) return part;
  }
  return path;
}

export async function dropCheckpoints(workspace: GitWorkspace, keep: string[]): Promise<void> {
  const folder = refFolder(workspace);
  const refs = await listRefs(workspace.repository, folder);
  const dropped = refs.filter((ref) => !keep.includes(ref.slice(folder.length)));
  for (const { repository } of dropped[0] ? await submodulesAt(workspace.repository, dropped[0]) : []) {
    if (repository) await dropCheckpoints({ ...workspace, repository }, keep);
  }
  const input = dropped.map((ref) => `delete ${ref}\n`).join("");
  await git(workspace.repository, ["update-ref", "--stdin"], { input });
}

/** Commits exactly this tree in the user's own name. If that fails, what they had staged is as it was. */
export async function commitTree(checkout: Repository, tree: string, message: string): Promise<string> {
  await withIndexCopy(checkout, async (index) => {
    await git(checkout, ["read-tree", tree], index);
    await git(checkout, ["commit", "--quiet", "--file=-"], { ...index, input: message, attached: true });
  });
  await git(checkout, ["reset", "--quiet"]);
  return git(checkout, ["rev-parse", "HEAD"]);
}
