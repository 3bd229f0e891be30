import {
  copyFileSync,
  cpSync,
  existsSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  realpathSync,
  rmSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { basename, dirname, join, relative } from "node:path";
import retry from "p-retry";
import { Refusal } from "../core/errors.js";
import type { Checkpoint, Repository, Worktree } from "../core/workspace.js";
import { isInside, statOf } from "../system/paths.js";
import { shellLine } from "../system/shell.js";
import { resetHead } from "./checkpoint.js";
import { checkoutOf, git, gitList, gitOutput, resolveRevision, splitList, tryGit } from "./git.js";
import { filesUnder, recordReproducible } from "./inventory.js";
import { BYTES } from "./latin1.js";
import { hasCommit, submodulesAt, submoduleWorkspace, withoutEdits } from "./submodules.js";

/** Written last, so that a worktree whose making was cut off is known for what it is. */
const COMPLETE = "baton-complete";
/** Lists the git folders of a worktree's submodules, which lie in other repositories and must go with it. */
const SUBMODULE_FOLDERS = "baton-submodules";

const identityOf = (path: string): string => `${statSync(path).ino} ${statSync(path).birthtimeMs}`;

export function worktreeExists(worktree: Worktree): boolean {
  const { path } = worktree;
  const marker = join(checkoutOf(worktree).gitDir, COMPLETE);
  if (!existsSync(path) || !existsSync(marker)) return false;
  // An agent that writes a file makes a deleted folder again, and all else in it would then look deleted by the task.
  return existsSync(join(path, ".git")) || readFileSync(marker, "utf8") === identityOf(path);
}

export function markIncomplete(worktree: Worktree): void {
  rmSync(join(checkoutOf(worktree).gitDir, COMPLETE));
}

/** Whether a worktree with this git folder is one of Baton's. */
export const isTaskWorktree = (gitDir: string): boolean => existsSync(join(gitDir, COMPLETE));

/** Whether the folder is a worktree that the repository has forgotten, as after `git worktree prune`. */
export function isOrphaned(worktree: Worktree): boolean {
  return statOf(join(worktree.path, ".git"))?.isFile() === true && !existsSync(checkoutOf(worktree).gitDir);
}

/** Where a worktree's files are, according to its git folder. */
const recordedPlace = (gitDir: string): string => dirname(readFileSync(join(gitDir, "gitdir"), "utf8").trim());

/** After `git worktree move`, to rebuild or remove the worktree would cut the moved folder off from git. */
export function refuseIfMoved(worktree: Worktree): void {
  const { path } = worktree;
  const { gitDir } = checkoutOf(worktree);
  if (existsSync(path) || !isTaskWorktree(gitDir)) return;
  const place = recordedPlace(gitDir);
  if (!existsSync(join(place, ".git"))) return;
  throw new Refusal(
    `Its worktree has been moved. Move it back: ${shellLine(["git", "worktree", "move", place, path])}`,
  );
}

/** Makes the worktree if it is not there, with the files of `restore` if given. Files that are in its folder stay. */
export async function ensureWorktree(
  worktree: Worktree,
  restore?: Pick<Checkpoint, "tree">,
): Promise<{ created: boolean }> {
  if (worktreeExists(worktree)) return { created: false };
  refuseIfMoved(worktree);
  const { repository, path, base } = worktree;
  const { gitDir } = checkoutOf(worktree);
  const wasCutOff = existsSync(gitDir) && !isTaskWorktree(gitDir);
  const [keepsFiles, isUsed] = [isOrphaned(worktree), existsSync(path)];
  const tree = restore?.tree ?? base;
  const earlier = isUsed && !keepsFiles && !wasCutOff ? filesUnder(path) : [];
  await addWorktree(worktree);
  if (keepsFiles) await resetHead(worktree, tree);
  else await fillWorktree(worktree, tree, isUsed && !wasCutOff);
  const included = await copyIncludedFiles(repository, path);
  if (included.length > 0 && !keepsFiles) await recordReproducible(worktree, tree, earlier);
  writeFileSync(join(gitDir, COMPLETE), identityOf(path));
  return { created: true };
}

async function addWorktree(worktree: Worktree): Promise<void> {
  const { repository, path, key, branch, base } = worktree;
  const { gitDir } = checkoutOf(worktree);
  // Git wants an empty folder, and names its entry after it. So it gets one, and the entry is then pointed at the real place.
  const empty = join(path, `.baton-new-${key}`, key);
  const hasBranch = branch && (await resolveRevision(repository, `refs/heads/${branch}`));
  const start = hasBranch ? ["--force", empty, branch] : [...(branch ? ["-b", branch] : ["--detach"]), empty, base];
  async function add(): Promise<void> {
    if (existsSync(repository.gitDir)) deleteGitFolders(worktree);
    rmSync(dirname(empty), { recursive: true, force: true });
    await git(repository, ["worktree", "add", "--no-checkout", ...start]);
  }
  // Git fails if it reads another worktree's entry while that is being written.
  await retry(add, { retries: 4, minTimeout: 20 });
  linkWorktree(path, gitDir);
  rmSync(dirname(empty), { recursive: true });
}

function linkWorktree(path: string, gitDir: string): void {
  writeFileSync(join(gitDir, "gitdir"), `${join(path, ".git")}\n`);
  if (lstatSync(join(path, ".git"), { throwIfNoEntry: false })?.isDirectory()) return;
  rmSync(join(path, ".git"), { force: true });
  writeFileSync(join(path, ".git"), `gitdir: ${gitDir}\n`);
}

/** Points a worktree and its submodules at their repository's new place. */
export function relinkWorktree(worktree: Worktree, oldRoot: string): void {
  if (!worktreeExists(worktree)) return;
  function relink(gitDir: string): void {
    const path = recordedPlace(gitDir);
    if (existsSync(path) && realpathSync(path) === path && isInside(path, worktree.path)) linkWorktree(path, gitDir);
    const list = join(gitDir, SUBMODULE_FOLDERS);
    if (!existsSync(list)) return;
    const folders = splitList(readFileSync(list, "utf8")).map((it) =>
      it.replace(oldRoot, () => worktree.repository.root),
    );
    writeFileSync(list, folders.map((it) => `${it}\0`).join(""));
    folders.filter(existsSync).forEach(relink);
  }
  relink(checkoutOf(worktree).gitDir);
}

async function fillWorktree(worktree: Worktree, tree: string, keepsFiles = false): Promise<void> {
  const checkout = checkoutOf(worktree);
  // An LFS file that the user has not downloaded stays a pointer, as it is in their checkout.
  const env = { GIT_LFS_SKIP_DOWNLOAD_ERRORS: "1" };
  await git(checkout, ["read-tree", "--reset", ...(keepsFiles ? [] : ["-u"]), tree], { env });
  if (keepsFiles) {
    const input = await gitOutput(checkout, ["ls-files", "-z", "--deleted"], BYTES);
    await git(checkout, ["checkout-index", "--index", "--force", "-z", "--stdin"], { ...BYTES, env, input });
  }
  if (tree !== worktree.base) await resetHead(worktree, tree);
  await addSubmodules(worktree, tree, keepsFiles);
}

/** Checks out the submodules that are missing, from the user's own clones. Returns those that it could not. */
export async function addSubmodules(parent: Worktree, tree: string, keepsFiles = false): Promise<string[]> {
  const missing: string[] = [];
  for (const submodule of await submodulesAt(parent.repository, tree)) {
    const { name, path, commit, repository } = submodule;
    const folder = join(parent.path, path);
    const isFolder = statOf(folder)?.isDirectory() && realpathSync(folder) === folder;
    const contents = isFolder ? readdirSync(folder) : undefined;
    if (!contents || contents.includes(".git") || (contents.length > 0 && !keepsFiles)) continue;
    if (!repository || !(await hasCommit(repository, commit))) {
      missing.push(path);
      continue;
    }
    const base = await withoutEdits(repository, commit);
    const worktree = { ...(submoduleWorkspace(parent, submodule, repository) as Worktree), base };
    const [outer, checkout] = [checkoutOf(parent), checkoutOf(worktree)];
    writeFileSync(join(outer.gitDir, SUBMODULE_FOLDERS), `${checkout.gitDir}\0`, { flag: "a" });
    await addWorktree(worktree);
    moveUnderParent(outer, name, checkout);
    await separateConfig(checkout);
    await fillWorktree(worktree, commit, contents.length > 0);
  }
  return missing;
}

/** Not `git worktree prune`, which would also forget the user's own worktrees on a disk that is unplugged. */
export function deleteGitFolders(worktree: Worktree): void {
  const { gitDir } = checkoutOf(worktree);
  for (const folder of [...submoduleEntries(gitDir), gitDir]) {
    // Baton and git know a worktree by these. Without them, what a crash leaves is not taken for a damaged one.
    for (const name of [COMPLETE, "gitdir"]) rmSync(join(folder, name), { force: true });
    rmSync(folder, { recursive: true, force: true });
  }
}

/** For a throwaway worktree. Any other goes through `removeWorktree`. */
export function deleteWorktree(worktree: Worktree): void {
  rmSync(worktree.path, { recursive: true, force: true });
  deleteGitFolders(worktree);
}

function submoduleEntries(gitDir: string): string[] {
  const list = join(gitDir, SUBMODULE_FOLDERS);
  return (existsSync(list) ? splitList(readFileSync(list, "utf8")) : [])
    .filter((folder) => basename(folder) === basename(gitDir) && basename(dirname(folder)) === "worktrees")
    .flatMap((folder) => [folder, ...submoduleEntries(folder)]);
}

/** The git folders of the user's clones that a worktree's submodules use. */
export function submoduleGitFolders(worktree: Worktree): string[] {
  return submoduleEntries(checkoutOf(worktree).gitDir).map((entry) => dirname(dirname(entry)));
}

/** Copies the ignored files that `.worktreeinclude` lists. Others would become part of the change. */
async function copyIncludedFiles(repository: Repository, destination: string): Promise<string[]> {
  const list = join(repository.root, ".worktreeinclude");
  if (!existsSync(list)) return [];
  const listed = await gitList(repository, ["ls-files", "-z", "--others", "--ignored", `--exclude-from=${list}`]);
  const options = { input: listed.join("\0"), env: { GIT_LITERAL_PATHSPECS: "0" } };
  const { stdout } = await tryGit(repository, ["check-ignore", "-z", "--stdin"], options);
  const ignored = splitList(stdout);
  const copyOptions = { recursive: true, verbatimSymlinks: true, force: false };
  for (const path of ignored) cpSync(join(repository.root, path), join(destination, path), copyOptions);
  return ignored;
}

// A submodule in a workspace is a worktree of the user's clone. Git's submodule commands are not made for that, so its
// git folder is arranged to look like a clone of its own.

const COMMON = "common";
/** Git may write these later. It follows a link to either, even one that leads nowhere yet. */
const MADE_LATER = ["packed-refs", "shallow"];

/** `git reset --recurse-submodules` looks nowhere else. A link stays behind, so that the user's clone still knows it. */
function moveUnderParent(parent: Repository, name: string, { gitDir }: Repository): void {
  const place = join(realpathSync(parent.gitDir), "modules", name);
  // A clone that was made in the workspace may hold someone's commits.
  if (existsSync(join(place, "objects"))) return;
  rmSync(place, { recursive: true, force: true });
  cpSync(gitDir, place, { recursive: true });
  rmSync(gitDir, { recursive: true });
  symlinkSync(relative(realpathSync(dirname(gitDir)), place), gitDir);
}

/**
 * It shares all with the user's clone but the config. `git submodule update` rewrites `core.worktree` wherever that is
 * set, which would point their checkout at the task's.
 */
async function separateConfig({ root, gitDir, commonDir }: Repository): Promise<void> {
  const [common, shared] = [join(realpathSync(gitDir), COMMON), realpathSync(commonDir)];
  mkdirSync(common);
  for (const name of new Set([...readdirSync(shared), ...MADE_LATER])) {
    if (!name.startsWith("config")) symlinkSync(relative(common, join(shared, name)), join(common, name));
  }
  const config = join(common, "config");
  copyFileSync(join(shared, "config"), config);
  writeFileSync(join(gitDir, "commondir"), `${COMMON}\n`);
  // It fails if there is no such setting, as in a clone that keeps its git folder inside it.
  await tryGit({ root, gitDir }, ["config", "--file", config, "--unset-all", "core.worktree"]);
}
