import { existsSync, mkdirSync, readFileSync, realpathSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { diffArrays } from "diff";
import { distance } from "fastest-levenshtein";
import { realPathIfPresent, statOf } from "../../../system/paths.js";
import { hunksBetween } from "../../file-diff.js";
import { fields, isOffLimits, list, locate, type Plan, type Tool, type ToolContext, text } from "./tool.js";

const MAX_FILE_BYTES = 10 * 1024 * 1024;

interface Replacement {
  old_text: string;
  new_text: string;
}

/** Texts here hold one character for each byte, so whatever the file's encoding, no other byte can change. */
const asBytes = (value: string): string => Buffer.from(value).toString("latin1");

function contentOf(path: string): Buffer | null {
  const stats = statOf(path);
  if (stats && !stats.isFile()) throw new Error(`${path} is no regular file.`);
  if (stats && stats.size > MAX_FILE_BYTES)
    throw new Error(`${path} is over 10 MB, too large to edit this way. Use bash.`);
  return stats ? readFileSync(path) : null;
}

function lock(path: string, { locks, subagent }: ToolContext): void {
  if (!subagent) return;
  if ((locks.get(path) ?? subagent) !== subagent)
    throw new Error("Another sub-agent is changing this file. Leave it, and say so in your report.");
  locks.set(path, subagent);
}

function planWrite(
  given: string,
  context: ToolContext,
  change: (before: string | undefined) => { text: string; remark: string },
): Plan {
  const path = locate(given, context);
  const real = realPathIfPresent(path);
  lock(real, context);
  const before = contentOf(path);
  const { text: bytes, remark } = change(before?.toString("latin1"));
  const after = Buffer.from(bytes, "latin1");
  const shown = isOffLimits(real, context) ? "" : (before?.toString() ?? "");
  return {
    operations: [{ type: "write", path, diff: hunksBetween(shown, after.toString()) }],
    run() {
      const now = contentOf(path);
      if (now && before ? !now.equals(before) : now !== before)
        throw new Error(`${given} changed meanwhile, so it was left alone. Read it again.`);
      mkdirSync(dirname(path), { recursive: true });
      writeFileSync(path, after);
      context.host.emit({ type: "edit", path, before, after });
      return `${before ? "Changed" : "Created"} ${given}.${remark}`;
    },
  };
}

function planEdits(given: string, replacements: Replacement[], context: ToolContext): Plan {
  const path = locate(given, context);
  // Whether an edit matches would tell what the file holds.
  if (existsSync(path) && [path, realpathSync(path)].some((it) => isOffLimits(it, context))) {
    throw new Error(`${given} may not be read, so it cannot be edited.`);
  }
  return planWrite(given, context, (before) => {
    if (before === undefined) throw new Error(`${given} does not exist. To make it, use write_file.`);
    if (before.includes("\0")) throw new Error(`${given} is binary or UTF-16, so it was left alone.`);
    let done = { text: before, remark: "" };
    for (const [index, { old_text, new_text }] of replacements.entries()) {
      try {
        const next = replaceOnce(done.text, asBytes(old_text), asBytes(new_text));
        done = { text: next.text, remark: done.remark + next.remark };
      } catch (error) {
        const place = replacements.length > 1 ? `In replacement ${index + 1}, ` : "";
        throw new Error(`Nothing was changed. ${place}${(error as Error).message}`);
      }
    }
    return done;
  });
}

const REPLACEMENT = { old_text: text("It must match exactly one place"), new_text: text() };

export const writeFile: Tool<{ path: string; content: string }> = {
  name: "write_file",
  description: "Create a file, or replace all of one.",
  parameters: fields({ path: text(), content: text() }),
  plan: ({ path, content }, context) =>
    planWrite(path, context, (before = "") => ({ text: inStyleOf(before, asBytes(content)), remark: "" })),
};

export const editFile: Tool<{ path: string } & Replacement> = {
  name: "edit_file",
  description: "Replace one piece of a file.",
  parameters: fields({ path: text(), ...REPLACEMENT }),
  plan: (input, context) => planEdits(input.path, [input], context),
};

export const patchFile: Tool<{ path: string; patches: Replacement[] }> = {
  name: "patch_file",
  description: "Make several replacements in one file, in order: all of them or none.",
  parameters: fields({ path: text(), patches: list(fields(REPLACEMENT)) }),
  plan: ({ path, patches }, context) => planEdits(path, patches, context),
};

// Finding the place of an edit and rewriting it.

const TOLERANCE = 0.05;
/** Comparing costs the square of this for each place in the file. */
const MAX_FUZZY_CHARS = 4000;
const BOM = "\xef\xbb\xbf";

interface Match {
  start: number;
  end: number;
}

const linesOf = (text: string): string[] => text.split(/(?<=\n)/);
const squeeze = (line: string): string => line.replace(/[ \t\r\n]+/g, " ").replace(/^ | $/g, "");
const endingOf = (file: string): string => /\r?\n/.exec(file)?.[0] ?? "\n";
const indentOf = (line = ""): string => /^[ \t]*/.exec(line)?.[0] ?? "";

function exactMatches(file: string, wanted: string): Match[] {
  const pattern = new RegExp(wanted.replace(/[.*+?^${}()|[\]\\]/g, "\\$&").replaceAll("\n", "\\r?\\n"), "g");
  return [...file.matchAll(pattern)].map(({ index, 0: text }) => {
    // Text with too little indentation is found inside the line's own, all of which must then count.
    const lineStart = file.lastIndexOf("\n", index) + 1;
    const isInIndent = /^[ \t]+\S/.test(wanted) && !file.slice(lineStart, index).trim();
    return { start: isInIndent ? lineStart : index, end: index + text.length };
  });
}

/** Runs of whole lines that differ from `wanted` in whitespace, and by at most `tolerance` otherwise. */
function lineMatches(file: string, wanted: string, tolerance: number): Match[] {
  const [lines, count, target] = [linesOf(file), linesOf(wanted).length, linesOf(wanted).map(squeeze).join("\n")];
  const [squeezed, allowed] = [lines.map(squeeze), Math.floor(target.length * tolerance)];
  const found: Match[] = [];
  for (let [index, start] = [0, 0]; index + count <= lines.length; start += (lines[index++] as string).length) {
    const candidate = squeezed.slice(index, index + count).join("\n");
    if (Math.abs(candidate.length - target.length) > allowed) continue;
    if (candidate !== target && (allowed === 0 || distance(candidate, target) > allowed)) continue;
    const text = lines.slice(index, index + count).join("");
    found.push({ start, end: start + (wanted.endsWith("\n") ? text : text.replace(/\r?\n$/, "")).length });
  }
  return found;
}

/** The spaces in one level. A continuation line may have any number. */
function indentUnit(text: string): number {
  const widths = text.match(/^ {2,}(?=[^\s*])/gm)?.map(({ length }) => length) ?? [];
  return widths.includes(2) || widths.filter((it) => it % 4 === 0).length < widths.length / 2 ? 2 : 4;
}

/** Turns indentation in the model's style into the one that most of the file has. */
function indentConverter(file: string, from: string, to: string): (indent: string) => string {
  const [tabs = 0, spaces = 0] = [/^\t/gm, /^ {2}/gm].map((pattern) => file.match(pattern)?.length);
  const level = " ".repeat(indentUnit(tabs > spaces ? `${from}\n${to}` : file));
  // In a string of several lines, the spaces are data.
  if (tabs > spaces && !/^\t|`$|`.*\n[^`]*`|"""/m.test(to)) return (indent) => indent.replaceAll(level, "\t");
  // A tab that only the new text has may be meant, as in a Makefile.
  return tabs === 0 && /^\t/m.test(from) ? (indent) => indent.replaceAll("\t", level) : (indent) => indent;
}

/** Lines that the edit leaves alone keep the file's own bytes. New ones take its line ending and indentation. */
function rewrite(file: string, { start, end }: Match, from: string, to: string): string {
  const [present, ending] = [file.slice(start, end), endingOf(file)];
  const startsMidLine = start > 0 && file[start - 1] !== "\n";
  const [actual, stated] = [present.split(/\r?\n/), from.split("\n")];
  const endings = present.match(/\r?\n/g) ?? [];
  const indents = new Map(
    stated.flatMap((line, index) => (squeeze(line) ? [[indentOf(line), indentOf(actual[index])] as const] : [])),
  );
  // A line that comes back with tabs for spaces, or the reverse, shows what the new text's indentation stands for.
  for (const line of to.split("\n")) {
    const same = squeeze(line) ? actual.find((it) => squeeze(it) === squeeze(line)) : undefined;
    const [given, own] = [indentOf(line), indentOf(same)];
    if (given && own && given[0] !== own[0] && !indents.has(given)) indents.set(given, own);
  }
  const convert = indentConverter(file, from, to);
  const reindent = (line: string): string => {
    const [known] = [...indents.keys()].filter((indent) => line.startsWith(indent)).sort((a, b) => b.length - a.length);
    if (!line) return line;
    const [lead, rest] = known === undefined ? ["", line] : [indents.get(known), line.slice(known.length)];
    return lead + rest.replace(/^[ \t]+/, convert);
  };
  const result: { text: string; ending: string }[] = [];
  let position = 0;
  for (const { added, removed, value } of diffArrays(stated, to.split("\n"))) {
    for (const line of value) {
      if (added) result.push({ text: startsMidLine && result.length === 0 ? line : reindent(line), ending });
      else if (!removed) result.push({ text: actual[position] ?? "", ending: endings[position] ?? ending });
      if (!added) position++;
    }
  }
  return result.map((line, index) => line.text + (index < result.length - 1 ? line.ending : "")).join("");
}

/** Replaces the one place that matches. `remark` says so if the match was not exact. */
export function replaceOnce(whole: string, oldText: string, newText: string): { text: string; remark: string } {
  const [from, to] = [oldText, newText].map((it) => it.replaceAll("\r\n", "\n")) as [string, string];
  if (!from) throw new Error("old_text is empty. To make a file, use write_file.");
  const bom = whole.startsWith(BOM) ? BOM : "";
  const file = whole.slice(bom.length);
  const ways: [string, () => Match[]][] = [
    ["", () => exactMatches(file, from)],
    [" It matched apart from whitespace.", () => (squeeze(from) ? lineMatches(file, from, 0) : [])],
    [
      " It matched only approximately, so check the result.",
      () => (squeeze(from) && from.length <= MAX_FUZZY_CHARS ? lineMatches(file, from, TOLERANCE) : []),
    ],
  ];
  for (const [remark, search] of ways) {
    const [match, ...others] = search();
    if (others.length > 0)
      throw new Error(`old_text matches ${others.length + 1} places. Add surrounding lines to make it unique.`);
    if (!match) continue;
    const middle = rewrite(file, match, from, to);
    return { text: bom + file.slice(0, match.start) + middle + file.slice(match.end), remark };
  }
  throw new Error("old_text is not in the file. Read it again, and copy the text exactly.");
}

/** New content for a file, with the BOM and line endings that it had. */
function inStyleOf(file: string, content: string): string {
  const bom = file.startsWith(BOM) && !content.startsWith(BOM) ? BOM : "";
  return bom + (endingOf(file) === "\r\n" ? content.replace(/\r?\n/g, "\r\n") : content);
}
