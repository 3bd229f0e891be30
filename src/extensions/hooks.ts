import { messageOf } from "../core/errors.js";
import type { Hook, HookEvent } from "../core/hook.js";
import { withoutSecrets } from "../core/secrets.js";
import { describeExit } from "../system/program.js";
import { runShell } from "../system/shell.js";
import type { ExtensionRuntime } from "./extension.js";

const OUTPUT_CHARS = 4000;

export interface HookResult {
  /** Why the tool call or the commit must not go ahead. */
  objection?: string;
  /** What the hooks printed, and how any failed. */
  notices: string[];
}

async function runHook(
  { command }: Hook,
  input: string,
  runtime: ExtensionRuntime,
): Promise<{ code: number | null; text: string }> {
  try {
    const env = withoutSecrets(runtime.env);
    const { output, exit } = await runShell(command, { ...runtime, env, input, outputChars: OUTPUT_CHARS });
    if (exit === "timeout")
      return { code: null, text: `it took over ${runtime.timeoutMs / 1000} s (timeouts.extensionSeconds)` };
    return { code: exit.code, text: output.trim() || (exit.code === 0 ? "" : `it ${describeExit(exit)}`) };
  } catch (error) {
    runtime.signal.throwIfAborted();
    const text = `it could not start (${messageOf(error)}). It must be executable, with a #! line and LF line endings`;
    return { code: null, text };
  }
}

/** A guard that gave no verdict, because it hung or could not start, counts as one that said no. */
function objects(event: HookEvent, code: number | null): boolean {
  return event === "pre-commit" || (event === "pre-tool" && (code === 2 || code === null));
}

export async function runHooks(
  hooks: Hook[],
  event: HookEvent,
  details: object,
  runtime: ExtensionRuntime,
): Promise<HookResult> {
  const notices: string[] = [];
  for (const hook of hooks.filter((it) => it.event === event)) {
    const { code, text } = await runHook(hook, `${JSON.stringify({ event, ...details })}\n`, runtime);
    if (code === 0 && text) notices.push(`The ${event} hook says: ${text}`);
    if (code === 0) continue;
    if (objects(event, code))
      return { objection: `The ${event} hook "${hook.command}" blocked this: ${text}`, notices };
    notices.push(`The ${event} hook "${hook.command}" failed: ${text}`);
  }
  return { notices };
}
