// The tools that read, list and search files.

import { createReadStream, existsSync, readdirSync, readFileSync, realpathSync, statSync } from "node:fs";
import { basename, relative } from "node:path";
import { distance } from "fastest-levenshtein";
import picomatch from "picomatch";
import { startFolder } from "../../../core/agent.js";
import { plural } from "../../../core/format.js";
import { searchTitle } from "../../../core/operation.js";
import { isCredentialPath, withoutSecrets } from "../../../core/secrets.js";
import { readLines } from "../../../system/lines.js";
import { isInside } from "../../../system/paths.js";
import { startProgram } from "../../../system/program.js";
import { fields, flag, integer, isOffLimits, locate, type Plan, type Tool, type ToolContext, text } from "./tool.js";

const LINE_CHARS = 2000;
const MAX_LINE_BYTES = 1024 * 1024;
const READ_WHOLE_BYTES = 256 * 1024;
const MAX_ENTRIES = 500;
const MAX_FOUND = 200;
const MAX_FILES = 200_000;
const MORE = "\n[There are more. Narrow the search.]";

/** A path as the model would write it, so that `locate` gives it back. */
function shorten(path: string, { job }: ToolContext): string {
  return isInside(path, job.workspace) ? relative(startFolder(job), path) : path;
}

const countLines = (output: string, pattern: RegExp): number =>
  output.split("\n").filter((line) => pattern.test(line)).length;

/** The one file that a path which does not exist most likely means. */
async function resolveSlip(path: string, context: ToolContext): Promise<string> {
  const { workspace } = context.job;
  if (existsSync(path) || !isInside(path, workspace) || isCredentialPath(path)) return path;
  const wanted = shorten(path, context).toLowerCase();
  const files = await listFiles(workspace, context);
  const likenesses = [
    (file: string) => file === wanted,
    (file: string) => file.endsWith(`/${wanted}`) || wanted.endsWith(`/${file}`),
    (file: string) => file.replace(/\.\w+$/, "") === wanted.replace(/\.\w+$/, ""),
    (file: string) => basename(file) === basename(wanted),
    (file: string) => distance(file, wanted) <= Math.min(2, wanted.length / 8),
  ];
  const found =
    likenesses.map((isLike) => files.filter((file) => isLike(file.toLowerCase()))).find((it) => it.length > 0) ?? [];
  if (found.length === 1) return locate(found[0], context);
  const similar = found.length > 0 ? ` Similar: ${found.slice(0, 10).join(", ")}` : "";
  throw new Error(`${shorten(path, context)} does not exist.${similar}`);
}

async function numberedLines(path: string, first: number, last: number, room: number): Promise<string> {
  const stats = statSync(path);
  if (!stats.isFile()) throw new Error(`${path} is no regular file. For a folder, use list_directory.`);
  const shown: string[] = [];
  let [number, used] = [0, 0];
  const source = stats.size > READ_WHOLE_BYTES ? createReadStream(path) : [readFileSync(path)];
  const onDropped = (bytes: number): unknown =>
    ++number >= first && number <= last && shown.push(`${number}\t[a line of ${bytes} bytes is not shown]`);
  for await (const line of readLines(source, onDropped, MAX_LINE_BYTES)) {
    if (line.includes("\0")) throw new Error(`${path} is binary or UTF-16 (${stats.size} bytes), so it is not shown.`);
    if (++number < first) continue;
    if (number > last) break;
    const kept =
      line.length > LINE_CHARS ? `${Buffer.from(line.slice(0, LINE_CHARS))}[…]` : line.replace(/^\ufeff|\r$/g, "");
    used += kept.length + 10;
    if (used > room && shown.length > 0)
      return `${shown.join("\n")}\n[The file has ${stats.size} bytes. For more, use line_start: ${number}]`;
    shown.push(`${number}\t${kept}`);
  }
  return shown.join("\n") || `The file has ${number} lines.`;
}

export const readFile: Tool<{ path: string; line_start?: number; line_end?: number }> = {
  name: "read_file",
  description: "Read a text file. Each line comes after its number and a tab, which are no part of it.",
  parameters: fields({ path: text() }, { line_start: integer(), line_end: integer() }),
  readOnly: true,
  async plan({ path: given, line_start = 1, line_end = Number.POSITIVE_INFINITY }, context) {
    const asked = locate(given, context);
    const path = await resolveSlip(asked, context);
    const remark = path === asked ? "" : `${given} does not exist. This is ${shorten(path, context)}:\n`;
    return {
      operations: [{ type: "read", path }],
      found: (output) => plural(countLines(output, /^\d+\t/), "line"),
      run: async () => remark + (await numberedLines(path, line_start, line_end, context.resultChars() - 500)),
    };
  },
};

