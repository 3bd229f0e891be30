import { existsSync } from "node:fs";
import { join } from "node:path";
import { isCredentialPath } from "../core/secrets.js";
import type { GitWorkspace, Repository, Worktree } from "../core/workspace.js";
import { parseChanges } from "./change-list.js";
import { checkoutOf, type GitOptions, git, gitList, pathOf, resolveRevision } from "./git.js";
import { updateIndex, withIndexCopy } from "./git-index.js";
import { storedLargeFiles } from "./large-files.js";
import { asBytes, BYTES, onDisk, readable } from "./latin1.js";
import { type CheckedOut, checkedOutSubmodules, commitEdits, declaredSubmodules, GITLINK } from "./submodules.js";

// Turns a workspace's files into a git tree. Only plumbing is used: `git add` and `git status` would start git inside
// any repository that stands at a submodule's path, and so run the filters that its config names.

export interface Files {
  tree: string;
  /** Each with the commit that holds its files as they are. */
  submodules: CheckedOut[];
}

/** One pass over an index. Its paths are latin1, so that a name in any encoding gets back to git unharmed. */
class Stager {
  constructor(
    readonly checkout: Repository,
    readonly index: GitOptions,
  ) {}

  list(command: string, ...flags: string[]): Promise<string[]> {
    return gitList(this.checkout, [command, "-z", ...flags], { ...this.index, ...BYTES });
  }

  untracked(): Promise<string[]> {
    return this.list("ls-files", "--others", "--exclude-standard");
  }

  update(flags: string, lines: string[]): Promise<void> {
    return updateIndex(this.checkout, flags, lines, this.index);
  }

  async add(paths: string[]): Promise<void> {
    const stored = await storedLargeFiles(this.checkout, this.index, paths);
    await this.update("--replace --index-info", [...stored.values()]);
    const unstored = paths.filter((path) => !stored.has(path));
    await this.update(ADD, unstored);
  }

  /** Returns the paths that are no longer files. */
  async stageTracked(): Promise<string[]> {
    const changes = parseChanges(await this.list("diff-files", "--raw", "--ignore-submodules=dirty"));
    const gone = changes
      .filter(({ status, mode }) => status === "D" || (status === "T" && mode === GITLINK))
      .map(({ path }) => path);
    await this.update("--force-remove --stdin", gone);
    const isGone = new Set(gone);
    await this.add(changes.map(({ path }) => path).filter((path) => !isGone.has(path)));
    return gone;
  }

  /** Returns what it passed over. Git lists a nested repository as a folder, and could store only a pointer to it. */
  async stageUntracked(paths: string[]): Promise<string[]> {
    const isLeftOut = (path: string): boolean => path.endsWith("/") || isCredentialPath(path);
    await this.add(paths.filter((path) => !isLeftOut(path)));
    return paths.filter(isLeftOut);
  }
}

const ADD = "--add --remove --replace --stdin";

/** `listed` has the untracked files, if they are known. */
async function stageFiles(stager: Stager, listed?: string[]): Promise<string[]> {
  const [untracked, gone] = await Promise.all([listed ?? stager.untracked(), stager.stageTracked()]);
  // A folder that stands where a file was is listed only once the file has left the index.
  const isReplaced = gone.some((path) => existsSync(onDisk(stager.checkout.root, path)));
  return stager.stageUntracked(isReplaced ? await stager.untracked() : untracked);
}

