import { existsSync, realpathSync } from "node:fs";
import { join } from "node:path";
import { Refusal } from "../core/errors.js";
import type { BranchUpdate, GitWorkspace, Repository, Worktree } from "../core/workspace.js";
import { shellLine } from "../system/shell.js";
import { type Change, listChanges } from "./change-list.js";
import { BATON_IDENTITY, checkoutOf, configValue, git, gitList, resolveRevision, splitList, tryGit } from "./git.js";

export const GITLINK = "160000";

export interface Submodule {
  name: string;
  path: string;
  commit: string;
  /** The user's own clone of it. Undefined if they have not initialised it. */
  repository?: Repository;
}

/** Spares the git calls in a repository that has none. */
function mayHaveSubmodules({ root, gitDir }: Repository): boolean {
  return existsSync(join(gitDir, "modules")) || existsSync(join(root, ".gitmodules"));
}

/** The submodules of a commit or tree. */
export async function submodulesAt(repository: Repository, tree: string): Promise<Submodule[]> {
  if (!mayHaveSubmodules(repository)) return [];
  const names = await declaredSubmodules(repository, `--blob=${tree}:.gitmodules`);
  if (names.size === 0) return [];
  const entries = await gitList(repository, ["ls-tree", "-z", tree, "--", ...names.keys()]);
  const links = entries.flatMap((entry) => {
    const [, commit, path] = /^160000 commit (\w+)\t(.*)$/s.exec(entry) ?? [];
    const name = path && names.get(path);
    return commit && path && name ? { name, path, commit } : [];
  });
  return Promise.all(links.map(async (link) => ({ ...link, repository: await cloneOf(repository, link) })));
}

/** Each path's name in a `.gitmodules`. */
export async function declaredSubmodules(repository: Repository, source: string): Promise<Map<string, string>> {
  const query = ["config", "-z", "--no-includes", source, "--get-regexp", String.raw`^submodule\..*\.path$`];
  const names = new Map<string, string>();
  for (const entry of splitList((await tryGit(repository, query)).stdout)) {
    const [, name, path] = /^submodule\.(.*)\.path\n(.+?)\/?$/s.exec(entry) ?? [];
    // An agent can edit this file, so neither may lead out of the repository.
    if (name && path && ![name, path].some((it) => /^\/|(^|\/)\.\.(\/|$)/.test(it))) names.set(path, name);
  }
  return names;
}

async function cloneOf(repository: Repository, { name, path }: Submodule): Promise<Repository | undefined> {
  const root = join(repository.root, path);
  const isGitFolder = (folder: string): boolean => ["HEAD", "objects"].every((it) => existsSync(join(folder, it)));
  const absorbed = [repository.gitDir, repository.commonDir].map((it) => join(it, "modules", name)).find(isGitFolder);
  // `git submodule add` leaves an existing clone's git folder where it is.
  const isEmbedded =
    !absorbed && isGitFolder(join(root, ".git")) && (await configValue(repository, `submodule.${name}.url`));
  const gitDir = isEmbedded ? join(root, ".git") : absorbed;
  return gitDir ? { root: existsSync(root) ? root : gitDir, gitDir, commonDir: gitDir } : undefined;
}

/** A submodule as a workspace of its own, so that checkpoints work on it as they do on the task's. */
export function submoduleWorkspace(
  parent: GitWorkspace,
  { path, commit }: Submodule,
  repository: Repository,
): GitWorkspace {
  const common = { path: join(parent.path, path), repository, key: parent.key };
  if (parent.kind === "in-place") return { kind: "in-place", ...common };
  return { kind: "worktree", ...common, branch: null, target: null, base: commit };
}

export type CheckedOut = Submodule & { workspace: GitWorkspace };

export async function checkedOutSubmodules(parent: GitWorkspace, tree: string): Promise<CheckedOut[]> {
  return (await submodulesAt(parent.repository, tree)).flatMap((submodule) => {
    if (!submodule.repository) return [];
    const workspace = submoduleWorkspace(parent, submodule, submodule.repository);
    const isThere = existsSync(join(workspace.path, ".git")) && existsSync(checkoutOf(workspace).gitDir);
    // A link in its place could lead anywhere.
    return isThere && realpathSync(workspace.path) === workspace.path ? { ...submodule, workspace } : [];
  });
}

const EDITS_SUBJECT = "Uncommitted edits, kept by Baton";

/** Holds a submodule's uncommitted edits, so that the outer tree covers them. The same edits give the same commit. */
export function commitEdits(repository: Repository, tree: string, head: string): Promise<string> {
  const date = "@0 +0000";
  const env = { ...BATON_IDENTITY, GIT_AUTHOR_DATE: date, GIT_COMMITTER_DATE: date };
  return git(repository, ["commit-tree", tree, "-p", head, "-m", EDITS_SUBJECT], { env });
}

/** The commit itself, or its parent if it only holds uncommitted edits. */
export async function withoutEdits(repository: Repository, commit: string): Promise<string> {
  const header = await git(repository, ["cat-file", "commit", commit]);
  return header.endsWith(`\n\n${EDITS_SUBJECT}`) ? git(repository, ["rev-parse", `${commit}^`]) : commit;
}

export async function hasCommit(repository: Repository, commit: string): Promise<boolean> {
  return (await resolveRevision(repository, `${commit}^{commit}`)) !== undefined;
}

/** Whether a ref in one of these namespaces reaches the commit. */
export async function isReachable(repository: Repository, commit: string, namespaces: string[]): Promise<boolean> {
  const query = ["for-each-ref", "--count=1", `--contains=${commit}`, ...namespaces.map((it) => `refs/${it}/`)];
  return (await tryGit(repository, query)).stdout !== "";
}

/** The submodules that the change moves to another commit, and that the user has a clone of. */
export async function movedSubmodules(
  repository: Repository,
  from: string,
  to: string,
): Promise<(Change & { clone: Repository })[]> {
  if (!mayHaveSubmodules(repository)) return [];
  const moved = (await listChanges(repository, from, to)).filter((it) => it.mode === GITLINK && it.status === "M");
  const submodules = moved.length > 0 ? await submodulesAt(repository, to) : [];
  return moved.flatMap((change) => {
    const clone = submodules.find((it) => it.path === change.path)?.repository;
    return clone ? { ...change, clone } : [];
  });
}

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
  if (!from) return [];
  const left: string[] = [];
  for (const { path, before, after, clone } of await movedSubmodules(checkout, from, commit)) {
    if (clone.root === clone.gitDir) continue;
    const isUntouched = (await resolveRevision(clone, "HEAD")) === before;
    const args = ["checkout", "--quiet", "--detach", "--no-overwrite-ignore", after];
    if (!isUntouched || (await tryGit(clone, args)).code !== 0) left.push(path);
  }
  return left;
}
