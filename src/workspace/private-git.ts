import { cpSync, existsSync, mkdirSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Worktree } from "../domain/workspace.js";
import { checkoutOf, git, gitOutput } from "./git.js";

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
  const settings = `[include]\n\tpath = ${JSON.stringify(join(commonDir, "config"))}\n[core]\n\tbare = false\n[gc]\n\tauto = 0\n`;
  writeFileSync(join(folder, "config"), settings, { flag: "a" });
  return folder;
}
