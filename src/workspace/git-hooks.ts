import { accessSync, constants, existsSync, readdirSync, readFileSync, realpathSync } from "node:fs";
import { basename, dirname, join, relative, resolve } from "node:path";
import type { Repository } from "../core/workspace.js";
import { isInside, statOf } from "../system/paths.js";
import { resolveLinks } from "./dependencies/paths.js";
import { gitList, tryGit } from "./git.js";
import { filesNamedBy, type NamedFiles } from "./hook-references.js";

const HOOKS = ["pre-commit", "prepare-commit-msg", "commit-msg", "post-commit", "pre-push"] as const;
export type GitHook = (typeof HOOKS)[number];

/** The files that tell a hook manager what to run. They are as much the hook as its script is. */
const HOOK_SETTINGS =
  /^(\.pre-commit-config\.ya?ml|prek\.toml|\.?lefthook(-local)?\.\w+|\.overcommit\.yml|\.huskyrc.*|husky\.config\..*|\.lintstagedrc.*|lint-staged\.config\..*|\.commitlintrc.*|commitlint\.config\..*|\.gitlint)$/;

/** Lefthook runs the scripts in these folders by their bare names. */
const SCRIPT_FOLDERS = [".lefthook", ".lefthook-local"];

/** The user's git hooks, as they stand in their checkout. */
export interface GitHooks extends Omit<NamedFiles, "run"> {
  scripts: Partial<Record<GitHook, string>>;
  /** The folders and files that those are made of, with the scripts of the project that they run. */
  sources: string[];
}

export const NO_HOOKS: GitHooks = { scripts: {}, sources: [], reached: [], installed: [] };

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
  const configured = await hooksFolder(repository);
  const folder = join(resolveLinks(dirname(configured)), basename(configured));
  // Husky installs a stub for every hook in .husky/_, which runs the script of that name one folder up, if there is one.
  const isHusky = basename(folder) === "_" && existsSync(join(folder, "h"));
  const present = HOOKS.filter((hook) => {
    const path = join(folder, hook);
    return isExecutable(path) && (isHusky ? existsSync(join(folder, "..", hook)) : !isOnlyLfs(path));
  });
  if (present.length === 0) return NO_HOOKS;

  const { root, commonDir } = repository;
  // A global hook often hands over to the repository's own.
  const folders = [
    isHusky ? dirname(folder) : folder,
    join(commonDir, "hooks"),
    ...SCRIPT_FOLDERS.map((it) => join(root, it)),
  ];
  const entryPoints = folders.flatMap((it) => HOOKS.map((hook) => join(it, hook))).filter((it) => statOf(it)?.isFile());
  const settings = localHookFiles(repository).map((name) => join(root, name));
  const { run, ...named } = filesNamedBy([...entryPoints, ...settings], root);
  const own = [...folders.filter(existsSync), ...entryPoints].flatMap((it) => [it, realpathSync(it)]);
  return {
    ...named,
    scripts: Object.fromEntries(present.map((hook) => [hook, join(folder, hook)])),
    sources: [...new Set([...own, ...run])].filter((it) => !isInside(root, it)),
  };
}

/** Whether a file of the repository is part of the hooks. */
export function isHookFile(path: string, { root }: Repository, { sources }: GitHooks): boolean {
  return HOOK_SETTINGS.test(basename(path)) || sources.some((it) => isInside(join(root, path), it));
}

/** The hook settings at the top of the user's checkout, which need not be committed. */
export function localHookFiles({ root }: Repository): string[] {
  return readdirSync(root).filter((name) => HOOK_SETTINGS.test(name) && statOf(join(root, name))?.isFile());
}

/** The files of the hooks that this tree has too, though perhaps in another version. */
export async function trackedHookFiles(repository: Repository, { sources }: GitHooks, tree: string): Promise<string[]> {
  const { root, commonDir } = repository;
  const paths = sources.filter((it) => isInside(it, root) && !isInside(it, commonDir)).map((it) => relative(root, it));
  return paths.length > 0 ? gitList(repository, ["ls-tree", "-r", "-z", "--name-only", tree, "--", ...paths]) : [];
}
