import { cpSync, existsSync, readdirSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import retry from "p-retry";
import { Refusal } from "../domain/errors.js";
import type { Checkpoint, Repository, Worktree } from "../domain/workspace.js";
import { statOf } from "../system/paths.js";
import { branchName } from "./branches.js";
import { resetHead, takeCheckpoint } from "./checkpoint.js";
import { readFiles } from "./files.js";
import { checkoutOf, git, gitList, isAncestor, resolveRevision, splitList, tryGit } from "./git.js";
import { hasCommit, submodulesAt, submoduleWorkspace, withoutEdits } from "./submodules.js";

/** Written last, so that a worktree whose making was cut off is known for what it is. */
const COMPLETE = "baton-complete";
/** Lists the git folders of a worktree's submodules, which lie in other repositories and must go with it. */
const SUBMODULE_FOLDERS = "baton-submodules";

interface Plan extends Pick<Worktree, "repository" | "key" | "base" | "target" | "upstream"> {
  folder: string;
  /** Names its branch. Without one, its HEAD is detached. */
  title: string;
}

export function planWorktree({ folder, title, ...known }: Plan): Worktree {
  const branch = title ? branchName(known.key, title) : null;
  return { kind: "worktree", path: join(folder, known.key), branch, ...known };
}

export function worktreeExists(worktree: Worktree): boolean {
  return existsSync(worktree.path) && existsSync(join(checkoutOf(worktree).gitDir, COMPLETE));
}

/** Makes the worktree if it is not there, with the files of `restore` if given. */
export async function ensureWorktree(
  worktree: Worktree,
  restore?: Pick<Checkpoint, "tree">,
): Promise<{ created: boolean }> {
  if (worktreeExists(worktree)) return { created: false };
  const checkout = checkoutOf(worktree);
  if (restore && existsSync(worktree.path) && !existsSync(checkout.gitDir)) throw unknownToGit(worktree);
  await addWorktree(worktree);
  await fillWorktree(worktree, restore?.tree ?? worktree.base);
  await copyIncludedFiles(worktree.repository, worktree.path);
  writeFileSync(join(checkout.gitDir, COMPLETE), "");
  return { created: true };
}

function unknownToGit({ path, repository }: Worktree): Refusal {
  return new Refusal(
    `${repository.root} no longer knows the worktree ${path}. Save what you need from it, then delete it.`,
  );
}

async function addWorktree(worktree: Worktree, path = worktree.path): Promise<void> {
  const { repository, branch, base } = worktree;
  const start = (branch && (await resolveRevision(repository, `refs/heads/${branch}`))) || base;
  const args = ["worktree", "add", "--no-checkout", ...(branch ? ["-B", branch] : ["--detach"]), path, start];
  function add(): Promise<string> {
    deleteWorktree({ ...worktree, path });
    return git(repository, args);
  }
  // Git fails if it reads another worktree's entry while that is being written.
  await retry(add, { retries: 4, minTimeout: 20 });
}

async function fillWorktree(worktree: Worktree, tree: string): Promise<void> {
  // An LFS file that the user has not downloaded stays a pointer, as it is in their checkout.
  const env = { GIT_LFS_SKIP_DOWNLOAD_ERRORS: "1" };
  await git(checkoutOf(worktree), ["read-tree", "--reset", "-u", tree], { env });
  if (tree !== worktree.base) await resetHead(worktree);
  await addSubmodules(worktree, tree);
}

/** Checks out the submodules that are missing, from the user's own clones. Returns those that it could not. */
export async function addSubmodules(parent: Worktree, tree: string): Promise<string[]> {
  const missing: string[] = [];
  for (const submodule of await submodulesAt(parent.repository, tree)) {
    const { path, commit, repository } = submodule;
    const folder = join(parent.path, path);
    if (!isEmptyFolder(folder)) continue;
    if (!repository || !(await hasCommit(repository, commit))) {
      missing.push(path);
      continue;
    }
    const base = await withoutEdits(repository, commit);
    const worktree = { ...(submoduleWorkspace(parent, submodule, repository) as Worktree), base };
    const { gitDir } = checkoutOf(worktree);
    writeFileSync(join(checkoutOf(parent).gitDir, SUBMODULE_FOLDERS), `${gitDir}\0`, { flag: "a" });
    // Git names a worktree's entry after its folder, so it is added under the task's key and then pointed here.
    const named = join(folder, parent.key);
    await addWorktree(worktree, named);
    rmSync(named, { recursive: true });
    writeFileSync(join(gitDir, "gitdir"), `${join(folder, ".git")}\n`);
    writeFileSync(join(folder, ".git"), `gitdir: ${gitDir}\n`);
    await fillWorktree(worktree, commit);
  }
  return missing;
}

function isEmptyFolder(path: string): boolean {
  return statOf(path)?.isDirectory() === true && realpathSync(path) === path && readdirSync(path).length === 0;
}

/** Not `git worktree prune`, which would also forget the user's own worktrees on a disk that is unplugged. */
export function deleteWorktree(worktree: Worktree): void {
  const { gitDir } = checkoutOf(worktree);
  for (const folder of [worktree.path, ...submoduleEntries(gitDir), gitDir])
    rmSync(folder, { recursive: true, force: true });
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
async function copyIncludedFiles(repository: Repository, destination: string): Promise<void> {
  const list = join(repository.root, ".worktreeinclude");
  if (!existsSync(list)) return;
  const listed = await gitList(repository, ["ls-files", "-z", "--others", "--ignored", `--exclude-from=${list}`]);
  const options = { input: listed.join("\0"), env: { GIT_LITERAL_PATHSPECS: "0" } };
  const { stdout } = await tryGit(repository, ["check-ignore", "-z", "--stdin"], options);
  for (const path of splitList(stdout)) {
    cpSync(join(repository.root, path), join(destination, path), {
      recursive: true,
      verbatimSymlinks: true,
      force: false,
    });
  }
}

/** Removes the worktree and its branch once a ref holds their work. Refuses if something would be lost. */
export async function removeWorktree(worktree: Worktree): Promise<Checkpoint | undefined> {
  const { repository, path, branch, base } = worktree;
  if (existsSync(path) && !existsSync(checkoutOf(worktree).gitDir)) throw unknownToGit(worktree);
  const hasFiles = worktreeExists(worktree);
  const leftOut = hasFiles ? (await readFiles(worktree)).leftOut : [];
  if (leftOut.length > 0) {
    throw new Refusal(`No checkpoint holds ${leftOut.join(", ")}. Move or delete that in ${path}, then run: baton gc`);
  }
  const checkpoint = hasFiles ? await takeCheckpoint(worktree, "final") : undefined;
  deleteWorktree(worktree);
  if (
    branch &&
    existsSync(repository.gitDir) &&
    (await isAncestor(repository, `refs/heads/${branch}`, checkpoint?.commit ?? base))
  ) {
    // It fails only if the user has checked the branch out, and then it is theirs.
    await tryGit(repository, ["branch", "-D", branch]);
  }
  return checkpoint;
}
