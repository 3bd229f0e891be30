import { existsSync, readdirSync } from "node:fs";
import { dirname, join, relative, resolve } from "node:path";
import picomatch from "picomatch";
import { messageOf } from "../core/errors.js";
import { isInside, realPathIfPresent, statOf } from "../system/paths.js";
import { filesNamed, foldersDownTo, type ProjectDocument, readDocument } from "./documents.js";
import { frontMatterOf } from "./front-matter.js";

const RULES_FOLDER = ".claude/rules";
const MAX_IMPORT_DEPTH = 5;
/** Within this long, a second change to a folder may be given the same time as the first. */
const COARSEST_FILE_TIME_MS = 2000;
const CODE_AND_COMMENTS = /^(```|~~~)[\s\S]*?^\1|`[^`\n]*`|<!--[\s\S]*?-->/gm;
const IMPORT = /(?<=^|\s|\*\*)@((?:\\ |[^\s#])+?)(?=[.,;:)*]*(?:[\s#]|$))/g;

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

interface Rule {
  name: string;
  /** Undefined for one that always applies. The path is relative to the rule's own project folder. */
  matches?(path: string): boolean;
}

/** As in a .gitignore: a pattern with no slash holds at any depth, a folder stands for its files, and ! makes an exception. */
function matcherFor(paths: unknown): Rule["matches"] {
  const patterns = [paths ?? []]
    .flat()
    .flatMap((it) => String(it).split(/\n|,(?![^{]*\})/))
    .map((it) => it.trim().replace(/^- +/, ""))
    .map((it) => it.replace(/^(["'])(.*)\1$/, "$2"))
    .filter(Boolean);
  if (patterns.length === 0) return undefined;
  function globs(pattern: string): string[] {
    const glob = `${/\/./.test(pattern) ? "" : "**/"}${pattern.replace(/^\.?\/|\/$/g, "")}`;
    return glob ? [glob, `${glob}/**`] : [];
  }
  const ignore = patterns.flatMap((it) => (it.startsWith("!") ? globs(it.slice(1)) : []));
  return picomatch(patterns.filter((it) => !it.startsWith("!")).flatMap(globs), { dot: true, ignore });
}

/** What a project tells an agent: its instruction files, what they import with @, and its rules. Each is given once. */
export class ProjectInstructions {
  readonly #seenNames = new Set<string>();
  /** One file is often a link to another. */
  readonly #seenTexts = new Set<string>();
  readonly #rules = new Map<string, Rule[]>();
  /** A folder may be large, and is asked about at every tool call, so it is listed again only once it has changed. */
  readonly #listings = new Map<string, { changedAt: number; files: string[] }>();

  constructor(readonly sources: InstructionSources) {}

  /** For an agent that starts in this folder. */
  atStart(folder: string): ProjectDocument[] {
    return this.#namesDownTo(folder).flatMap((name) => this.#load(name));
  }

  /** Those that apply once the agent works on this file, and that it has not been given yet. */
  forFile(path: string): ProjectDocument[] {
    const { root } = this.sources;
    if (!isInside(dirname(path), root) || path.includes("/node_modules/", root.length)) return [];
    return this.#namesDownTo(dirname(path), path).flatMap((name) => this.#load(name));
  }

  #namesDownTo(end: string, file?: string): string[] {
    const { root } = this.sources;
    return foldersDownTo(root, end).flatMap((folder) => [
      ...this.#filesIn(join(folder, ".claude")),
      ...this.#filesIn(folder),
      ...this.#rulesIn(folder).flatMap(({ name, matches }) =>
        !matches || (file && matches(relative(join(root, folder), file))) ? name : [],
      ),
    ]);
  }

  #rulesIn(folder: string): Rule[] {
    const rules =
      this.#rules.get(folder) ??
      markdownUnder(this.sources.root, join(folder, RULES_FOLDER)).map((name) => ({
        name,
        matches: matcherFor(frontMatterOf(this.#read(name) ?? "").fields.paths),
      }));
    this.#rules.set(folder, rules);
    return rules;
  }

  #filesIn(folder: string): string[] {
    const { root, fileNames } = this.sources;
    const stats = statOf(join(root, folder));
    if (!stats?.isDirectory()) return [];
    const known = this.#listings.get(folder);
    if (known?.changedAt === stats.ctimeMs) return known.files;
    const files = filesNamed(root, folder, fileNames);
    if (Date.now() - stats.ctimeMs > COARSEST_FILE_TIME_MS)
      this.#listings.set(folder, { changedAt: stats.ctimeMs, files });
    return files;
  }

  #read(name: string): string | undefined {
    const { root, unreadable = [], warn } = this.sources;
    try {
      const path = join(root, name);
      if (unreadable.some((it) => isInside(realPathIfPresent(path), it))) throw new Error(`${name} may not be read.`);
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
    const text = written && name.includes(RULES_FOLDER) ? frontMatterOf(written).body.trim() : written;
    if (!text || this.#seenTexts.has(text)) return [];
    this.#seenTexts.add(text);
    const imported = depth < MAX_IMPORT_DEPTH ? this.#importsIn(name, text) : [];
    return [{ name, text }, ...imported.flatMap((it) => this.#load(it, depth + 1))];
  }

  #importsIn(name: string, text: string): string[] {
    const { root, warn } = this.sources;
    return [...text.replace(CODE_AND_COMMENTS, "").matchAll(IMPORT)].flatMap(([, written = ""]) => {
      const path = resolve(root, dirname(name), written.replaceAll("\\ ", " "));
      if (written.startsWith("~/") || (!isInside(path, root) && existsSync(path))) {
        warn(`${name} imports ${written}, which is outside the project. It is left out of the instructions.`);
        return [];
      }
      // Most words that start with @ name a package or a person.
      return statOf(path)?.isFile() ? relative(root, path) : [];
    });
  }
}
