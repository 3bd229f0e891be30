import { realpathSync } from "node:fs";
import { relative } from "node:path";
import picomatch from "picomatch";
import { withoutSecrets } from "../../../core/credentials.js";
import { plural } from "../../../core/format.js";
import { searchTitle } from "../../../core/operation.js";
import { readLines } from "../../../system/lines.js";
import { isInside } from "../../../system/paths.js";
import { startProgram } from "../../../system/program.js";
import {
  countLines,
  fields,
  flag,
  integer,
  isOffLimits,
  locate,
  type Plan,
  shorten,
  type Tool,
  type ToolContext,
  text,
} from "./tool.js";

const MAX_LINES = 200;
const MAX_FILES = 200_000;
const MORE = "\n[There are more. Narrow the search.]";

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
    run: async () => report(await ripgrep(args, path, context, MAX_LINES)),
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
  plan: (search, context) =>
    planSearch(
      search,
      [`--context=${search.context ?? 0}`, "--no-context-separator", ...(search.ignore_case ? ["--ignore-case"] : [])],
      context,
    ),
};

/** The files that git would not ignore. Those in the workspace are relative to the working directory. */
export async function listFiles(path: string, context: ToolContext): Promise<string[]> {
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
        return report({ lines: found.slice(0, MAX_LINES), more: found.length > MAX_LINES });
      },
    };
  },
};
