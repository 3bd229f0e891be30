import { parse } from "node:path";
import { Lexer, type Tokens } from "marked";
import * as z from "zod/mini";
import { splitFrontMatter } from "../../config/front-matter.js";
import { UsageError } from "../../core/errors.js";
import { paragraphs } from "../../text/format.js";
import type { ProjectFiles } from "./project-files.js";
import { maybe, maybeText, maybeTime, type SourceFolder } from "./source-folder.js";
import type { OldMessage, OldTask } from "./tasks.js";

// The .nex/ folder of nex-code.

const SPEAKERS = ["user", "assistant", "tool"] as const;
const AUTOSAVE = "_autosave";
/** It nudges its model with messages in the person's role. */
const NUDGE = /^\s*\[(SYSTEM|FRAMEWORK)\b/;

const anything = z.record(z.string(), z.unknown());

const message = z.object({
  role: z.string().check(z.trim(), z.toLowerCase()),
  content: maybe(z.union([z.string(), z.array(z.object({ text: maybeText }))])),
  tool_calls: maybe(z.array(z.object({ function: maybe(z.object({ name: z.string(), arguments: z.unknown() })) }))),
});

const session = z.object({
  name: maybeText,
  model: maybeText,
  createdAt: maybeTime,
  updatedAt: maybeTime,
  messages: z.array(message),
});

const step = z.object({ description: z.string(), files: maybe(z.array(z.string())), status: maybeText });

const plan = z.object({
  task: z.string(),
  status: maybeText,
  createdAt: maybeTime,
  steps: maybe(z.array(z.union([z.string(), step], "expected a step with a description"))),
});

function messagesOf({ role, content = "", tool_calls = [] }: z.output<typeof message>): OldMessage[] {
  const text = (typeof content === "string" ? content : content.flatMap((part) => part.text ?? []).join("\n")).trim();
  const calls = tool_calls.flatMap(({ function: call }): OldMessage[] => {
    const input = typeof call?.arguments === "string" ? call.arguments : JSON.stringify(call?.arguments ?? {});
    return call ? [{ role: "tool", text: `${call.name} ${input}` }] : [];
  });
  const speaker = SPEAKERS.find((it) => it === role);
  const isSaid = speaker && text && !(speaker === "user" && NUDGE.test(text));
  return isSaid ? [{ role: speaker, text }, ...calls] : calls;
}

function readSession(source: SourceFolder, file: string): OldTask {
  const { name = parse(file).name, model, createdAt, updatedAt, messages } = source.json(file, session);
  const conversation = messages.flatMap(messagesOf);
  const request = conversation.find(({ role }) => role === "user")?.text;
  if (!request) throw new UsageError("it has no message of yours.");
  if (messages.some(({ content }) => Array.isArray(content) && content.some((part) => part.text === undefined)))
    source.skip(file, "its images. Its text is imported.");
  for (const role of new Set(messages.map((it) => it.role)))
    if (![...SPEAKERS, "system"].includes(role)) source.skip(file, `its messages with the unknown role "${role}".`);
  const result = conversation.findLast(({ role }) => role === "assistant")?.text;
  return {
    source: source.nameOf(file),
    kind: "chat",
    title: name === AUTOSAVE ? undefined : name,
    request,
    createdAt,
    conversation,
    runs: [{ agent: "nex-code", model, startedAt: createdAt, endedAt: updatedAt, result }],
  };
}

/** The autosave is often a second copy of the session that was saved last. */
function withoutCopies(sessions: OldTask[]): OldTask[] {
  const named = sessions.filter(({ title }) => title).map(({ conversation }) => JSON.stringify(conversation));
  return sessions.filter(({ title, conversation }) => title || !named.includes(JSON.stringify(conversation)));
}

function describeStep(given: string | z.output<typeof step>): string {
  if (typeof given === "string") return `- [ ] ${given}`;
  const { description, files = [], status = "pending" } = given;
  const isDone = ["done", "completed"].includes(status.toLowerCase());
  const remarks = [...files.map((file) => `\`${file}\``), ...(isDone || status === "pending" ? [] : [status])];
  return `- [${isDone ? "x" : " "}] ${description}${remarks.length > 0 ? ` (${remarks.join(", ")})` : ""}`;
}

function readPlan(source: SourceFolder, file: string): OldTask {
  const { task, status, createdAt, steps = [] } = source.json(file, plan);
  const list = steps.map(describeStep).join("\n");
  return {
    source: source.nameOf(file),
    kind: "plan",
    request: task.trim() || parse(file).name,
    createdAt,
    plan: paragraphs(`## Outcome\n\n${task.trim()}`, list && `## Plan\n\n${list}`),
    isClosed: status?.toLowerCase() === "completed",
  };
}

function readWrittenPlan(source: SourceFolder, file: string): OldTask {
  const text = source.text(file).trim();
  if (!text) throw new UsageError("it is empty.");
  // A lower heading is only a section's name, such as "Summary", so the first sentence says more.
  const opening = new Lexer()
    .lex(text)
    .find((it): it is Tokens.Heading => it.type === "paragraph" || (it.type === "heading" && it.depth === 1));
  return { source: source.nameOf(file), kind: "plan", request: opening?.text.trim() ?? parse(file).name, plan: text };
}

function copySettings(source: SourceFolder, project: ProjectFiles): void {
  source.each(/^config\.json$/i, (file) => {
    const { mcpServers = {}, ...others } = source.json(file, z.looseObject({ mcpServers: z.optional(anything) }));
    for (const [key, value] of Object.entries(others)) project.addSetting(file, [key], value);
    for (const [name, server] of Object.entries(mcpServers)) project.addSetting(file, ["mcpServers", name], server);
  });
  source.each(/^mcp\.json$/i, (file) => {
    const { servers } = source.json(file, z.object({ servers: anything }));
    for (const [name, server] of Object.entries(servers)) project.addSetting(file, ["mcpServers", name], server);
  });
  source.each(/^(skills|hooks)\//, (file) => project.add(file, file));
  source.each(/^push-allowlist$/i, (file) => {
    const lines = source.text(file).split("\n");
    const entries = lines.map((it) => it.trim()).map((it) => (it && !it.startsWith("#") ? `text:${it}` : it));
    project.add(file, "secrets-allow", entries.join("\n"));
  });
}

function copyMemory(source: SourceFolder, project: ProjectFiles): void {
  source.each(/^memory\/memory\.json$/i, (file) => {
    for (const [key, entry] of Object.entries(source.json(file, anything))) {
      const value = (entry as { value?: unknown } | null)?.value ?? entry;
      project.addFact(file, key, typeof value === "string" ? value : JSON.stringify(value));
    }
  });
  // Its index of the files beside it, and what it keeps of memory.json once it has made those.
  source.ignore(/^memory\/memory\.(md|json\.bak)$/i);
  source.each(/^memory\/(?!memory\.md$).+\.md$/i, (file) =>
    project.addFact(file, parse(file).name, splitFrontMatter(source.text(file)).body.trim()),
  );
}

export function importNex(source: SourceFolder, project: ProjectFiles): OldTask[] {
  copySettings(source, project);
  copyMemory(source, project);
  const sessions = withoutCopies(source.each(/^sessions\/.+\.json$/i, (file) => readSession(source, file)));
  const lastUsed = ({ runs }: OldTask): number => runs?.[0]?.endedAt ?? 0;
  return [
    ...sessions.sort((a, b) => lastUsed(a) - lastUsed(b)),
    ...source.each(/^plans\/.+\.json$/i, (file) => readPlan(source, file)),
    ...source.each(/^plans\/.+\.md$/i, (file) => readWrittenPlan(source, file)),
  ];
}