export const listDirectory: Tool<{ path?: string }> = {
  name: "list_directory",
  description: "List a folder.",
  parameters: fields({}, { path: text() }),
  readOnly: true,
  plan({ path: given }, context) {
    const path = locate(given, context);
    let names: string[] = [];
    return {
      operations: [{ type: "read", path }],
      title: `List: ${shorten(path, context) || "."}`,
      found: () => plural(names.length, "item"),
      run() {
        names = readdirSync(path, { withFileTypes: true })
          .map((it) => it.name + (it.isDirectory() ? "/" : ""))
          .sort();
        const more = names.length > MAX_ENTRIES ? `\n[and ${names.length - MAX_ENTRIES} more]` : "";
        return (names.slice(0, MAX_ENTRIES).join("\n") || "It is empty.") + more;
      },
    };
  },
};

const EVERYTHING_BUT_GIT = ["--no-config", "--hidden", "--no-require-git", "--sort=path"];
/** `--null` sets the name of the file apart, so that one which may not be read can be left out. */
const MATCHING_LINES = [
  "--null",
  "--with-filename",
  "--no-heading",
  "--line-number",
  "--max-columns=300",
  "--max-columns-preview",
];

interface Found {
  lines: string[];
  more: boolean;
}

/** What ripgrep prints, up to `limit` lines, without the files that may not be read. */
async function ripgrep(args: string[], path: string, context: ToolContext, limit: number): Promise<Found> {
  const { workspace, env } = context.job;
  const { rgPath } = await import("@vscode/ripgrep");
  const argv = [rgPath, ...EVERYTHING_BUT_GIT, ...args, "--glob=!.git", "--", path];
  const program = await startProgram(argv, { cwd: workspace, env: withoutSecrets(env) });
  context.host.track(program.pid);
  program.child.stdin.end();
  const lines: string[] = [];
  for await (const line of readLines(program.child.stdout, () => undefined)) {
    const [file = "", ...rest] = line.split("\0");
    if (isOffLimits(file, context)) continue;
    if (lines.length === limit) {
      program.child.kill();
      return { lines, more: true };
    }
    lines.push([shorten(file, context), ...rest].join(":"));
  }
  if ((await program.exited).code === 2 && lines.length === 0) throw new Error(program.stderrTail().trim());
  return { lines, more: false };
}

function report({ lines, more }: Found): string {
  return (lines.join("\n") || "Nothing matches.") + (more ? MORE : "");
}

interface Search {
  pattern: string;
  path?: string;
  include?: string;
}

function planSearch({ pattern, path: given, include }: Search, options: string[], context: ToolContext): Plan {
  const path = realpathSync(locate(given, context));
  const args = [...MATCHING_LINES, ...options, ...(include ? [`--glob=${include}`] : []), `--regexp=${pattern}`];
  return {
    // Inside the workspace the results are filtered, so only elsewhere could it reach credentials.
    operations: [{ type: "read", path, recursive: !isInside(path, context.job.workspace) || undefined }],
    title: searchTitle("text", pattern, path, context.job.workspace),
    found: (output) => `${plural(countLines(output, /:\d+:/), "line")}${output.endsWith(MORE) ? " or more" : ""}`,
    run: async () => report(await ripgrep(args, path, context, MAX_FOUND)),
  };
}

const WHERE = { path: text("A file or folder"), include: text("A glob of file names") };

export const searchFiles: Tool<Search> = {
  name: "search_files",
  description: "Find literal text in files, in any letter case.",
  parameters: fields({ pattern: text() }, WHERE),
  readOnly: true,
  plan: (search, context) => planSearch(search, ["--fixed-strings", "--ignore-case"], context),
};

export const grep: Tool<Search & { ignore_case?: boolean; context?: number }> = {
  name: "grep",
  description: "Search files with a ripgrep regular expression.",
  parameters: fields(
    { pattern: text() },
    { ...WHERE, ignore_case: flag(), context: integer("Lines around each match") },
  ),
  readOnly: true,
  plan(search, context) {
    const caseOption = search.ignore_case ? ["--ignore-case"] : [];
    return planSearch(search, [`--context=${search.context ?? 0}`, "--no-context-separator", ...caseOption], context);
  },
};

/** The files that git would not ignore. Those in the workspace are relative to the working directory. */
async function listFiles(path: string, context: ToolContext): Promise<string[]> {
  return (await ripgrep(["--files"], path, context, MAX_FILES)).lines;
}

export const glob: Tool<{ pattern: string; path?: string }> = {
  name: "glob",
  description: "List the files whose paths match a glob, such as src/**/*.ts.",
  parameters: fields({ pattern: text() }, { path: text("The folder") }),
  readOnly: true,
  plan({ pattern, path: given }, context) {
    const path = locate(given, context);
    const matches = picomatch(pattern.includes("/") ? pattern.replace(/^\.\//, "") : `**/${pattern}`, { dot: true });
    let found: string[] = [];
    return {
      operations: [{ type: "read", path }],
      title: searchTitle("files", pattern, path, context.job.workspace),
      found: () => plural(found.length, "file"),
      async run() {
        found = (await listFiles(path, context)).filter((file) => matches(relative(path, locate(file, context))));
        return report({ lines: found.slice(0, MAX_FOUND), more: found.length > MAX_FOUND });
      },
    };
  },
};
