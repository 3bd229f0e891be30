// The tool calls of a model's reply: put right where they nearly fit a tool, then run through the gate.

import { jsonrepair } from "jsonrepair";
import type { CallPart, Message } from "../../core/conversation.js";
import { messageOf } from "../../core/errors.js";
import type { Operation } from "../../core/operation.js";
import { nearest } from "../../core/spelling.js";
import { toolName } from "../../extensions/extension.js";
import { quoted } from "./context.js";
import { type Plan, type Schema, type Tool, type ToolContext, ToolFailure } from "./tools/tool.js";

/** A call as corrected, which is what the history keeps and the gate judges. */
export type Attempt = { part: CallPart } & ({ tool: Tool } | { mistake: string });

export function prepareCall(written: CallPart, tools: Tool[], isCutOff: boolean): Attempt {
  const names = tools.map(({ name }) => name);
  const tool = tools[names.indexOf(correctName(written.name, names) ?? "")];
  const input = parseArguments(String(written.input));
  const part = { ...written, name: tool?.name ?? (toolName(written.name) || "unnamed"), input: input ?? {} };
  const notRun = (reason: string): Attempt => ({ part, mistake: `Not run: ${reason}` });
  if (isCutOff) return notRun("the call hit the output limit and may be incomplete. Send it in smaller pieces.");
  if (!tool) return { part, mistake: `There is no tool "${written.name}". The tools are: ${names.join(", ")}.` };
  try {
    if (!input) throw new Error("the arguments are no complete JSON object");
    return { part: { ...part, input: conform(input, tool.parameters) }, tool };
  } catch (error) {
    return notRun(`${messageOf(error)}. The schema of ${tool.name} is ${JSON.stringify(tool.parameters)}`);
  }
}

/** What other agents call these tools and arguments, and so what models have learnt. */
const OTHER_NAMES: Record<string, string[]> = {
  bash: ["shell", "sh", "run", "exec", "runcommand", "execcommand", "runshellcommand"],
  read_file: ["read", "cat", "view"],
  write_file: ["write", "createfile"],
  edit_file: ["edit", "replace", "strreplace"],
  list_directory: ["ls", "listdir", "listfiles"],
  command: ["cmd"],
  path: ["filepath", "file", "filename", "dir", "directory"],
  content: ["text", "contents"],
  old_text: ["oldstring", "oldstr", "old", "search"],
  new_text: ["newstring", "newstr", "new", "replace"],
  line_start: ["startline", "start"],
  line_end: ["endline", "end"],
};

function correctName(given: string, names: string[]): string | undefined {
  if (names.includes(given)) return given;
  const word = given.replace(/^.*[.:]/, "");
  const bare = word.toLowerCase().replace(/[-_ ]/g, "");
  return names.find((name) => OTHER_NAMES[name]?.includes(bare)) ?? nearest(word, names);
}

/** Undefined if there is no whole object in the text. */
export function parseArguments(text: string): Record<string, unknown> | undefined {
  let value: unknown;
  try {
    value = JSON.parse(text.trim() || "{}");
  } catch {
    const object = text.slice(text.indexOf("{"), text.lastIndexOf("}") + 1);
    // Repair would also close a string that was cut off, and half a command must never run.
    const outsideStrings = object.replace(/"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'/gs, "");
    if (!object || /["']/.test(outsideStrings) || outsideStrings.split("{").length !== outsideStrings.split("}").length)
      return undefined;
    try {
      value = JSON.parse(jsonrepair(object));
    } catch {
      return undefined;
    }
  }
  if (typeof value === "string") return value.includes("{") ? parseArguments(value) : undefined;
  return isObject(value) ? value : undefined;
}

const isObject = (value: unknown): value is Record<string, unknown> =>
  typeof value === "object" && value !== null && !Array.isArray(value);

function conformObject(
  value: Record<string, unknown>,
  { properties = {}, required = [] }: Schema,
): Record<string, unknown> {
  const free = Object.keys(properties).filter((name) => !(name in value));
  const entries = Object.entries(value).flatMap(([given, item]) => {
    const name = Object.hasOwn(properties, given) ? given : (correctName(given, free) ?? given);
    return item === null && !required.includes(name)
      ? []
      : [[name, conform(item, properties[name] ?? {}, name)] as const];
  });
  const missing = required.find((name) => !entries.some(([present]) => present === name));
  if (missing) throw new Error(`"${missing}" is missing`);
  return Object.fromEntries(entries);
}

function converted(value: unknown, type: Schema["type"]): unknown {
  if (type === "string") return typeof value === "number" || typeof value === "boolean" ? String(value) : value;
  if (typeof value !== "string") return type === "array" && !Array.isArray(value) ? [value] : value;
  if (type === "integer" || type === "number")
    return value.trim() && Number.isFinite(Number(value)) ? Number(value) : value;
  if (type === "boolean") return /^(true|false)$/i.test(value) ? value.toLowerCase() === "true" : value;
  if (type === "array")
    return parseArguments(`{"list":${value.trim().startsWith("[") ? value : JSON.stringify([value])}}`)?.list;
  return type === "object" ? parseArguments(value) : value;
}

/** The value with near-miss names and types put right. Throws what is wrong if that is not enough. */
function conform(given: unknown, schema: Schema, name = "the arguments"): unknown {
  const { type } = schema;
  const value = converted(given, type);
  if (type === "object" && isObject(value)) return conformObject(value, schema);
  if (type === "array" && Array.isArray(value)) return value.map((item) => conform(item, schema.items ?? {}, name));
  const hasOneType = typeof type === "string" && type !== "null";
  if (hasOneType && (type === "object" || typeof value !== type.replace("integer", "number")))
    throw new Error(`"${name}" must be of type ${type}`);
  if (!schema.enum || schema.enum.includes(value)) return value;
  const words = schema.enum.filter((it) => typeof it === "string");
  const option = nearest(String(value), words);
  if (!option) throw new Error(`"${name}" must be one of ${schema.enum.join(", ")}`);
  return option;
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
