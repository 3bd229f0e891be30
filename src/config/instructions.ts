import { existsSync, readdirSync, realpathSync } from "node:fs";
import { dirname, join, relative, resolve } from "node:path";
import picomatch from "picomatch";
import { messageOf } from "../core/errors.js";
import { isInside, statOf } from "../system/paths.js";
import { foldersDownTo, type ProjectDocument, readDocument } from "./documents.js";
import { frontMatterOf } from "./front-matter.js";

const RULES_FOLDER = ".claude/rules";
const MAX_IMPORT_DEPTH = 5;
const CODE = /^(```|~~~)[\s\S]*?^\1|`[^`\n]*`/gm;

export interface InstructionSources {
  root: string;
  /** Such as AGENTS.md, in any letter case. */
  fileNames: string[];
  /** Absolute. No import may lead to these. */
  unreadable?: string[];
  warn(text: string): void;
}

/** The Markdown files in and below a folder, relative to `root`. */
export function markdownUnder(root: string, folder: string): string[] {
  if (!statOf(join(root, folder))?.isDirectory()) return [];
  const names = readdirSync(join(root, folder), { recursive: true, encoding: "utf8" });
  return names
    .filter((name) => /\.md$/i.test(name))
    .sort()
    .map((name) => join(folder, name));
}

/** What a project tells an agent: its instruction files, what they import with @, and its rules. Each is given once. */
export class ProjectInstructions {
  readonly #seenNames = new Set<string>();
  /** One file is often a link to another. */
  readonly #seenTexts = new Set<string>();
  #rulesByPath: { name: string; matches(path: string): boolean }[] = [];

  constructor(readonly sources: InstructionSources) {}

  /** For an agent that starts in this folder. */
  atStart(folder: string): ProjectDocument[] {
    const rules = markdownUnder(this.sources.root, RULES_FOLDER).map((name) => {
      const { paths } = frontMatterOf(this.#read(name) ?? "").fields;
      return {
        name,
        patterns: [paths ?? []]
          .flat()
          .flatMap((it) => String(it).split(/,\s*(?![^{]*\})/))
          .filter(Boolean),
      };
    });
    this.#rulesByPath = rules.flatMap(({ name, patterns }) =>
      patterns.length > 0 ? { name, matches: picomatch(patterns, { dot: true }) } : [],
    );
    const always = rules.flatMap(({ name, patterns }) => (patterns.length > 0 ? [] : name));
    return [...this.#filesIn(".claude"), ...this.#filesDownTo(folder), ...always].flatMap((name) => this.#load(name));
  }

  /** Those that apply once the agent works on this file, and that it has not been given yet. */
  forFile(path: string): ProjectDocument[] {
    const { root } = this.sources;
    if (!isInside(dirname(path), root) || path.includes("/node_modules/", root.length)) return [];
    const rules = this.#rulesByPath.filter(({ matches }) => matches(relative(root, path))).map(({ name }) => name);
    return [...this.#filesDownTo(dirname(path)), ...rules].flatMap((name) => this.#load(name));
  }

  #filesDownTo(folder: string): string[] {
    return foldersDownTo(this.sources.root, folder).flatMap((it) => this.#filesIn(it));
  }

  #filesIn(folder: string): string[] {
    const { root, fileNames } = this.sources;
    const wanted = fileNames.map((name) => name.toLowerCase());
    const names = statOf(join(root, folder))?.isDirectory() ? readdirSync(join(root, folder)) : [];
    return names.filter((name) => wanted.includes(name.toLowerCase())).map((name) => join(folder, name));
  }

  #read(name: string): string | undefined {
    const { root, unreadable = [], warn } = this.sources;
    try {
      const path = join(root, name);
      if (unreadable.some((it) => isInside(existsSync(path) ? realpathSync(path) : path, it)))
        throw new Error(`${name} may not be read.`);
      return readDocument(root, name);
    } catch (error) {
      warn(`${messageOf(error)} It is left out of the instructions.`);
      return undefined;
    }
  }

  #load(name: string, depth = 0): ProjectDocument[] {
    if (this.#seenNames.has(name)) return [];
    this.#seenNames.add(name);
    const written = this.#read(name);
    const text = written && name.startsWith(RULES_FOLDER) ? frontMatterOf(written).body.trim() : written;
    if (!text || this.#seenTexts.has(text)) return [];
    this.#seenTexts.add(text);
    const imported = depth < MAX_IMPORT_DEPTH ? this.#importsIn(name, text) : [];
    return [{ name, text }, ...imported.flatMap((it) => this.#load(it, depth + 1))];
  }

  #importsIn(name: string, text: string): string[] {
    const { root, warn } = this.sources;
    return [...text.replace(CODE, "").matchAll(/(?<=^|\s)@((?:\\ |\S)+?)(?=[.,;:)]*(?:\s|$))/g)].flatMap(
      ([, written = ""]) => {
        const path = resolve(root, dirname(name), written.replaceAll("\\ ", " "));
        if (written.startsWith("~/") || (!isInside(path, root) && existsSync(path))) {
          warn(`${name} imports ${written}, which is outside the project. It is left out of the instructions.`);
          return [];
        }
        // Most words that start with @ name a package or a person.
        return statOf(path)?.isFile() ? relative(root, path) : [];
      },
    );
  }
}