/** In a worktree every file is the task's, whatever the agent has told the index about it. */
async function stageTaskFiles(stager: Stager, worktree: Worktree): Promise<void> {
  const listing = await stager.list("ls-files", "-v", "--stage", "--others", "--exclude-standard");
  const untracked = listing.flatMap((entry) => (entry.startsWith("? ") ? entry.slice(2) : []));
  const entries = listing.filter((entry) => !/^(\? |H 1[02]0)/.test(entry));
  const paths = (pattern: RegExp): string[] => entries.filter((it) => pattern.test(it)).map(pathOf);
  await stager.update("--no-assume-unchanged --stdin", paths(/^[hs] /));
  const skippedButPresent = paths(/^[Ss] /).filter((path) => existsSync(onDisk(worktree.path, path)));
  await stager.update("--no-skip-worktree --stdin", skippedButPresent);

  // `git add` turns a nested repository into a pointer, which would land in place of its files.
  const gitlinks = paths(/^. 160000 /);
  const submodules = gitlinks.length > 0 ? await submodulePaths(worktree, gitlinks) : [];
  const strayLinks = gitlinks.filter((path) => !submodules.includes(path));
  await stager.update("--force-remove --stdin", strayLinks);

  // If the index has just changed, so may what is untracked.
  const passedOver = await stageFiles(stager, entries.length === 0 ? untracked : undefined);

  // Git looks inside a nested repository only if the index already has a file there.
  const nested = (found: string[]): string[] => found.filter((path) => path.endsWith("/"));
  for (let folders = nested(passedOver); folders.length > 0; ) {
    const placeholders = folders.map((folder) => `${folder}.baton-placeholder`);
    const placeholderEntries = placeholders.map((path) => `100644 ${worktree.base}\t${path}`);
    await stager.update("--index-info", placeholderEntries);
    const isNested = (path: string): boolean => folders.some((it) => path !== it && path.startsWith(it));
    const inside = (await stager.untracked()).filter(isNested);
    await stager.update("--force-remove --stdin", placeholders);
    folders = nested(await stager.stageUntracked(inside));
  }
}

/** The gitlinks that are meant: those of the base, and those that `.gitmodules` declares. */
async function submodulePaths(worktree: Worktree, gitlinks: string[]): Promise<string[]> {
  const { repository, base, path } = worktree;
  const [inBase, declared] = await Promise.all([
    gitList(repository, ["ls-tree", "-z", base, "--", ...gitlinks.map(readable)]),
    declaredSubmodules(repository, `--file=${join(path, ".gitmodules")}`),
  ]);
  const known = inBase.filter((entry) => entry.startsWith(GITLINK)).map(pathOf);
  return gitlinks.filter((it) => known.includes(readable(it)) || declared.has(readable(it)));
}

async function readSubmodule(submodule: CheckedOut): Promise<CheckedOut> {
  const checkout = checkoutOf(submodule.workspace);
  const [{ tree }, head, headTree] = await Promise.all([
    readFiles(submodule.workspace),
    git(checkout, ["rev-parse", "HEAD"]),
    resolveRevision(checkout, "HEAD^{tree}"),
  ]);
  const commit = tree === headTree ? head : await commitEdits(checkout, tree, head);
  return { ...submodule, commit };
}

export function readFiles(workspace: GitWorkspace): Promise<Files> {
  const checkout = checkoutOf(workspace);
  return withIndexCopy(checkout, async (index) => {
    const stager = new Stager(checkout, index);
    await (workspace.kind === "worktree" ? stageTaskFiles(stager, workspace) : stageFiles(stager));
    let tree = await git(checkout, ["write-tree"], index);
    const submodules = await Promise.all((await checkedOutSubmodules(workspace, tree)).map(readSubmodule));
    if (submodules.length > 0) {
      const links = submodules.map(({ path, commit }) => `${GITLINK} ${commit}\t${asBytes(path)}`);
      await stager.update("--index-info", links);
      tree = await git(checkout, ["write-tree"], index);
    }
    return { tree, submodules };
  });
}

export async function currentTree(workspace: GitWorkspace): Promise<string> {
  return (await readFiles(workspace)).tree;
}

/** What a commit of everything would hold. Edits inside a submodule belong to a commit of its own. */
export function committableTree(checkout: Repository): Promise<string> {
  return withIndexCopy(checkout, async (index) => {
    await stageFiles(new Stager(checkout, index));
    return git(checkout, ["write-tree"], index);
  });
}

function editTree(checkout: Repository, tree: string, flags: string, lines: string[]): Promise<string> {
  return withIndexCopy(checkout, async (index) => {
    await git(checkout, ["read-tree", tree], index);
    await updateIndex(checkout, flags, lines, index);
    return git(checkout, ["write-tree"], index);
  });
}

/** The tree with these paths as they are in the checkout's files. */
export function treeWithFiles(checkout: Repository, tree: string, paths: string[]): Promise<string> {
  return editTree(checkout, tree, ADD, paths.map(asBytes));
}

/** The tree with these entries set, each as `mode object<TAB>path` in latin1. */
export function treeWithEntries(repository: Repository, tree: string, entries: string[]): Promise<string> {
  return editTree(repository, tree, "--index-info", entries);
}
