import { cpSync, existsSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { isCredentialPath } from "../domain/credentials.js";
import type { GitWorkspace, Repository } from "../domain/workspace.js";
import { checkoutOf, type GitOptions, git, gitList, resolveRevision } from "./git.js";
import { type CheckedOut, checkedOutSubmodules, commitEdits, GITLINK } from "./submodules.js";

// Turns a workspace's files into a git tree. Only plumbing is used: `git add` and `git status` would start git inside
// any repository that stands at a submodule's path, and so run the filters that its config names.

/** Works on a copy of the index, so that the real one is never touched and unchanged files are not read again. */
export async function withIndexCopy<T>(checkout: Repository, use: (options: GitOptions) => Promise<T>): Promise<T> {
  const folder = mkdtempSync(join(tmpdir(), "baton-index-"));
  const [index, copy] = [join(checkout.gitDir, "index"), join(folder, "index")];
  try {
    // Git trusts an entry only if it is older than the index, so the copy must not look newer.
    if (existsSync(index)) cpSync(index, copy, { preserveTimestamps: true });
    return await use({ env: { GIT_INDEX_FILE: copy } });
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

export interface Files {
  tree: string;
  /** Untracked credential files and nested repositories, which the tree does not hold. */
  leftOut: string[];
  /** Each with the commit that holds its files as they are. */
  submodules: CheckedOut[];
}

/** Git lists a nested repository as a folder, and could store only a pointer to it. */
const cannotBeKept = (path: string): boolean => path.endsWith("/") || isCredentialPath(path);

async function updateIndex(checkout: Repository, flags: string[], paths: string[], index: GitOptions): Promise<void> {
  if (paths.length > 0)
    await git(checkout, ["update-index", "-z", ...flags], { ...index, input: `${paths.join("\0")}\0` });
}

async function stageFiles(checkout: Repository, index: GitOptions): Promise<string[]> {
  const [untracked, changes] = await Promise.all([
    gitList(checkout, ["ls-files", "-z", "--others", "--exclude-standard"], index),
    gitList(checkout, ["diff-files", "-z", "--name-status", "--ignore-submodules=dirty"], index),
  ]);
  const changed = changes.flatMap((path, at) => (at % 2 === 1 ? { path, isDeleted: changes[at - 1] === "D" } : []));
  const paths = (deleted: boolean): string[] => changed.flatMap((it) => (it.isDeleted === deleted ? it.path : []));
  await updateIndex(checkout, ["--force-remove", "--stdin"], paths(true), index);
  const present = [...paths(false), ...untracked.filter((path) => !cannotBeKept(path))];
  await updateIndex(checkout, ["--add", "--remove", "--replace", "--stdin"], present, index);
  return untracked.filter(cannotBeKept);
}

async function readSubmodule(submodule: CheckedOut): Promise<CheckedOut & Pick<Files, "leftOut">> {
  const checkout = checkoutOf(submodule.workspace);
  const [{ tree, leftOut }, head, headTree] = await Promise.all([
    readFiles(submodule.workspace),
    git(checkout, ["rev-parse", "HEAD"]),
    resolveRevision(checkout, "HEAD^{tree}"),
  ]);
  const commit = tree === headTree ? head : await commitEdits(checkout, tree, head);
  return { ...submodule, commit, leftOut: leftOut.map((path) => `${submodule.path}/${path}`) };
}

export function readFiles(workspace: GitWorkspace): Promise<Files> {
  const checkout = checkoutOf(workspace);
  return withIndexCopy(checkout, async (index) => {
    const leftOut = await stageFiles(checkout, index);
    const outer = await git(checkout, ["write-tree"], index);
    const submodules = await Promise.all((await checkedOutSubmodules(workspace, outer)).map(readSubmodule));
    if (submodules.length === 0) return { tree: outer, leftOut, submodules };
    const links = submodules.map(({ path, commit }) => `${GITLINK} ${commit}\t${path}`);
    await updateIndex(checkout, ["--index-info"], links, index);
    const tree = await git(checkout, ["write-tree"], index);
    return { tree, leftOut: [...leftOut, ...submodules.flatMap((it) => it.leftOut)], submodules };
  });
}

export async function currentTree(workspace: GitWorkspace): Promise<string> {
  return (await readFiles(workspace)).tree;
}

/** What a commit of everything would hold. Edits inside a submodule belong to a commit of its own. */
export function committableTree(checkout: Repository): Promise<string> {
  return withIndexCopy(checkout, async (index) => {
    await stageFiles(checkout, index);
    return git(checkout, ["write-tree"], index);
  });
}

/** The tree with these paths as they are in the checkout's files. */
export function treeWithFiles(checkout: Repository, tree: string, paths: string[]): Promise<string> {
  return withIndexCopy(checkout, async (index) => {
    await git(checkout, ["read-tree", tree], index);
    await updateIndex(checkout, ["--add", "--remove", "--replace", "--stdin"], paths, index);
    return git(checkout, ["write-tree"], index);
  });
}
