import { Refusal, UsageError } from "../../core/errors.js";
import { escapeInvisible } from "../../core/format.js";
import type { TaskSummary, TaskView } from "../../core/view.js";
import type { InputOf, ResultOf } from "../../features/registry.js";
import { renderStat } from "../../text/diff.js";
import { type Paint, unpainted } from "../../text/format.js";
import { renderRun, stateInWords } from "../text/task.js";
import { numberArgument, selectForm } from "../usage.js";
import {
  command,
  firstWord,
  formsNamed,
  pick,
  picker,
  type Reply,
  type SlashCall,
  type SlashCommand,
  taskOf,
} from "./command.js";

const PICKS = 20;

export function enter({ place }: SlashCall, { id, repo }: TaskSummary): void {
  place.task = id;
  if (!place.cwd.startsWith(`${repo}/`)) place.cwd = repo;
}

function started(call: SlashCall, task: TaskView): Reply {
  enter(call, task);
  const isQueued = task.state === "queued";
  const lines = [`Task ${task.id} ${isQueued ? "is queued" : "started"}.`, ...task.warnings];
  return { text: lines.join("\n"), news: lines.slice(isQueued ? 0 : 1).join("\n") };
}

export async function startTask(call: SlashCall, more: object = {}): Promise<Reply> {
  const { choices, chat, commandsRun } = call.place;
  const model = choices.model ?? undefined;
  const task = await call.invoke("new", {
    request: call.text,
    ...choices,
    model,
    chat,
    inPlace: chat,
    commandsRun,
    ...more,
  });
  call.place.commandsRun = undefined;
  return started(call, task);
}

/** `r7` names a request. Otherwise it is the one that is open. */
function target(call: SlashCall): { task: number; request?: string; rest?: string } {
  const [word, rest] = firstWord(call.text);
  return /^r[\d-]+$/.test(word)
    ? { task: taskOf(call), request: word, rest: rest || undefined }
    : { task: taskOf(call), rest: call.text || undefined };
}

const approve = (call: SlashCall): Promise<string> => call.invoke("allow", target(call)).then(() => "Approved.");
const reject = (call: SlashCall): Promise<string> =>
  call.invoke("reject", { ...target(call), reason: target(call).rest }).then(() => "Rejected.");

function ruling(decision: "allow" | "deny", answer: (call: SlashCall) => Promise<string>): SlashCommand["run"] {
  return async (call) => {
    if (/^(r[\d-]+(\s|$)|$)/.test(call.text)) return answer(call);
    if (/\s/.test(call.text))
      throw new UsageError(`After /${decision} comes one tool's name. To refuse with a reason: /reject REASON`);
    const { overridden = "" } = await call.invoke("save-rule", { tool: call.text, decision });
    const isLifted = decision === "allow" && call.place.choices.mode === "observe";
    const note = overridden || (isLifted ? "In observe mode it still can't change anything." : "");
    return `Saved for this repository: ${decision} ${call.text}. ${note}`.trim();
  };
}

async function showSpec(call: SlashCall, input: InputOf<"spec">): Promise<Reply> {
  const result = await call.invoke("spec", input);
  const render = (paint: Paint): string =>
    `${paint("bold", `Revision ${result.number}`)}\n${escapeInvisible(result.text.trim())}`;
  return { action: "spec", result, render };
}

async function diff(call: SlashCall): Promise<Reply | string> {
  const { task } = call.place;
  const isRaw = "--raw" in call.flags;
  const input = { task, run: numberArgument(call.flags["--run"]), since: numberArgument(call.flags["--since"]) };
  const shown = await call.show(
    task === undefined ? (isRaw ? "raw-changes" : "changes") : isRaw ? "patch" : "diff",
    input as never,
  );
  return "--stat" in call.flags ? renderStat((shown.result as ResultOf<"diff">).files, unpainted) : shown;
}

async function debate(call: SlashCall): Promise<Reply | string> {
  const form = selectForm(formsNamed("debate"), [], call.flags).entry.name as "debate" | "transcript";
  if (form === "transcript") return call.show(form, { task: undefined });
  const [word, rest] = firstWord(call.text);
  const isPair = /^[^,]+,[^,]+$/.test(word) && rest !== "";
  const input = isPair ? { agents: word.split(","), question: rest } : { question: call.text };
  return started(call, await call.invoke(form, input));
}

