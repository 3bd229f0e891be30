import { normalize } from "node:path";
import { type Host, type Job, startFolder, type Verdict } from "../../core/agent.js";
import { messageOf } from "../../core/errors.js";
import { inSandboxTemp } from "../../system/sandbox/temp.js";
import type { ControlRequest, ToolInput, ToolUse } from "./protocol.js";
import { toolCallOf } from "./tools.js";

interface AskedQuestion {
  question: string;
  options?: { label: string }[];
}

/** Answers Claude Code's control requests: the PreToolUse hook, its own permission prompts, and its questions. */
export function controlResponder(
  job: Job,
  host: Host,
): (request: ControlRequest, withdrawn: AbortSignal) => Promise<object> {
  const allowed = new Map<string, Verdict>();

  /** Its file tools run outside the sandbox, where /tmp is another folder. */
  function withSandboxTemp(input: ToolInput): ToolInput {
    const moved = ["file_path", "notebook_path", "path"].flatMap((field) => {
      const path = input[field];
      if (typeof path !== "string") return [];
      const own = inSandboxTemp(normalize(path), job.sandbox?.temp);
      return own === normalize(path) ? [] : [[field, own]];
    });
    return moved.length > 0 ? { ...input, ...Object.fromEntries(moved) } : input;
  }

  async function judge(use: ToolUse, withdrawn: AbortSignal): Promise<Verdict> {
    try {
      const call = toolCallOf(use, job.env.HOME ?? "", job.workspace);
      host.emit({ type: "tool.started", call });
      const verdict = await host.authorize(call, withdrawn);
      if (verdict.type === "allow") allowed.set(call.id, verdict);
      return verdict;
    } catch (error) {
      // Claude Code runs the tool when a hook replies with an error, so a failure here must become a denial.
      return { type: "deny", reason: `Baton did not let this call run: ${messageOf(error)}` };
    }
  }

  async function answerQuestions(input: ToolInput, withdrawn: AbortSignal): Promise<object> {
    const answers: Record<string, string> = {};
    try {
      for (const { question, options = [] } of input.questions as AskedQuestion[]) {
        answers[question] = await host.ask({ text: question, options: options.map(({ label }) => label) }, withdrawn);
      }
      return { behavior: "allow", updatedInput: { ...input, answers } };
    } catch (error) {
      return { behavior: "deny", message: `The question has no answer yet: ${messageOf(error)}` };
    }
  }

  return async (request, withdrawn) => {
    if (request.subtype === "hook_callback") {
      const { tool_name: name, tool_input: given } = request.input;
      const input = name.startsWith("mcp__") ? given : withSandboxTemp(given);
      const verdict = await judge({ ...request.input, tool_input: input }, withdrawn);
      const confined = verdict.type === "allow" && verdict.command ? { ...input, command: verdict.command } : input;
      const updatedInput = confined === given ? undefined : confined;
      const permissionDecisionReason = verdict.type === "deny" ? verdict.reason : undefined;
      return {
        hookSpecificOutput: {
          hookEventName: "PreToolUse",
          permissionDecision: verdict.type,
          permissionDecisionReason,
          updatedInput,
        },
      };
    }
    const { tool_name, input, tool_use_id, agent_id } = request;
    if (tool_name === "AskUserQuestion") return answerQuestions(input, withdrawn);
    // It asks again about some calls that the hook has passed, such as edits under .git.
    const verdict =
      allowed.get(tool_use_id) ??
      (await judge({ tool_name, tool_input: input, tool_use_id, agent_id, cwd: startFolder(job) }, withdrawn));
    return verdict.type === "allow"
      ? { behavior: "allow", updatedInput: { ...input, ...(verdict.command && { command: verdict.command }) } }
      : { behavior: "deny", message: verdict.reason };
  };
}
