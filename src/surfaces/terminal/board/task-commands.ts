import { Refusal } from "../../../core/errors.js";
import { plural } from "../../../core/format.js";
import { landedCommit } from "../../../core/lifecycle.js";
import { isBusy } from "../../../core/task.js";
import type { TaskSummary, TaskView } from "../../../core/view.js";
import { findTaskView } from "../../../engine/actions/live.js";
import { renderEnding, renderReverted } from "../../../features/accept/text.js";
import { describePullRequest } from "../../../features/pull-requests/state.js";
import { invoke } from "../../../features/registry.js";
import type { NextAction } from "../../../presenters/next-actions.js";
import { plain } from "../../../text/format.js";
import { offerAccept } from "./accept.js";
import { AgentChoices, AgentPicker } from "./agent-picker.js";
import { Notice, Prompt } from "./dialogs.js";
import type { Interaction } from "./interaction.js";
import type { Selection } from "./selection.js";

/** These change a branch or end a task, so they are confirmed first. */
const CONFIRMED: NextAction["action"][] = ["accept", "accept-many", "close", "pr", "pr-merge"];

const OUTCOMES: Partial<Record<NextAction["action"], string>> = {
  allow: "allowed",
  reject: "refused",
  answer: "answered",
  rerun: "it runs again",
  stop: "stopped",
  pr: "pushed",
  "pr-sync": "its pull request has been read",
  "pr-ready": "its pull request is ready for review",
  "pr-merge": "its pull request is being merged",
};

/** Whether its key does it, with nothing opened first. */
export const actsAtOnce = ({ action, asks }: NextAction): boolean => !asks && !CONFIRMED.includes(action);

interface Undo {
  task: TaskView;
  action: "revert" | "reopen";
  effect: string;
}

/** What would take back the task's latest accept, or its closing. */
function findUndo(task: TaskView | undefined): Undo | undefined {
  if (!task) return undefined;
  const revert = (branch: string | null, commit: string, outcome: string): Undo => ({
    task,
    action: "revert",
    effect: `A new commit on ${branch} takes back ${commit.slice(0, 10)}, and ${outcome}.`,
  });
  const [commit, part] = [landedCommit(task), task.lastPart];
  if (commit) return revert(task.target, commit, "the task opens again");
  if (task.ending) return { task, action: "reopen", effect: "It opens again, with its files." };
  return part && revert(part.branch, part.commit, `the task gets ${plural(part.files.length, "file")} back`);
}

/** What the keys do to a task. */
export class TaskCommands {
  readonly agents: AgentChoices;
  readonly #leftOut = new Map<number, Set<string>>();
  /** The tasks that were accepted or closed here, oldest first. */
  #undoable: number[] = [];

  constructor(
    readonly ui: Interaction,
    readonly select: (id: number) => void,
  ) {
    this.agents = new AgentChoices(ui);
  }

  get canUndo(): boolean {
    return this.#undoable.length > 0;
  }

  /** The paths that the task's next accept leaves out. */
  leftOut(task: number): Set<string> {
    const paths = this.#leftOut.get(task) ?? new Set();
    this.#leftOut.set(task, paths);
    return paths;
  }