async function spec(call: SlashCall, word: string, rest: string): Promise<Reply | string> {
  const verb = word.toLowerCase();
  if (verb === "draft" && call.place.task === undefined) return startTask({ ...call, text: rest }, { spec: true });
  const task = taskOf(call);
  const revision = rest ? Number(rest) : undefined;
  switch (verb) {
    case "":
    case "show":
      return showSpec(call, { task, revision });
    case "status":
      return call.show("spec-status", { task });
    case "diff":
      return call.show("diff-spec", { task, revision });
    case "draft":
    case "clarify":
      await call.invoke("draft-spec", { task, message: rest || undefined });
      return "The agent is drafting the spec, read-only.";
    case "edit":
      return call.invoke("edit-spec", { task, text: rest }).then(() => "Saved as a new revision.");
    case "approve":
      return call.invoke("approve-spec", { task, revision }).then(() => "Approved. The work starts.");
    case "clear":
      return call.invoke("clear-spec", { task }).then(() => "The spec is cleared.");
    default:
      throw new UsageError("After /spec comes draft, clarify, show, status, diff, edit, approve or clear.");
  }
}

export function offer(title: string, tasks: TaskSummary[], none: string): Reply | string {
  if (tasks.length === 0) return none;
  const labelOf = (task: TaskSummary): string => `${task.id}  ${task.state.replace("_", " ")}  ${task.title}`;
  const options = tasks.slice(0, PICKS).map((task): [string, string] => [labelOf(task), `/open ${task.id}`]);
  return pick(title, options);
}

const chats = async (call: SlashCall): Promise<TaskSummary[]> =>
  (await call.invoke("list", { folder: call.place.cwd }))
    .filter(({ kind }) => kind === "chat")
    .sort((a, b) => b.updatedAt.localeCompare(a.updatedAt));

function opened(call: SlashCall, task: TaskSummary): string {
  enter(call, task);
  return `Task ${task.id} is ${stateInWords(task.state)}: ${task.title}`;
}

async function openChat(call: SlashCall, isWanted: (chat: TaskSummary) => boolean, otherwise: string): Promise<string> {
  const chat = (await chats(call)).find(isWanted);
  if (!chat) throw new Refusal(otherwise);
  return opened(call, chat);
}

async function stop(call: SlashCall): Promise<Reply | string> {
  const { id, wasRunning } = await call.invoke("stop", { task: taskOf(call) });
  // The action has warned of the same.
  return wasRunning ? "Stopped. The files are kept." : { text: `Task ${id} was not running.`, news: "" };
}

