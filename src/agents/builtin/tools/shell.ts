import which from "which";
import { startFolder } from "../../../core/agent.js";
import { OUTSIDE_MARK } from "../../../core/operation.js";
import { withoutSecrets } from "../../../core/secrets.js";
import { describeExit } from "../../../system/program.js";
import { runShell, shellLine } from "../../../system/shell.js";
import { fields, flag, integer, type Plan, type Tool, type ToolContext, ToolFailure, text } from "./tool.js";

const [DEFAULT_SECONDS, MAX_SECONDS] = [120, 600];

const HINTS: [RegExp, string][] = [
  [
    /command not found|: not found/,
    "That program is not installed or not on PATH. A project's own tools may need npx, uv run or the like.",
  ],
  [
    /Cannot find (module|package)|No module named/,
    "A dependency is missing or a path is wrong. Check whether the dependencies are installed.",
  ],
  [
    /Read-only file system|EROFS|EAI_AGAIN|ENOTFOUND|resolve host/,
    `The sandbox may have blocked it. To ask to run outside, make this the first line: ${OUTSIDE_MARK}`,
  ],
  [
    /No such file or directory/,
    "Each command starts in the working directory, and a cd does not carry over. Check the path.",
  ],
  [/Permission denied/, "Check the file's mode. A script can be run through its interpreter."],
  [/EADDRINUSE|Address already in use/, "That port is taken. Use another."],
  [/syntax error|unexpected EOF/, "Check the quoting. For long text, use write_file."],
];

function planCommand(command: string, context: ToolContext, seconds = DEFAULT_SECONDS): Plan {
  const { job, host } = context;
  const cwd = startFolder(job);
  return {
    operations: [{ type: "command", command, cwd }],
    async run(confined, _pass, onOutput) {
      const shell = which.sync("bash", { path: job.env.PATH, nothrow: true }) ?? "/bin/sh";
      const limit = Math.min(Math.max(seconds, 1), MAX_SECONDS);
      const outputChars = Math.floor(context.resultChars() * 0.75);
      const env = { ...withoutSecrets(job.env), PAGER: "cat", GIT_PAGER: "cat", GIT_TERMINAL_PROMPT: "0" };
      const timeoutMs = limit * 1000;
      const options = { cwd, env, signal: host.signal, track: host.track, timeoutMs, outputChars, onOutput };
      const { output, exit } = await runShell([shell, "-c", confined ?? command], options);
      const shown = output.length === outputChars ? `[only the end is shown]\n${Buffer.from(output)}` : output;
      if (exit === "timeout")
        throw new Error(`${shown}\nIt was ended after ${limit} s. It may have been waiting for input, or be a server.`);
      if (exit.code === 0) return shown;
      const hint = HINTS.find(([sign]) => sign.test(output))?.[1];
      throw new ToolFailure(`${shown.trimEnd()}\nIt ${describeExit(exit)}.`.trim(), hint);
    },
  };
}

export const bash: Tool<{ command: string; timeout?: number }> = {
  name: "bash",
  description:
    "Run a shell command in the working directory. It has no stdin. In the sandbox a background process lasts until you finish; outside it ends with the command.",
  parameters: fields(
    { command: text() },
    { timeout: integer(`Seconds: ${DEFAULT_SECONDS} by default, ${MAX_SECONDS} at most`) },
  ),
  plan: ({ command, timeout }, context) => planCommand(command, context, timeout),
};

function planGit(context: ToolContext, words: (string | false | undefined)[], path?: string): Plan {
  const argv = ["git", ...words.filter((word) => typeof word === "string"), ...(path ? ["--", path] : [])];
  return planCommand(shellLine(argv), context);
}

export const gitStatus: Tool<object> = {
  name: "git_status",
  description: "Show the branch and the changed files.",
  parameters: fields({}),
  readOnly: true,
  plan: (_input, context) => planGit(context, ["status", "--short", "--branch"]),
};

export const gitDiff: Tool<{ path?: string; staged?: boolean }> = {
  name: "git_diff",
  description: "Show the uncommitted changes to tracked files.",
  parameters: fields({}, { path: text(), staged: flag() }),
  readOnly: true,
  plan: ({ path, staged }, context) => planGit(context, ["diff", "--no-ext-diff", staged && "--cached"], path),
};

export const gitLog: Tool<{ path?: string; count?: number }> = {
  name: "git_log",
  description: "List the latest commits.",
  parameters: fields({}, { path: text(), count: integer() }),
  readOnly: true,
  plan: ({ path, count = 20 }, context) => planGit(context, ["log", "--oneline", "-n", String(count)], path),
};
