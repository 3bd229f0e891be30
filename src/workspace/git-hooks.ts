import { accessSync, constants, existsSync, readdirSync, readFileSync, realpathSync, statSync } from "node:fs";
import { basename, dirname, join, relative, resolve } from "node:path";
import type { Repository } from "../core/workspace.js";
import { isInside, statOf } from "../system/paths.js";
import { ecosystemOf } from "./dependencies/ecosystems.js";
import { isPrivate } from "./dependencies/entry.js";
import { resolveLinks } from "./dependencies/paths.js";
import { isText, pathRewriter } from "./dependencies/relocation.js";
import { gitList, tryGit } from "./git.js";
import { readable } from "./latin1.js";
import { isTestFile } from "./test-files.js";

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

// The rest finds the project's files that the hooks use. Hooks are in any language and their settings in any format, so
// it goes by words: it finds a path that is written out, and not one that is computed.

interface NamedFiles {
  /** The scripts that the hooks run, as absolute paths. Tests are not among them, since they go with the change. */
  run: string[];
  /** Other scripts that they name or reach through package.json, from the root. */
  reached: string[];
  /** The programs that they use among the installed packages, from the root. */
  installed: string[];
}

/** `$(dirname "$0")/`, `${ROOT}/` and the like, which are tried as the script's folder and as the root. */
const COMPUTED_FOLDER = /(\$\((?:[^()]|\([^()]*\))*\)|`[^`\n]*`|\$\{[^}]*\}|\$\w+)"?\//g;
const NOT_A_COMMAND = /^\s*(#|(- )?(files|exclude|include|glob):).*/gm;
const WORDS = /[\n;&|(`{!=:[]|[^\s;&|()`{}!=:[\],"'<>]+/g;
const BEFORE_COMMAND = /^([\n;&|(`{!=:[]|if|then|elif|else|do|while|exec|env|xargs|time|run|-x|require|import)$/;
const INTERPRETER = /(^|\/)(\.|source|(ba|da|z)?sh|node|tsx|ts-node|bun|deno|python[\d.]*|ruby|perl|php)$/;
const PACKAGE_MANAGER = /^(npm|npx|pnpm|yarn|bun)$/;
/** With these, the file after it is only checked. */
const SYNTAX_CHECK = /^(-n|-c|-l|--check)$/;
const ROOT_MARK = "/baton-root";

interface Word {
  text: string;
  /** The word before it, other than a flag. */
  after: string;
}

function wordsIn(text: string): Word[] {
  const words = text.replace(NOT_A_COMMAND, "").replace(COMPUTED_FOLDER, "./").match(WORDS) ?? [];
  let previous = "\n";
  return words.map((word) => {
    const after = previous;
    if (!word.startsWith("-") || SYNTAX_CHECK.test(word) || BEFORE_COMMAND.test(word)) previous = word;
    return { text: word, after };
  });
}

/** The commands in package.json, by the word that starts each. */
function packageCommands(root: string): Map<string, string> {
  try {
    const { scripts, "lint-staged": staged, husky } = JSON.parse(readFileSync(join(root, "package.json"), "utf8"));
    const commands = Object.entries({ ...scripts, "lint-staged": staged, "husky-run": husky });
    return new Map(commands.map(([name, it]) => [name, typeof it === "string" ? it : (JSON.stringify(it) ?? "")]));
  } catch {
    return new Map(); // Missing or broken, so no hook can use it.
  }
}

function isInstalled(path: string, root: string): boolean {
  return path !== root && (ecosystemOf(path) !== undefined || isInstalled(dirname(path), root));
}

/** Follows the hooks and their settings files, and in turn the scripts that those run. */
export function filesNamedBy(files: string[], root: string): NamedFiles {
  const [run, reached, installed] = [new Set<string>(), new Set<string>(), new Set<string>()];
  const commands = packageCommands(root);
  const markRoot = pathRewriter(new Map([[root, ROOT_MARK]]));

  function readFile(file: string, isDirect: boolean): void {
    if (!isText(file)) return;
    const text = readable(markRoot(readFileSync(file, "latin1"), file)).replaceAll(ROOT_MARK, ".");
    readText(text, [root, dirname(file), dirname(realpathSync(file))], isDirect);
  }

  function readText(text: string, folders: string[], isDirect: boolean): void {
    for (const word of wordsIn(text)) {
      const command = commands.get(word.text);
      if (command && (PACKAGE_MANAGER.test(word.after) || BEFORE_COMMAND.test(word.after))) {
        commands.delete(word.text);
        readText(command, [root], false);
      }
      for (const path of new Set(folders.map((folder) => resolve(folder, word.text)))) {
        const place = statOf(path)?.isFile() && join(realpathSync(dirname(path)), basename(path));
        if (place && isInside(place, root) && !isPrivate(place)) follow(place, word, isDirect);
      }
    }
  }

  function follow(path: string, { after }: Word, isDirect: boolean): void {
    const inner = relative(root, path);
    const isProgram = (statSync(path).mode & 0o111) !== 0 || /\.(ba|z)?sh$/.test(path);
    const isRun = INTERPRETER.test(after) || (isProgram && BEFORE_COMMAND.test(after));
    if (isInstalled(dirname(path), root)) {
      if (isProgram) installed.add(inner);
    } else if (isRun && isDirect && !isTestFile(inner)) {
      if (run.has(path)) return;
      run.add(path).add(realpathSync(path));
      readFile(path, true);
    } else if ((isRun || isProgram) && !reached.has(inner)) {
      reached.add(inner);
      readFile(path, false);
    }
  }

  for (const file of files) readFile(file, true);
  return { run: [...run], reached: [...reached], installed: [...installed] };
}
