import { cpSync, existsSync, mkdirSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Repository, Worktree } from "../core/workspace.js";
import { checkoutOf, git, gitLines, gitOutput } from "./git.js";

/** They describe the user's own git folder, or have been followed already. */
const NOT_COPIED = /^(include(if)?\.|extensions\.|core\.(worktree|bare|repositoryformatversion|sparse))/;
const MAY_BE_A_LIST = /\..*\.|^(safe|credential|http|blame|log|notes|format)\./;
const OWN_SETTINGS = ["core.bare\nfalse", "gc.auto\n0"];

export interface PrivateHead {
  branch: string | null;
  /** Undefined before the first commit. */
  commit: string | undefined;
}

/** Gives a scratch worktree a private git folder, so that a hook can stage and stash without touching the user's. */
export async function usePrivateGit(scratch: Worktree, head: PrivateHead): Promise<string> {
  // Not a pointer to a folder elsewhere, since some hooks open .git/COMMIT_EDITMSG by that name.
  const folder = join(scratch.path, ".git");
  await createPrivateGit(folder, scratch, head, await userSettings(scratch.repository));
  return folder;
}

/** The user's branches and tags, by name. */
export async function userRefs(repository: Repository): Promise<Record<string, string>> {
  const query = ["for-each-ref", "--format=%(refname) %(objectname)", "refs/heads/", "refs/remotes/", "refs/tags/"];
  return Object.fromEntries((await gitLines(repository, query)).map((line) => line.split(" ")));
}

/**
 * Makes a git folder that borrows the user's objects, and returns the refs that it copied. Whatever runs there may write
 * its config, so from then on only a confined git may open it.
 */
export async function createPrivateGit(
  folder: string,
  worktree: Worktree,
  { branch, commit }: PrivateHead,
  settings: string[],
): Promise<Record<string, string>> {
  const { gitDir, commonDir } = checkoutOf(worktree);
  rmSync(folder, { recursive: true, force: true });
  mkdirSync(folder, { recursive: true });
  const format = `--object-format=${worktree.base.length > 40 ? "sha256" : "sha1"}`;
  const [refs] = await Promise.all([
    userRefs(worktree.repository),
    git({ root: folder }, ["init", "--quiet", "--bare", "--template=", format], {
      env: { GIT_DEFAULT_REF_FORMAT: "files" },
    }),
  ]);
  writeFileSync(join(folder, "objects/info/alternates"), `${join(commonDir, "objects")}\n`);
  const copy = (from: string, name: string): void => {
    if (existsSync(join(from, name)))
      cpSync(join(from, name), join(folder, name), { recursive: true, preserveTimestamps: true });
  };
  for (const name of ["shallow", "info/exclude", "info/attributes"]) copy(commonDir, name);
  for (const name of readdirSync(gitDir).filter((it) => /^(index|sharedindex\..*)$/.test(it))) copy(gitDir, name);

  const ownRef = `refs/heads/${branch ?? "baton-detached"}`;
  const packed = Object.entries({ ...refs, ...(branch && commit && { [ownRef]: commit }) });
  writeFileSync(join(folder, "packed-refs"), packed.map(([name, object]) => `${object} ${name}\n`).join(""));
  writeFileSync(join(folder, "HEAD"), commit && !branch ? `${commit}\n` : `ref: ${ownRef}\n`);
  const config = withoutOverridden([...settings, ...OWN_SETTINGS]).map(asConfigText);
  writeFileSync(join(folder, "config"), config.join(""), { flag: "a" });
  return refs;
}

/**
 * The settings in force in the user's checkout, each as `key<LF>value`. To include their files would not do, since
 * `includeIf "gitdir:…"`, which often holds the identity, goes by where the git folder is.
 */
export async function userSettings(repository: Repository): Promise<string[]> {
  const fields = (await gitOutput(repository, ["config", "-z", "--list", "--show-scope"])).split("\0");
  return fields.filter((entry, at) => at % 2 === 1 && fields[at - 1] !== "command" && !NOT_COPIED.test(entry));
}

/** Several files become one, and `git config` refuses to change a key that is there twice. Some keys are lists. */
function withoutOverridden(settings: string[]): string[] {
  const keyOf = (entry: string): string => entry.split("\n", 1)[0] as string;
  const last = new Map(settings.map((entry, index) => [keyOf(entry), index]));
  return settings.filter((entry, index) => MAY_BE_A_LIST.test(keyOf(entry)) || last.get(keyOf(entry)) === index);
}

function asConfigText(entry: string): string {
  const [, section, subsection, name, value] = /^([^.]+)(?:\.([^\n]*))?\.([^.\n]+)(?:\n(.*))?$/s.exec(entry) ?? [];
  const quoted = (text: string): string => `"${text.replace(/["\\]/g, "\\$&").replaceAll("\n", "\\n")}"`;
  const header = subsection === undefined ? section : `${section} ${quoted(subsection)}`;
  return `[${header}]\n\t${value === undefined ? name : `${name} = ${quoted(value)}`}\n`;
}
