import { plural } from "../../../core/format.js";
import { invoke } from "../../../features/registry.js";
import { actionsFor, type NextAction } from "../../../presenters/next-actions.js";
import { columns, type Paint } from "../../../text/format.js";
import { Pause } from "../pause.js";
import { Notice, Prompt } from "./dialogs.js";
import type { Focus, Hint } from "./drawing.js";
import { type Interaction, MOVES, SCROLLS } from "./interaction.js";
import {
  openEditor,
  openPreview,
  openShell,
  stopPreview,
  toggleComment,
  toggleLeftOut,
  toggleSince,
  toggleViewed,
  writeComment,
} from "./review-commands.js";
import type { Selection } from "./selection.js";
import { actsAtOnce, type TaskCommands } from "./task-commands.js";
import type { TaskList } from "./task-list.js";

type Bindings = Record<string, () => unknown>;

const HELP = [
  ["Move", "j k  g G", "Down and up; first and last. Arrows too"],
  ["", "l h  d", "Into the files, then the diff, and back; the diff"],
  ["", "J K  z", "Scroll the right pane; give it the whole screen"],
  ["", "Tab  /", "Filter, or show idle chats; search. Esc clears"],
  ["Task", "Enter  x", "What the footer says"],
  ["", "a  X  u", "Accept; close; undo either"],
  ["", "t", "Its activity, or its result"],
  ["", "c  p", "Add a note; choose the next run's agent"],
  ["", "n", "New task"],
  ["Review", "] [  . ,", "Next and previous file; next and previous change"],
  ["", "c", "Comment on the line or file. x sends the comments"],
  ["", "Space", "Leave the file out of accept; dismiss a comment"],
  ["", "v", "Mark the file as viewed"],
  ["", "s", "Only what changed since your last review"],
  ["Try", "!  e", "A shell in the task's folder; your editor"],
  ["", "o  O", "Open the preview; stop it"],
  ["Leave", "q", "Runs go on"],
];

function helpText(paint: Paint): string {
  return columns(
    HELP.map(([group = "", keys = "", meaning = ""]) => [paint("dim", group), paint("bold", keys), meaning]),
  );
}

/** Which pane has the focus, what each key does there, and what the footer says of that. */
export class Controls {
  focus: Focus = "tasks";
  isZoomed = false;
  /** Starts when the selected task's actions change by themselves. */
  readonly pause: Pause;

  constructor(
    readonly ui: Interaction,
    readonly list: TaskList,
    readonly commands: TaskCommands,
  ) {
    this.pause = new Pause(ui.changed);
  }

  press(name: string, selection: Selection | undefined): void {
    const [steps, lines] = [MOVES.get(name), SCROLLS.get(name)];
    const inReview = this.focus !== "tasks";
    if (steps) this.#move(steps, selection);
    else if (lines) (inReview ? selection?.diff : selection)?.scroll(lines);
    else {
      const bindings = {
        ...this.#boardKeys(selection),
        ...(selection && this.#taskKeys(selection)),
        ...(selection && inReview && this.#reviewKeys(selection)),
      };
      if (Object.hasOwn(bindings, name)) bindings[name]?.();
    }
  }

  hints(selection: Selection | undefined): Hint[] {
    const undo: Hint | false = this.commands.canUndo && ["u", "undo"];
    const all: (Hint | false)[] = selection
      ? this.#taskHints(selection, undo)
      : [["n", "new task"], undo, ["/", "search"], ["q", "quit"]];
    return [...all.filter((it) => it !== false), ["?", "keys"]];
  }

  #taskHints(selection: Selection, undo: Hint | false): (Hint | false)[] {
    const { task, diff } = selection;
    const [primary, other] = actionsFor(task);
    const offer = (key: string, next: NextAction | undefined): Hint | false => {
      if (next?.action === "allow" && !selection.hasShownRequest) return [key, "Read on"];
      if (!next || (actsAtOnce(next) && !this.pause.isOver)) return false;
      const { pending } = task.comments;
      return [key, next.action === "rerun" && next.asks && pending ? `Send ${plural(pending, "comment")}` : next.label];
    };
    if (this.focus === "tasks") {
      const text: Hint = ["t", selection.showsActivity ? "overview" : "activity"];
      const files: Hint[] = [["l", "files"], text, ["!", "shell"], ["n", "new"], ["e", "editor"], ["o", "preview"]];
      return [offer("Enter", primary), offer("x", other), undo, ...files, ["q", "quit"]];
    }
    const item = this.focus === "diff" ? diff.item : undefined;
    const onComment = item?.kind === "comment" && (item.comment.status === "pending" ? "dismiss" : "send");
    return [
      primary?.action === "accept" && ["a", "Accept"],
      offer("x", other),
      this.focus === "files" ? ["l", "diff"] : ["c", "comment"],
      ["Space", onComment || "leave out"],
      Boolean(selection.review.change?.progress.since) && ["s", selection.review.change?.since ? "all" : "since"],
      ["h", "back"],
      ["v", "viewed"],
      ["]", "next file"],
      ["e", "editor"],
    ];
  }

  #move(steps: number, selection: Selection | undefined): void {
    if (this.focus === "diff") selection?.diff.move(steps);
    else if (this.focus === "files") selection?.review.move(steps);
    else if (this.isZoomed) selection?.scroll(steps);
    else this.list.move(steps);
  }

