import { existsSync, realpathSync } from "node:fs";
import { join } from "node:path";
import type { GitWorkspace, Repository } from "../core/workspace.js";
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
export function mayHaveSubmodules({ root, gitDir }: Repository): boolean {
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
  return Promise.all(
    links.map(async (link) => ({
      ...link,
      repository: await cloneOf(repository, link.name, link.path),
    })),
  );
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

async function cloneOf(repository: Repository, name: string, path: string): Promise<Repository | undefined> {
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
