import { withoutSecrets } from "../../../core/credentials.js";
import { readLines } from "../../../system/lines.js";
import { startProgram } from "../../../system/program.js";
import { isOffLimits, shorten, type ToolContext } from "./tool.js";

const EVERYTHING_BUT_GIT = ["--no-config", "--hidden", "--no-require-git", "--null", "--sort=path"];

/** What ripgrep prints, up to `limit` lines, without the files that may not be read. */
export async function ripgrep(
  args: string[],
  path: string,
  context: ToolContext,
  limit: number,
): Promise<{ lines: string[]; more: boolean }> {
  const { workspace, env } = context.job;
  const { rgPath } = await import("@vscode/ripgrep");
  const listing = args.includes("--files");
  const options = [
    ...EVERYTHING_BUT_GIT.filter((it) => !listing || it !== "--null"),
    ...args,
    "--glob=!.git",
    "--",
    path,
  ];
  const program = await startProgram([rgPath, ...options], { cwd: workspace, env: withoutSecrets(env) });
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
