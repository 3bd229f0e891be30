import { accessSync, constants, existsSync, readdirSync, readFileSync, realpathSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import type { Repository } from "../domain/workspace.js";
import { isInside, statOf } from "../system/paths.js";
import { tryGit } from "./git.js";

export type GitHook = "pre-commit" | "prepare-commit-msg" | "commit-msg" | "post-commit" | "pre-push";
const HOOKS: GitHook[] = ["pre-commit", "prepare-commit-msg", "commit-msg", "post-commit", "pre-push"];

/** The files that tell a hook manager what to run. They are as much the hook as its script is. */
const HOOK_SETTINGS =
  /^(\.pre-commit-config\.ya?ml|prek\.toml|\.?lefthook(-local)?\.\w+|\.overcommit\.yml|\.huskyrc.*|husky\.config\..*|\.lintstagedrc.*|lint-staged\.config\..*|\.commitlintrc.*|commitlint\.config\..*|\.gitlint)$/;

/** The user's git hooks, as they stand in their checkout. */
export interface GitHooks {
  scripts: Partial<Record<GitHook, string>>;
  /** The folders and files that those are made of. */
  sources: string[];
}

export async function hooksFolder(repository: Repository): Promise<string> {
  // Baton's own calls set this too, and that value comes last.
  const { stdout } = await tryGit(repository, ["config", "--path", "--get-all", "core.hooksPath"]);
  const configured = stdout.trim().split("\n").at(-2);
  return configured ? resolve(repository.root, configured) : join(repository.commonDir, "hooks");
}

function isExecutable(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statOf(path)?.isFile() === true;
  } catch {
    return false; // Git passes over such a hook too.
  }
}

/** Git LFS writes a post-commit hook for file locks and a pre-push hook to upload. Baton does its own upload. */
const isOnlyLfs = (path: string): boolean =>
  /^#!\/bin\/sh\ncommand -v git-lfs [^\n]*\ngit lfs [\w-]+ "\$@"\n?$/.test(readFileSync(path, "latin1"));

export async function findGitHooks(repository: Repository): Promise<GitHooks> {
  const folder = await hooksFolder(repository);
  // Husky installs a stub for every hook in .husky/_, which runs the script of that name one folder up, if there is one.
  const isHusky = basename(folder) === "_" && existsSync(join(folder, "h"));
  const present = HOOKS.filter((hook) => {
    const path = join(folder, hook);
    return isExecutable(path) && (isHusky ? existsSync(join(folder, "..", hook)) : !isOnlyLfs(path));
  });
  const linked = present.map((hook) => realpathSync(join(folder, hook)));
  const sources = [isHusky ? dirname(folder) : folder, ...linked];
  return { scripts: Object.fromEntries(present.map((hook) => [hook, join(folder, hook)])), sources };
}

/** Whether a file of the repository is part of the hooks. */
export function isHookFile(path: string, { root }: Repository, { sources }: GitHooks): boolean {
  return HOOK_SETTINGS.test(basename(path)) || sources.some((it) => it !== root && isInside(join(root, path), it));
}

/** The hook settings at the top of the user's checkout, which need not be committed. */
export function localHookFiles({ root }: Repository): string[] {
  return readdirSync(root).filter((name) => HOOK_SETTINGS.test(name) && statOf(join(root, name))?.isFile());
}
