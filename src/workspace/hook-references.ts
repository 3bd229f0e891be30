// Finds the project's files that git hooks use. Hooks are in any language and their settings in any format, so this
// goes by words: it finds a path that is written out, and not one that is computed.

import { readFileSync, realpathSync, statSync } from "node:fs";
import { basename, dirname, join, relative, resolve } from "node:path";
import { isInside, statOf } from "../system/paths.js";
import { isPrivate } from "./dependencies/contents.js";
import { ecosystemOf } from "./dependencies/folders.js";
import { pathRewriter } from "./dependencies/path-rewrite.js";
import { isText } from "./dependencies/relocation.js";
import { readable } from "./latin1.js";
import { isTestFile } from "./test-files.js";

export interface NamedFiles {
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
