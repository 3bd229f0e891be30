import type { Alert, TaskSummary } from "../core/view.js";

// Messages suggest commands, and are stored that way. This says the same in the terms of the web app. It goes by the
// command, and only ever changes what is shown.

/** By a command without its task's number and its message: what does the same on that task's page. */
const TASK_BUTTONS: Record<string, string> = {
  accept: "press Accept",
  "accept --edit": "edit the commit message",
  "accept --force": "press Commit anyway",
  "accept --no-verify": "press Commit without hooks",
  "accept --run N": "press Accept this one, in Race",
  allow: "press Allow once",
  answer: "press Answer and continue",
  chat: "send it a message",
  close: "press Close",
  comments: "open Changes",
  diff: "open Changes",
  "diff --run N": "choose that run in Changes",
  "diff --stat": "open Changes",
  open: "open Activity",
  "pr ready": "press Mark as ready",
  reject: "press Refuse",
  reopen: "press Reopen",
  rerun: "send it a message",
  revert: "press Revert",
  "rewind --undo": "press Undo the rewind, in Runs",
  "spec diff": "open Spec",
  "spec edit": "press Edit, in Spec",
  "spec status": "open Spec",
  stop: "press Stop",
  wait: "it shows as working",
};

/** The same for commands that name no task. */
const APP_BUTTONS: Record<string, string> = {
  list: "look in the inbox",
  "list --all": "look in the inbox, under All and Done",
  new: "press New task",
  "repo add PATH": "on the computer, press New task and choose Add another… under Repository",
};

/** Their other forms have no button, and can be typed in the message box. */
export const TYPED_COMMANDS = [
  ...["accept", "post", "pr", "rerun", "rewind", "spec"],
  ...["act", "capabilities", "digest", "memory", "policy", "providers", "schedule", "skills"],
];

/** By command: what it does that no page can. */
const TERMINAL_ONLY: Record<string, string> = {
  adopt: "list other programs' conversations",
  agents: "list agents' versions",
  audit: "verify the audit trail",
  backup: "take a backup",
  batch: "start a batch",
  devices: "manage devices",
  diff: "save a diff",
  doctor: "check the installation",
  gc: "delete kept files",
  handoff: "offer a handoff",
  import: "import tasks",
  init: "set up a project",
  node: "manage nodes",
  pair: "pair a phone",
  path: "set an editor",
  repo: "create or move a repository",
  restore: "restore a backup",
  serve: "manage the hub",
  servers: "sign in to a server",
  telegram: "set up Telegram",
  trust: "trust settings",
  ui: "manage the hub",
};

/** By a flag that a message suggests with no command: how it is given on the page. */
const FLAGS: Record<string, string> = {
  agent: "choose the next run's agent in Runs",
  attach: "press + to attach a file",
  budget: "type /rerun --budget USD",
  check: "fill in Check when you start a task",
  "in-place": "start the request with /new --in-place",
  "max-steps": "type /rerun --max-steps N",
  mode: "choose the mode above the task",
  model: "type /rerun --model NAME",
  onto: "type /accept --onto BRANCH",
  "refresh-env": "type /rerun --refresh-env",
  run: "press Accept this one, in Race",
};

/** What stands before a suggested command, and what stands before a button in its place. */
const LEAD_INS: Record<string, string> = { "run: ": "", "see: ": "", " with: ": ": ", " with ": ": " };

const LEAD_IN = /(\b(?:[Rr]un|[Ss]ee): | with:? |: |\(|, or |, then )/;
const ARGUMENT =
  / (?:--(?:budget|host|node|onto|run) [\w:/-]+(?:\.[\w:/-]+)*|--[a-z][a-z-]*|-- PATH…|[\w-]+\.read|add(?: PATH)?|allow|check|diff|draft|edit|import|list|merge|ready|status|sync)/;
const COMMAND = new RegExp(
  String.raw`${LEAD_IN.source}baton ([a-z]+)((?: \d+)*)((?:${ARGUMENT.source})*)((?: "[^"\n]*")*)(?=[.,)]|\s*$)`,
  "gm",
);
const MENTION = /(?<![\w./-])baton ([a-z]+)/g;
const LONE_FLAG = /\b(?:[Aa]dd|another|higher|or|raise|use|with) --([a-z-]+)/g;

/** The task whose page shows a message. With its state, the message is about that state. */
export type ShownTask = Pick<TaskSummary, "id"> & Partial<Pick<TaskSummary, "state">>;

const entryOf = (table: Record<string, string>, key: string): string | undefined =>
  Object.hasOwn(table, key) ? table[key] : undefined;

function typed(name: string, words: string): string | undefined {
  // A slash command takes no paths, and opens no editor.
  if (!TYPED_COMMANDS.includes(name) || words.includes(" -- ")) return undefined;
  const line = `type /${name}${words.replace(" --edit", " MESSAGE")}`;
  // A phone may not loosen the rules.
  return /^ (allow|import)/.test(words) ? `on the computer, ${line}` : line;
}

/** What to do in place of one command, if the page offers a way. */
function remedyFor(name: string, ids: string[], words: string, quoted: string, task?: ShownTask): string | undefined {
  // The accept form keeps the files that were chosen.
  const key = name + words.replace(" -- PATH…", "").replace(/\d+/, "N");
  if (ids.length === 0) return entryOf(APP_BUTTONS, key) ?? typed(name, words + quoted);
  const isHere = ids.length === 1 && Number(ids[0]) === task?.id;
  if (key === "rerun" && !quoted && isHere && task.state === "failed") return "press Retry";
  const remedy =
    key === "rerun" && /\w/.test(quoted)
      ? `send it${quoted}`
      : (entryOf(TASK_BUTTONS, key) ?? typed(name, words + quoted));
  if (!remedy || isHere) return remedy;
  const tasks = `${ids.length === 1 ? "task" : "each of tasks"} ${ids.join(", ")}`;
  return name === "open" ? `open ${tasks}` : `go to ${tasks} and ${remedy}`;
}

function namedIn(text: string, pattern: RegExp, table: Record<string, string>): string[] {
  return [...new Set([...text.matchAll(pattern)].flatMap(([, name = ""]) => entryOf(table, name) ?? []))];
}

/** A message with buttons in place of the commands that it suggests, and a last line for those that have none. */
export function withButtons(message: string, task?: ShownTask): string {
  const text = message.replace(
    COMMAND,
    (whole, leadIn: string, name: string, ids: string, words: string, quoted: string) => {
      const remedy = remedyFor(name, ids.split(" ").slice(1), words, quoted, task);
      if (!remedy) return whole;
      if (/^[A-Z]/.test(leadIn)) return remedy.charAt(0).toUpperCase() + remedy.slice(1);
      return (entryOf(LEAD_INS, leadIn) ?? leadIn) + remedy;
    },
  );
  const [ways, impossible] = [namedIn(message, LONE_FLAG, FLAGS), namedIn(text, MENTION, TERMINAL_ONLY)];
  const notes = [
    ways.length > 0 && `On this page, ${ways.join(", or ")}.`,
    impossible.length > 0 && `This page cannot ${impossible.join(" or ")}. That takes a terminal on the computer.`,
  ].filter(Boolean);
  return notes.length > 0 ? `${text}\n${notes.join(" ")}` : text;
}

/** Only a failure is in Baton's words. A request's alert holds the agent's own command. */
export function alertText({ body }: Alert, task: ShownTask): string {
  return task.state === "failed" ? withButtons(body, task) : body;
}