  perform(next: NextAction, selection: Selection): void {
    const { task } = selection;
    const act = (): void => void this.ui.attempt(`Task ${task.id}: ${next.label}…`, () => this.#invoke(next));
    if (next.asks) this.#ask(next, next.asks, task);
    else if (actsAtOnce(next)) act();
    else if (next.action === "accept") this.accept(selection);
    else if (next.action === "close") this.close(task);
    else {
      const subtasks = task.subtasks.filter(({ id }) => next.input.tasks?.includes(id));
      const partial = subtasks.find(({ id }) => this.leftOut(id).size > 0);
      if (partial) {
        this.ui.tell(`You have left files out of task ${partial.id}. Accept it by itself first.`);
        return;
      }
      const details = [...describePullRequest(task), ...subtasks.map(({ id, title }) => `${id} ${title}`)];
      this.#confirm(next.label, task, details.join("\n"), act);
    }
  }

  accept({ task: { id, state, requests }, review }: Selection): void {
    if (state !== "ready" && state !== "failed") {
      const why = isBusy(state) ? "is still at work" : requests.length > 0 ? "waits for your answer" : "is not ready";
      this.ui.open(new Notice(this.ui, `Accept task ${id}`).fill(`It ${why}, so there is nothing to accept.`));
      return;
    }
    const onAccepted = (): void => void this.#undoable.push(id);
    offerAccept(this.ui, { task: id, leftOut: this.leftOut(id), seenTree: review.seenTree, onAccepted });
  }

  close(task: TaskSummary): void {
    const { id, inPlace, state, subtasks } = task;
    const effects = [
      isBusy(state) && "Its agent is stopped.",
      inPlace ? "The files stay as they are." : "Nothing lands, and its work is kept.",
      subtasks.length > 0 && "Its open subtasks are closed too.",
    ];
    const close = async (): Promise<string> => {
      await invoke("close", { task: id }, this.ui.context);
      this.#undoable.push(id);
      return `Task ${id} is closed. Press u to reopen it.`;
    };
    const run = (): unknown => this.ui.attempt(`Closing task ${id}…`, close);
    this.#confirm("Close", task, effects.filter(Boolean).join(" "), run);
  }

  /** Takes back the last accept or close done here. The selected task comes first if it has ended, and else last. */
  undo(selected: TaskSummary | undefined): void {
    const { ui } = this;
    const undoOf = (id: number): Undo | undefined => findUndo(findTaskView(ui.context, id));
    this.#undoable = this.#undoable.filter(undoOf);
    const id = selected?.state === "done" ? selected.id : (this.#undoable.at(-1) ?? selected?.id);
    const undo = id === undefined ? undefined : undoOf(id);
    if (!undo) {
      ui.tell("There is nothing to undo. To bring back an older task, find it with / and press u.");
      return;
    }
    const { task, action, effect } = undo;
    const bringBack = async (): Promise<string> => {
      if (undoOf(task.id)?.effect !== effect) throw new Refusal(`Task ${task.id} has changed, so nothing was done.`);
      const result = await invoke(action, { task: task.id }, ui.context);
      const index = this.#undoable.lastIndexOf(task.id);
      if (index !== -1) this.#undoable.splice(index, 1);
      this.select(task.id);
      return "revertedBy" in result ? renderReverted(result) : `Task ${task.id} is open again.`;
    };
    const run = (): unknown => ui.attempt(`Bringing task ${task.id} back…`, bringBack, { holdsKeys: true });
    this.#confirm(action === "revert" ? "Revert" : "Reopen", task, effect, run);
  }

  start(): void {
    const { context } = this.ui;
    const submit = async (request: string): Promise<undefined> => {
      const { id, warnings } = await invoke("new", { request }, context);
      this.select(id);
      for (const warning of warnings) context.warn(warning);
    };
    const expand = async (text: string): Promise<string> => (await invoke("expand", { text }, context)).brief;
    this.ui.open(new Prompt(this.ui, { title: "New task", submit, expand }));
  }

  note({ id: task }: TaskSummary): void {
    const submit = (note: string): Promise<string> =>
      invoke("note", { task, note }, this.ui.context).then(() => "Noted.");
    this.ui.open(new Prompt(this.ui, { title: `Note for task ${task}`, submit }));
  }

  pickAgent({ id: task }: TaskSummary): void {
    const { ui } = this;
    const choose = async (agent: string): Promise<string> => {
      await invoke("choose", { task, agent }, ui.context);
      return `The next run of task ${task} uses ${agent}.`;
    };
    const onPick = (agent: string): void => void ui.attempt("", () => choose(agent), { holdsKeys: true });
    ui.open(new AgentPicker(ui, `The next agent of task ${task}`, this.agents, onPick));
    void this.agents.refresh();
  }

  #ask(next: NextAction, { field, prompt }: NonNullable<NextAction["asks"]>, task: TaskSummary): void {
    const [request] = task.requests;
    const comments = next.action === "rerun" ? task.comments.pending : 0;
    const sending = comments > 0 ? ` Enter alone sends ${plural(comments, "comment")}.` : "";
    const dialog = new Prompt(this.ui, {
      title: `Task ${task.id}: ${prompt}${sending}`,
      draftKey: `Task ${task.id}: ${prompt}`,
      options: request?.kind === "decision" ? request.options : [],
      mayBeEmpty: comments > 0,
      submit: (text) => this.#invoke(next, { [field]: text || undefined }),
    });
    this.ui.open(dialog);
  }

  #confirm(label: string, { id, title }: TaskSummary, effect: string, run: () => unknown): void {
    const text = `${this.ui.paint("bold", plain(title))}\n${plain(effect)}`;
    this.ui.open(new Notice(this.ui, `Task ${id}: ${label}?`).fill(text, [{ key: "y", label, run }]));
  }

  async #invoke({ action, input }: NextAction, more = {}): Promise<string> {
    const result = await invoke(action, { ...input, ...more } as never, this.ui.context);
    if (!Array.isArray(result))
      return `Task ${input.task}: ${renderEnding(result) || `${OUTCOMES[action] ?? "done"}.`}`;
    return result.map(({ task, reason }) => reason ?? `Task ${task.id} is in the landing queue.`).join("\n");
  }
}
