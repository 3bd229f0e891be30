import { cpSync, existsSync, mkdirSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Repository, Worktree } from "../core/workspace.js";
import { checkoutOf, git, gitOutput } from "./git.js";

/** They describe the user's own git folder, or have been followed already. */
const NOT_COPIED = /^(include(if)?\.|extensions\.|core\.(worktree|bare|repositoryformatversion|sparse))/;
const OWN_SETTINGS = ["core.bare\nfalse", "gc.auto\n0"];

export interface PrivateHead {
  branch: string | null;
  /** Undefined before the first commit. */
  commit: string | undefined;
}

/**
 * Gives a scratch worktree a git folder of its own, which borrows the user's objects and copies their refs. A hook can
 * stage and stash there without touching theirs. Whatever ran there may have written its config, so once a hook has
 * run, Baton's own git must never open it.
 */
export async function usePrivateGit(scratch: Worktree, { branch, commit }: PrivateHead): Promise<string> {
  // Not a pointer to a folder elsewhere, since some hooks open .git/COMMIT_EDITMSG by that name.
  const folder = join(scratch.path, ".git");
  const { gitDir, commonDir } = checkoutOf(scratch);
  rmSync(folder, { recursive: true, force: true });
  mkdirSync(folder, { recursive: true });
  const own = { root: scratch.path, gitDir: folder };
  const format = `--object-format=${scratch.base.length > 40 ? "sha256" : "sha1"}`;
  await git({ root: folder }, ["init", "--quiet", "--bare", "--template=", format]);
  writeFileSync(join(folder, "objects/info/alternates"), `${join(commonDir, "objects")}\n`);
  const copy = (from: string, name: string): void => {
    if (existsSync(join(from, name)))
      cpSync(join(from, name), join(folder, name), { recursive: true, preserveTimestamps: true });
  };
  for (const name of ["shallow", "info/exclude", "info/attributes"]) copy(commonDir, name);
  for (const name of readdirSync(gitDir).filter((it) => /^(index|sharedindex\..*)$/.test(it))) copy(gitDir, name);

  const namespaces = ["refs/heads/", "refs/remotes/", "refs/tags/"];
  const refs = await gitOutput(scratch.repository, [
    "for-each-ref",
    "--format=%(objectname) %(refname)",
    ...namespaces,
  ]);
  writeFileSync(join(folder, "packed-refs"), refs);
  await git(own, ["symbolic-ref", "HEAD", `refs/heads/${branch ?? "baton-detached"}`]);
  if (commit) await git(own, ["update-ref", ...(branch ? [] : ["--no-deref"]), "HEAD", commit]);
  const settings = [...(await userSettings(scratch.repository)), ...OWN_SETTINGS];
  writeFileSync(join(folder, "config"), settings.map(asConfigText).join(""), { flag: "a" });
  return folder;
}

/**
 * The settings in force in the user's checkout, each as `key<LF>value`. To include their files would not do, since
 * `includeIf "gitdir:…"`, which often holds the identity, goes by where the git folder is.
 */
async function userSettings(repository: Repository): Promise<string[]> {
  const fields = (await gitOutput(repository, ["config", "-z", "--list", "--show-scope"])).split("\0");
  return fields.filter((entry, at) => at % 2 === 1 && fields[at - 1] !== "command" && !NOT_COPIED.test(entry));
}

function asConfigText(entry: string): string {
  const [, section, subsection, name, value] = /^([^.]+)(?:\.([^\n]*))?\.([^.\n]+)(?:\n(.*))?$/s.exec(entry) ?? [];
  const quoted = (text: string): string => `"${text.replace(/["\\]/g, "\\$&").replaceAll("\n", "\\n")}"`;
  const header = subsection === undefined ? section : `${section} ${quoted(subsection)}`;
  return `[${header}]\n\t${value === undefined ? name : `${name} = ${quoted(value)}`}\n`;
}
