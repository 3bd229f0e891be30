import { tokensUsed } from "../../core/conversation.js";
import { UsageError } from "../../core/errors.js";
import { isBusy } from "../../core/task.js";
import type { TaskView } from "../../core/view.js";
import { describeBundle, describeWorker } from "../../features/handoff/flow.js";
import { paragraphs } from "../../text/format.js";
import { inputFrom, selectForm } from "../usage.js";
import {
  command,
  firstWord,
  formsNamed,
  pick,
  type Reply,
  type SlashCall,
  type SlashCommand,
  taskOf,
} from "./command.js";
import { offer } from "./tasks.js";

const QUICK_SECONDS = 10;

const unsupported = async (call: SlashCall, what: string): Promise<string> =>
  `${(await call.invoke("open", { task: taskOf(call) })).agent} has not reported ${what}.`;

function switching(call: SlashCall, on: string, off: string): { name: string | undefined; enabled: boolean } {
  const [verb, name] = firstWord(call.text);
  if (verb !== on && verb !== off) throw new UsageError(`Say ${on} or ${off}.`);
  return { name: name || undefined, enabled: verb === on };
}

const commit = async (call: SlashCall, message: string): Promise<string> =>
  `Committed ${(await call.invoke("commit", { message })).commit.slice(0, 10)}.`;

/** The mode of the current task, or else of the one that the next message would start. */
async function currentMode(call: SlashCall): Promise<string> {
  const { choices, chat } = call.place;
  const current = await call.unfinishedTask();
  if (current) return current.mode;
  return choices.mode ?? (await call.invoke("usual-mode", { inPlace: chat })).mode;
}

async function costs(call: SlashCall): Promise<Reply | string> {
  const { task, chat } = call.place;
  if (call.text === "reset") return call.invoke("reset-costs", {}).then(() => "The sums start from now.");
  if (call.text && call.text !== "all") throw new UsageError("After /costs comes all or reset.");
  if (call.text || "--days" in call.flags) return call.show("costs", {});
  return task === undefined && chat
    ? "This chat has cost nothing yet. For all tasks: /costs all"
    : call.show("costs", { task });
}

async function servers(call: SlashCall): Promise<Reply> {
  if (call.text) await call.invoke("switch-server", switching(call, "connect", "disconnect"));
  const { task, choices } = call.place;
  const agent = task === undefined ? choices.agent : (await call.invoke("insight", { task })).nextAgent;
  const shown = await call.show("mcp-servers", {});
  if (agent === "builtin") return shown;
  const remark = `These servers are for the built-in agent. ${agent && agent !== "auto" ? agent : "Any other"} uses those in its own settings.`;
  return { ...shown, render: (paint) => paragraphs(shown.render(paint), paint("dim", remark)) };
}

async function policy(call: SlashCall): Promise<Reply> {
  const forms = formsNamed("policy");
  const args = call.text ? [call.text] : [];
  const form =
    Object.keys(call.flags).length > 0 && forms.some(({ words }) => words[0]?.text === call.text)
      ? selectForm(forms, args, call.flags)
      : undefined;
  const input = { mode: await currentMode(call), ...(form && inputFrom(form, args, call.flags)) };
  return call.show((form?.entry.name ?? "policy") as "policy", input);
}

/** A quick action answers at once. One that asks or takes long becomes the current task. */
async function acted(call: SlashCall, started: TaskView): Promise<Reply | string> {
  const { id, state, runs } = await call.invoke("wait", { task: started.id, timeout: QUICK_SECONDS });
  if (state !== "done") call.place.task = id;
  if (call.isNotified) return isBusy(state) ? `Task ${id} is at work. Its result will follow.` : "";
  return state === "done" ? runs.at(-1)?.result || "Done." : call.show("open", { task: id });
}

export const PROJECT_COMMANDS: SlashCommand[] = [
  command("commit [MESSAGE]", "Commit all changes, proposing a message", async (call) => {
    if (call.text) return commit(call, call.text);
    const { message } = await call.invoke("propose-commit", {});
    if ("--yes" in call.flags) return commit(call, message);
    const line = `/commit ${"--no-verify" in call.flags ? "--no-verify " : ""}${message}`;
    return pick(`Commit with this message?\n${message}`, [["Commit", line]]);
  }),
  command("tokens", "The context window's use, by part", async (call) => {
    const { context } = await call.invoke("insight", { task: taskOf(call) });
    if (!context) return unsupported(call, "its context window for this conversation");
    const parts = Object.entries(context.parts).map(([part, tokens]) => `${part} ${tokens}`);
    const model = context.model && ` on ${context.model}`;
    return `About ${tokensUsed(context)} of ${context.window} tokens${model}${parts.length > 1 ? `: ${parts.join(", ")}` : ""}.`;
  }),
  command("tasks [clear]", "The agent's own checklist", async (call) => {
    const { checklist } = await call.invoke("insight", { task: taskOf(call), clearChecklist: call.text === "clear" });
    if (!checklist) return unsupported(call, "a checklist");
    const lines = checklist.map(({ status, title }) => `[${status.replace("_", " ")}] ${title}`);
    return lines.join("\n") || "The checklist is empty.";
  }),
  command("context", "What the agent is given besides your messages", (call) =>
    call.show("sent-context", { task: call.place.task, agent: call.place.choices.agent }),
  ),
  command("costs [all|reset]", "Tokens and dollars of this task, or of all", costs),
  command("policy [check]", "The mode, rules and sandbox; or what they would decide", policy, { leadingWord: true }),
  command("permissions", "The same as /policy", policy),
  command("mcp [connect|disconnect]", "The MCP servers and their tools", servers),
  command("skills [enable|disable NAME]", "The skills", async (call) => {
    if (call.text) await call.invoke("switch-skill", switching(call, "enable", "disable"));
    return call.show("skills", {});
  }),
  command("codex-changelog [AGENT]", "Release notes that you have not seen", (call) =>
    call.show("changelog", { agent: call.text || "codex" }),
  ),
  command(
    "act PACK.ACTION [KEY=VALUE…]",
    "Carry out an action of a capability pack",
    async (call) => {
      const [action, words] = firstWord(call.text);
      const rest = String(call.flags["--input"] ?? words);
      // Phones turn straight quotes into curly ones.
      const pairs = (rest.match(/(?:["“][^"”]*["”]|\S)+/g) ?? []).map((word) => word.replace(/=["“](.*)["”]$/s, "=$1"));
      return acted(call, await call.invoke("act", { action, words: rest.startsWith("{") ? [rest] : pairs }));
    },
    { leadingWord: true },
  ),
  command("post", "Post the result on the task's issue", async (call) =>
    acted(call, await call.invoke("post", { task: taskOf(call) })),
  ),
  command("handoff [show]", "What an outside worker has handed over", async (call) => {
    if (call.text && call.text !== "show")
      throw new UsageError("After /handoff comes show. To answer one: /accept or /reject");
    const open = (await call.invoke("list", {})).filter(({ handoff }) => handoff);
    const task = open.find(({ id }) => id === call.place.task) ?? (open.length === 1 ? open[0] : undefined);
    if (!task?.handoff) return offer("Handoffs", open, "No outside worker has handed anything over.");
    const { id, repo, handoff } = task;
    Object.assign(call.place, { task: id, cwd: repo });
    return `Task ${id}: ${describeWorker(handoff)}${handoff.bundle ? `\n\n${describeBundle(handoff.bundle)}` : ""}`;
  }),
];
