import { basename } from "node:path";
import type { ActionContext } from "../../engine/actions/action.js";
import { findTaskView } from "../../engine/actions/live.js";
import type { ChatState } from "../../features/chat/storage.js";
import { invoke } from "../../features/registry.js";
import { namedRepositories } from "../../features/repos/registry.js";
import { progressOf } from "../../presenters/progress.js";
import { isInside } from "../../system/paths.js";
import { SLASH_COMMANDS } from "../slash/interpreter.js";
import { stateInWords } from "../text/task.js";
import type { Outgoing } from "./delivery.js";
import type { BotMemory } from "./memory.js";
import { bold, join } from "./rich-text.js";

// The commands that read differently here. A terminal has its status line and its list of commands always in view.

const REPOSITORY_BUTTONS = 8;

/** Telegram's menu beside the text field, and what /start lists. */
export const MENU = {
  repos: "Pick a repository",
  new: "Start another task",
  list: "Open tasks",
  pending: "What waits for you",
  status: "The repository, mode and current task",
  diff: "Show the task's change",
  accept: "Land it",
  stop: "Stop its work",
  help: "All commands",
};

function repositoryOf({ app }: ActionContext, folder: string): string | undefined {
  if (folder === app.home.root) return undefined;
  const holders = namedRepositories(app).filter(({ path }) => isInside(folder, path));
  return holders.sort((a, b) => b.path.length - a.path.length)[0]?.name ?? basename(folder);
}

function start(context: ActionContext, place: ChatState, memory: BotMemory): Outgoing {
  const [current, all] = [repositoryOf(context, place.cwd), namedRepositories(context.app)];
  const commands = Object.entries(MENU).map(([name, summary]) => `/${name} · ${summary}`);
  const pick = all.length > 0 ? "First, pick a repository." : "First, on the computer, run: baton repo add PATH";
  const parts = [
    "Write what you want done, and an agent starts on it. Reply to a task's message to steer or answer it.",
    commands.join("\n"),
    current ? `The repository is ${current}.` : pick,
  ];
  const buttons = current
    ? undefined
    : all.slice(0, REPOSITORY_BUTTONS).map(({ name }) => [memory.button(name, { line: `/repo ${name}` })]);
  return { heading: "Baton", body: join(parts, "\n\n"), buttons };
}

function help(): Outgoing {
  // Telegram makes a command a link only as far as its first dash.
  const tappable = (usage: string): string => usage.replace(/^\S+/, (name) => name.replaceAll("-", "_"));
  return { body: SLASH_COMMANDS.map(({ usage, summary }) => `/${tappable(usage)} · ${summary}`).join("\n") };
}

async function status(context: ActionContext, place: ChatState): Promise<Outgoing> {
  const task = place.task === undefined ? undefined : findTaskView(context, place.task);
  const repository = repositoryOf(context, task?.repo ?? place.cwd);
  if (!repository) return { body: "No repository is picked. See /repos." };
  // After a finished task, the next message starts a new one.
  const open = task?.state === "done" ? undefined : task;
  const here = { ...context, cwd: place.cwd };
  const mode = open?.mode ?? place.choices.mode ?? (await invoke("usual-mode", {}, here)).mode;
  const facts = { Repository: repository, Mode: mode, Agent: open?.agent ?? place.choices.agent };
  const lines = Object.entries(facts).map(([label, value]) => value && join([bold(`${label}: `), value]));
  const standing = task
    ? [
        `Task ${task.id} is ${stateInWords(task.state)}: ${task.title}`,
        ...task.requests.map((it) => it.summary),
        ...progressOf(task),
      ]
    : ["There is no current task. Write what you want done, or pick one with /list."];
  return { body: join([join(lines, "\n"), standing.join("\n")], "\n\n"), task: task?.id };
}

type OwnCommand = (context: ActionContext, place: ChatState, memory: BotMemory) => Outgoing | Promise<Outgoing>;

export const OWN_COMMANDS = new Map<string | undefined, OwnCommand>(Object.entries({ start, help, status }));
