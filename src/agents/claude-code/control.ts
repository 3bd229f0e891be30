import { normalize } from "node:path";
import { type Host, type Job, startFolder, type Verdict } from "../../core/agent.js";
import { messageOf } from "../../core/errors.js";
import type { ToolCall } from "../../core/operation.js";
import { inSandboxTemp } from "../../system/sandbox/temp.js";
import type { UntrustedProject } from "./arguments.js";
import type { ControlRequest, ToolInput, ToolUse } from "./protocol.js";
import { isOwnFile, toolCallOf } from "./tools.js";

interface AskedQuestion {
  question: string;
  options?: { label: string; description?: string }[];
  multiSelect?: boolean;
}

interface ControlOptions {
  project: UntrustedProject | undefined;
  /** A call is about to be put to the gate. */
  onCall(call: ToolCall): void;
  onPlan(text: string): void;
}

const promptDenial = (message: string): object => ({ behavior: "deny", message });

const hookDenial = (reason: string): object => ({
  hookSpecificOutput: { hookEventName: "PreToolUse", permissionDecision: "deny", permissionDecisionReason: reason },
});

const denial = ({ subtype }: ControlRequest, reason: string): object =>
  subtype === "hook_callback" ? hookDenial(reason) : promptDenial(reason);

/** Answers Claude Code's control requests: the PreToolUse hook, its own permission prompts, and its questions. */
export function controlResponder(
  job: Job,
  host: Host,
  { project, onCall, onPlan }: ControlOptions,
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
    const call = toolCallOf(use, job.env.HOME ?? "", job.workspace);
    call.operations = call.operations.filter((it) => !("path" in it && isOwnFile(it.path, job.env)));
    onCall(call);
    const verdict = await host.authorize(call, withdrawn);
    if (verdict.type === "allow") allowed.set(call.id, verdict);
    return verdict;
  }

  async function answerQuestions(input: ToolInput, withdrawn: AbortSignal): Promise<object> {
    const answers: Record<string, string> = {};
    try {
      for (const { question, options = [], multiSelect } of input.questions as AskedQuestion[]) {
        const descriptions = options.map(({ description = "" }) => description);
        const labels = options.map(({ label }) => label);
        const asked = { text: question, options: labels, descriptions, multiple: multiSelect };
        answers[question] = await host.ask(asked, withdrawn);
      }
      return { behavior: "allow", updatedInput: { ...input, answers } };
    } catch (error) {
      return promptDenial(`The question has no answer yet: ${messageOf(error)}`);
    }
  }

  /** The turn ends here. The answer comes as the next prompt, perhaps days later. */
  function submitPlan({ tool_input: { plan }, agent_id }: ToolUse): object {
    const isReady = typeof plan === "string" && plan.trim() !== "" && !agent_id;
    if (isReady) onPlan(plan);
    const reason = isReady
      ? "The plan has gone to the person, who has not answered yet. You will be told what they decide."
      : "There is no plan to show the person. The main agent writes it to the plan file first.";
    return { continue: !isReady, ...hookDenial(reason) };
  }

  async function respond(request: ControlRequest, withdrawn: AbortSignal): Promise<object> {
    if (request.subtype === "hook_callback") {
      const { tool_name: name, tool_input: given } = request.input;
      if (name === "ExitPlanMode") return submitPlan(request.input);
      const input = name.startsWith("mcp__") ? given : withSandboxTemp(given);
      const verdict = await judge({ ...request.input, tool_input: input }, withdrawn);
      if (verdict.type === "deny") return hookDenial(verdict.reason);
      const confined = verdict.command ? { ...input, command: verdict.command } : input;
      return {
        hookSpecificOutput: {
          hookEventName: "PreToolUse",
          permissionDecision: verdict.type,
          updatedInput: confined === given ? undefined : confined,
          additionalContext:
            typeof input.file_path === "string" ? project?.instructionsFor(input.file_path) : undefined,
        },
      };
    }
    const { tool_name, input, tool_use_id, agent_id } = request;
    if (tool_name === "AskUserQuestion") return answerQuestions(input, withdrawn);
    // A yes would be taken for the person's own answer.
    if (request.requires_user_interaction || tool_name === "ExitPlanMode")
      return promptDenial(`Baton cannot put ${tool_name} to the person. Ask with AskUserQuestion.`);
    // It asks again about some calls that the hook has passed, such as edits under .git.
    const verdict =
      allowed.get(tool_use_id) ??
      (await judge({ tool_name, tool_input: input, tool_use_id, agent_id, cwd: startFolder(job) }, withdrawn));
    return verdict.type === "allow"
      ? { behavior: "allow", updatedInput: { ...input, ...(verdict.command && { command: verdict.command }) } }
      : promptDenial(verdict.reason);
  }

  // Claude Code runs the tool when a hook replies with an error, so any failure here must become a denial.
  return (request, withdrawn) =>
    respond(request, withdrawn).catch((error) =>
      denial(request, `Baton did not let this call run: ${messageOf(error)}`),
    );
}
