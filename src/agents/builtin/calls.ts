import type { CallPart, Message } from "../../core/conversation.js";
import { messageOf } from "../../core/errors.js";
import type { Operation } from "../../core/operation.js";
import { toolName } from "../../extensions/extension.js";
import { quoted } from "./context.js";
import { conform, correctName, parseArguments } from "./repair.js";
import { type Plan, type Tool, type ToolContext, ToolFailure } from "./tools/tool.js";

/** A call as corrected, which is what the history keeps and the gate judges. */
export type Attempt = { part: CallPart } & ({ tool: Tool } | { mistake: string });

export function prepareCall(written: CallPart, tools: Tool[], isCutOff: boolean): Attempt {
  const names = tools.map(({ name }) => name);
  const tool = tools[names.indexOf(correctName(written.name, names) ?? "")];
  const input = parseArguments(String(written.input));
  const part = { ...written, name: tool?.name ?? (toolName(written.name) || "unnamed"), input: input ?? {} };
  if (isCutOff)
    return {
      part,
      mistake: "Not run: the call hit the output limit and may be incomplete. Send it in smaller pieces.",
    };
  if (!tool) return { part, mistake: `There is no tool "${written.name}". The tools are: ${names.join(", ")}.` };
  try {
    if (!input) throw new Error("the arguments are no complete JSON object");
    return { part: { ...part, input: conform(input, tool.parameters) }, tool };
  } catch (error) {
    return {
      part,
      mistake: `Not run: ${messageOf(error)}. The schema of ${tool.name} is ${JSON.stringify(tool.parameters)}`,
    };
  }
}

function shorten(text: string, limit: number): string {
  if (text.length <= limit) return text || "(no output)";
  // The cut may fall inside a character, and model services refuse half of one.
  return Buffer.from(
    `${text.slice(0, limit / 2)}\n[${text.length - limit} characters are left out]\n${text.slice(-limit / 2)}`,
  ).toString();
}

/** A call that could not be planned has no operations to name its file. */
function titleOfFailed({ name, input }: CallPart): string {
  const { path, pattern, url } = input as Record<string, unknown>;
  const subject = pattern ?? path ?? url;
  return typeof subject === "string" ? `${name}: ${subject}` : name;
}

async function runCall(attempt: Attempt, context: ToolContext): Promise<Message> {
  const { host, subagent } = context;
  const { id, name, input } = attempt.part;
  let isAnnounced = false;
  let plan: Plan | undefined;
  const announce = (operations: Operation[]) => {
    const title = plan ? plan.title : titleOfFailed(attempt.part);
    const call = { id, tool: name, input, subagent, title, operations, confinable: true };
    if (!isAnnounced) host.emit({ type: "tool.started", call });
    isAnnounced = true;
    return call;
  };
  const pass: Parameters<Plan["run"]>[1] = async (operations) => {
    const verdict = await host.authorize(announce(operations), host.signal);
    if (verdict.type === "deny") throw new Error(`Not allowed. ${verdict.reason}`);
    host.signal.throwIfAborted();
    return verdict.command;
  };

  let [ok, output, instructions] = [true, "", ""];
  try {
    if ("mistake" in attempt) throw new Error(attempt.mistake);
    plan = await attempt.tool.plan(input as never, context);
    output = await plan.run(await pass(plan.operations), pass, (tail) => host.emit({ type: "tool.output", id, tail }));
    const documents = plan.operations.flatMap((it) => ("path" in it ? context.instructions.forFile(it.path) : []));
    instructions = documents
      .map(({ name, text }) => `\n\nThe project's instructions for this file:\n${quoted(name, text)}`)
      .join("");
  } catch (error) {
    host.signal.throwIfAborted();
    announce([]);
    [ok, output] = [false, messageOf(error)];
    if (error instanceof ToolFailure && error.hint) instructions = `\nHint: ${error.hint}`;
  }
  const text = shorten(output, context.resultChars());
  host.emit({ type: "tool.finished", id, ok, output: text, found: ok ? plan?.found?.(output) : undefined });
  return { role: "tool", id, name, ok, text: text + instructions };
}

/** In order, except that neighbouring reads run together. */
export async function runCalls(
  attempts: Attempt[],
  context: ToolContext,
  onResult: (result: Message) => void,
): Promise<void> {
  const onlyReads = (attempt: Attempt): boolean => "tool" in attempt && attempt.tool.readOnly === true;
  const batches: Attempt[][] = [];
  for (const attempt of attempts) {
    const last = batches.at(-1);
    if (last && [attempt, ...last].every(onlyReads)) last.push(attempt);
    else batches.push([attempt]);
  }
  for (const batch of batches) {
    for (const result of await Promise.all(batch.map((attempt) => runCall(attempt, context)))) onResult(result);
  }
}
