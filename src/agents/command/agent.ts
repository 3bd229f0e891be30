import { writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Manifest } from "../../config/manifests.js";
import { type Agent, type Host, type Job, type Outcome, startFolder } from "../../core/agent.js";
import { availability, crashOf, launch, linesOf, whyNoProgram } from "../program.js";

const RESULT_CHARS = 1024 * 1024;

/** One pass, so that a prompt which itself holds `{workspace}` stays as it is. */
export function fillIn(command: string[], job: Job): string[] {
  const promptFile = join(job.scratch, "prompt.md");
  writeFileSync(promptFile, job.prompt);
  const values: Record<string, string> = {
    workspace: job.workspace,
    cwd: startFolder(job),
    prompt: job.prompt,
    promptFile,
    model: job.model ?? "",
  };
  return command.map((argument) =>
    argument.replace(/\{(workspace|cwd|prompt|promptFile|model)\}/g, (_, name) => values[name] ?? ""),
  );
}

async function run(name: string, command: string[], job: Job, host: Host): Promise<Outcome> {
  const program = await launch(name, fillIn(command, job), job, host);
  const takesPrompt = command.some((argument) => /\{prompt(File)?\}/.test(argument));
  program.child.stdin.end(takesPrompt ? undefined : job.prompt);
  program.child.stderr.on("data", () => host.emit({ type: "pulse" }));
  host.signal.addEventListener("abort", () => program.child.kill("SIGINT"));

  let [output, length] = ["", 0];
  for await (const line of linesOf(program, host)) {
    length += line.length + 1;
    output += `${line}\n`;
    if (output.length > 2 * RESULT_CHARS) output = output.slice(-RESULT_CHARS);
    host.emit(length <= RESULT_CHARS ? { type: "delta", text: `${line}\n` } : { type: "pulse" });
  }
  const text = output.slice(-RESULT_CHARS).trim();
  if (length > RESULT_CHARS)
    host.emit({ type: "notice", text: "The agent printed over 1 MB. Only the end is kept as its result." });
  if (text) host.emit({ type: "message", text });
  return (await program.exited).code === 0
    ? { type: "finished", text }
    : { type: "failed", failure: await crashOf(name, program) };
}

/** Any program that takes a prompt and prints its result. Baton sees none of its tool calls. */
export function commandAgent({ id, displayName = id, command, env: own, sandbox }: Manifest): Agent {
  const [name = ""] = command;
  const installAdvice = `Put ${name} on PATH, or correct the manifest of "${id}".`;
  const whyUnavailable: Agent["whyUnavailable"] = (env) => whyNoProgram({ name, installAdvice }, env);
  return {
    id,
    displayName,
    guard: "none",
    can: { resume: false, steer: false, images: false, usage: false, sandbox: false },
    kind: "command",
    billing: () => ({ route: "its own sign-in", account: id }),
    whyUnavailable,
    processSandbox: sandbox && (() => ({ ...sandbox, keys: [...(sandbox.keys ?? []), ...Object.keys(own ?? {})] })),
    detect: async (env) => availability(null, whyUnavailable(env)),
    run: (job, host) => run(displayName, command, { ...job, env: { ...job.env, ...own } }, host),
  };
}