  #goTo(focus: Focus): void {
    this.focus = focus;
    this.isZoomed = false;
  }

  #boardKeys(selection: Selection | undefined): Bindings {
    const { ui, list, commands } = this;
    const search = async (text: string): Promise<string | undefined> => {
      this.#goTo("tasks");
      if (!text) return void list.reset();
      list.search(text, await invoke("search", { text }, ui.context));
      return "Esc clears the search.";
    };
    const filter = (step: 1 | -1) => (): void => {
      this.#goTo("tasks");
      list.nextFilter(step);
    };
    return {
      tab: filter(1),
      "shift+tab": filter(-1),
      "/": () => ui.open(new Prompt(ui, { title: "Search", submit: search, mayBeEmpty: true })),
      escape: () => (this.isZoomed ? this.#goTo("tasks") : list.reset()),
      n: () => commands.start(),
      u: () => commands.undo(selection?.task),
      "?": () => ui.open(new Notice(ui, "Keys").fill(helpText(ui.paint))),
    };
  }

  #taskKeys(selection: Selection): Bindings {
    const { ui, commands } = this;
    const { task } = selection;
    const [primary, other] = actionsFor(task);
    const toFiles = (): void => this.#goTo("files");
    return {
      enter: () => (primary ? this.#perform(primary, selection) : toFiles()),
      x: () => other && this.#perform(other, selection),
      l: toFiles,
      right: toFiles,
      d: () => this.#goTo(this.focus === "diff" ? "tasks" : "diff"),
      t: () => {
        if (this.focus === "tasks" || !selection.showsActivity) selection.toggleActivity();
        this.focus = "tasks";
      },
      z: () => {
        this.isZoomed = !this.isZoomed;
      },
      a: () => commands.accept(selection),
      X: () => commands.close(task),
      c: () => commands.note(task),
      p: () => commands.pickAgent(task),
      "!": () => openShell(ui, selection),
      e: () => openEditor(ui, selection),
      o: () => openPreview(ui, task.id),
      O: () => stopPreview(ui, task.id),
    };
  }

  #reviewKeys(selection: Selection): Bindings {
    const { ui } = this;
    const { task, review, diff } = selection;
    const item = this.focus === "diff" ? diff.item : undefined;
    const toDiff = (): void => this.#goTo("diff");
    const back = (): void => this.#goTo(this.focus === "diff" ? "files" : "tasks");
    const comment = (): void => (review.file ? writeComment(ui, selection, item) : this.commands.note(task));
    const toChange = (direction: 1 | -1) => (): void => {
      if (!diff.moveToChange(direction)) review.move(direction);
    };
    return {
      l: toDiff,
      right: toDiff,
      h: back,
      left: back,
      escape: back,
      enter: this.focus === "diff" ? comment : toDiff,
      c: comment,
      "]": () => review.move(1),
      "[": () => review.move(-1),
      ".": toChange(1),
      ",": toChange(-1),
      " ": () =>
        item?.kind === "comment"
          ? toggleComment(ui, selection, item.comment)
          : toggleLeftOut(ui, selection, this.commands.leftOut(task.id)),
      v: () => toggleViewed(ui, selection),
      s: () => toggleSince(ui, selection),
      e: () => openEditor(ui, selection, review.file?.path),
    };
  }

  #perform(next: NextAction, selection: Selection): void {
    if (next.action === "allow" && !selection.hasShownRequest) {
      // A request is allowed only once all of it has been shown.
      selection.readOn();
      this.pause.start();
    } else if (actsAtOnce(next) && !this.pause.isOver) {
      this.ui.tell("That task has just changed, so nothing was done. Look, then press again.");
      // Otherwise a key that is held down would get through.
      this.pause.start();
    } else this.commands.perform(next, selection);
  }
}