export const TASK_COMMANDS: SlashCommand[] = [
  command("new TEXT", "Start a task in its own worktree", (call) =>
    startTask(call, { chat: undefined, inPlace: false }),
  ),
  picker("list", "Open tasks", async (call) => offer("Open tasks", await call.invoke("list", {}), "No open tasks.")),
  command(
    "open ID",
    "Make a task the current one",
    async (call) => {
      const task = numberArgument(call.text);
      if (!("--run" in call.flags)) return opened(call, await call.invoke("open", { task }));
      const run = await call.invoke("open-run", { task: call.text ? task : taskOf(call), run: undefined });
      return renderRun(run, unpainted);
    },
    { leadingWord: true },
  ),
  picker("pending", "Open requests", async (call) => {
    const waiting = await call.invoke("list", { state: "needs_you" });
    const asking = waiting.map((task) => ({ ...task, title: task.requests.map(({ summary }) => summary).join("; ") }));
    return offer("Waiting for you", asking, "Nothing waits for you.");
  }),
  command("status", "The current task in one line", async (call) =>
    opened(call, await call.invoke("open", { task: taskOf(call) })),
  ),
  command("details", "The current task in full", (call) => call.show("open", { task: taskOf(call) })),
  command("approve", "Say yes to the open request", approve, { flagsOf: "allow" }),
  command("reject [REASON]", "Say no to it", reject),
  command("allow [TOOL]", "Always allow a tool here; alone, /approve", ruling("allow", approve)),
  command("deny [TOOL]", "Always deny a tool here; alone, /reject", ruling("deny", reject), { flagsOf: "reject" }),
  command("answer TEXT", "Answer the agent's question", (call) =>
    call.invoke("answer", { ...target(call), answer: target(call).rest }).then(() => "Answered."),
  ),
  command("abort", "Stop the work, keeping the files", stop),
  command("stop", "The same as /abort", stop),
  command("rewind RUN", "Put the files back as a run left them", async (call) => {
    await call.invoke("rewind", { task: taskOf(call), run: call.text ? Number(call.text) : undefined });
    return "The files are put back.";
  }),
  command("accept", "Land the change, or take a handoff", (call) =>
    "--ready" in call.flags
      ? call.show("accept-many", { detach: true })
      : call.show("accept", { task: taskOf(call), message: call.text || undefined }),
  ),
  command("message TEXT", "Set the commit message that accept will use", (call) =>
    call.invoke("message", { task: taskOf(call), message: call.text }).then(() => "Saved."),
  ),
  command("diff", "Show the change", diff),
  command(
    "spec [VERB]",
    "draft, clarify, show, status, diff, edit, approve or clear",
    (call) => spec(call, ...firstWord(call.text)),
    { leadingWord: true },
  ),
  command("plan TEXT|status|approve", "Draft a spec read-only, show it, or approve it", (call) => {
    const verb = { "": "show", status: "show", approve: "approve" }[call.text.toLowerCase()];
    return typeof verb === "string" ? spec(call, verb, "") : spec(call, "draft", call.text);
  }),
  picker("plans", "This repository's specs", async (call) => {
    const tasks = (await call.invoke("list", { all: true, folder: call.place.cwd })).filter((task) => task.spec);
    const specs = tasks.map((task) => ({ ...task, title: `(${task.spec?.status}) ${task.title}` }));
    return offer("Specs", specs, "No task here has a spec.");
  }),
  command(
    "review AGENT",
    "Have an agent review the change",
    async (call) => {
      const task = await call.invoke("review", { task: call.place.task, agent: call.text || undefined });
      enter(call, task);
      return "The review has started.";
    },
    { leadingWord: true },
  ),
  command(
    "race A,B [TEXT]",
    "Have several agents do one task, or the current task's spec",
    async (call) => {
      const [agents, request] = "--agents" in call.flags ? ["", call.text] : firstWord(call.text);
      const { mode, effort } = call.place.choices;
      const work = request ? { request, mode, effort } : { task: "--task" in call.flags ? undefined : taskOf(call) };
      return started(call, await call.invoke("race", { agents: agents.split(","), ...work }));
    },
    { leadingWord: true },
  ),
  command("debate [A,B] TEXT", "Have two agents debate", debate),
  command("audit", "The task's receipt", (call) => call.show("audit", { task: call.place.task, limit: 40 })),
  command("save [NAME]", "Name this chat. Every turn is saved anyway", async (call) => {
    const { title } = await (call.text
      ? call.invoke("rename", { task: taskOf(call), title: call.text })
      : call.invoke("open", { task: taskOf(call) }));
    return `Saved as "${title}".`;
  }),
  command("load NAME", "Open a chat", (call) =>
    openChat(
      call,
      ({ id, title }) => [`${id}`, title.toLowerCase()].includes(call.text.toLowerCase()),
      `No chat is named "${call.text}". See /sessions.`,
    ),
  ),
  picker("sessions", "This repository's chats", async (call) => offer("Chats", await chats(call), "No chat here yet.")),
  command("resume", "Open the latest chat", (call) =>
    openChat(call, ({ id }) => id !== call.place.task, "There is no other chat here."),
  ),
  command("clear", "Start a new conversation", async ({ place }) => {
    [place.task, place.commandsRun] = [undefined, undefined];
    return "Your next message starts a new conversation.";
  }),
  command("compact [FOCUS]", "Replace the conversation by a summary, to free the context window", async (call) => {
    await call.invoke("compact", { task: taskOf(call), focus: call.text || undefined });
    return { text: "The agent is summing up the conversation.", news: "" };
  }),
];
