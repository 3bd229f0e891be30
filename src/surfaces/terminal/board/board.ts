import type { ActionContext } from "../../../engine/actions/action.js";
import { LiveInbox, watchChanges } from "../../../engine/actions/live.js";
import { actionsKey } from "../../../presenters/next-actions.js";
import type { Paint } from "../../../text/format.js";
import { keyName, Screen, type View, wrap } from "../screen.js";
import { Controls } from "./controls.js";
import { arrange, box, type Content, hintLine, MIN_PANE_ROWS, type Size } from "./drawing.js";
import { Interaction } from "./interaction.js";
import { drawFiles } from "./review.js";
import { Selection } from "./selection.js";
import { TaskCommands } from "./task-commands.js";
import { TaskList } from "./task-list.js";

export class Board implements View {
  readonly #screen = new Screen(true);
  readonly #leaving = new AbortController();
  readonly #ui: Interaction;
  readonly #inbox: LiveInbox;
  readonly #list: TaskList;
  readonly #commands: TaskCommands;
  readonly #controls: Controls;
  #selection: Selection | undefined;
  /** Keys that wait for what an earlier key opened. */
  #typedAhead: string[] = [];
  #isQuitting = false;

  constructor(
    context: ActionContext,
    readonly paint: Paint,
  ) {
    const signal = AbortSignal.any([context.signal, this.#leaving.signal]);
    this.#ui = new Interaction({ ...context, signal }, this.#screen, paint, () => this.#update());
    this.#inbox = new LiveInbox(this.#ui.context);
    this.#list = new TaskList(paint);
    this.#commands = new TaskCommands(this.#ui, (id) => this.#select(id));
    this.#controls = new Controls(this.#ui, this.#list, this.#commands);
  }

  async run(): Promise<void> {
    await this.#screen.show(this, () => {
      setImmediate(() => void this.#commands.agents.loadNames());
      return watchChanges(this.#ui.context, () => this.#refresh());
    });
    this.#selection?.review.stop();
  }

  render(width: number, height: number): string[] {
    const { dialog } = this.#ui;
    const messages = this.#ui.messageLines(width).slice(0, Math.max(1, Math.floor(height / 4)));
    const free = Math.max(3, height - messages.length - 2);
    const opened = dialog?.render({ width, height: free }) ?? [];
    const rows = free - opened.length;
    const panes = dialog && rows < MIN_PANE_ROWS ? Array(rows).fill("") : this.#panes({ width, height: rows });
    const hints = dialog?.hints() ?? this.#controls.hints(this.#selection);
    return [this.#list.header(width), ...panes, ...opened, ...messages, hintLine(hints, width, this.paint)];
  }

  press(key: string): void {
    const isInterrupt = keyName(key) === "ctrl+c";
    if (isInterrupt) this.#typedAhead = [];
    // Nothing slow keeps the person from cancelling.
    const isCancelled = this.#typedAhead.length === 0 && this.#ui.cancelOn(key);
    if (isCancelled) this.#ui.clearMessages();
    else if (isInterrupt) this.#leaving.abort();
    else this.#typedAhead.push(key);
    this.#update();
  }

  #panes(size: Size): string[] {
    const { paint } = this;
    const { focus, isZoomed } = this.#controls;
    const selection = this.#selection;
    const framed = (hasFocus: boolean, draw: (room: Size) => Content) => (outer: Size) =>
      box(outer, hasFocus && !this.#ui.dialog, paint, draw);
    const leftOut = selection ? this.#commands.leftOut(selection.task.id) : new Set<string>();
    const files = { leftOut, hasFocus: focus !== "tasks" };
    return arrange(size, focus, isZoomed, {
      tasks: framed(focus === "tasks", (room) => this.#list.draw(room)),
      files: framed(focus === "files", (room) => drawFiles(selection?.review, files, room, paint)),
      main: framed(focus === "diff" || isZoomed, (room) => {
        if (!selection) return { title: "Baton", lines: wrap(` ${this.#list.whyEmpty}`, room.width - 1) };
        return focus === "tasks" ? selection.draw(room) : selection.diff.draw(room, focus === "diff");
      }),
    });
  }

  /** Takes in what has happened to the tasks. */
  #refresh(): void {
    const before = this.#list.selected;
    this.#inbox.refresh();
    this.#list.update(this.#inbox.tasks);
    const after = this.#list.selected;
    if (before?.id !== after?.id || actionsKey(before) !== actionsKey(after)) this.#controls.pause.start();
    this.#update();
  }

  #select(id: number): void {
    this.#inbox.refresh();
    this.#list.update(this.#inbox.tasks);
    this.#list.reset(id);
    this.#controls.pause.start();
  }

  /** Hands out the keys that can be, and has the screen drawn. */
  #update(): void {
    if (this.#ui.context.signal.aborted) return;
    this.#followSelection();
    while (this.#typedAhead.length > 0 && !this.#mustWait()) {
      this.#handle(this.#typedAhead.shift() as string);
      // What was typed for a shell or an editor is not for the board.
      if (this.#screen.isSuspended) this.#typedAhead = [];
      this.#followSelection();
    }
    if (this.#isQuitting && !this.#ui.isWorking) this.#leaving.abort();
    this.#screen.requestRender();
  }

  #mustWait(): boolean {
    const isReviewing = this.#controls.focus !== "tasks" && !this.#ui.dialog;
    return this.#ui.holdsKeys || (isReviewing && this.#selection?.review.isLoading === true);
  }

  #handle(key: string): void {
    const ui = this.#ui;
    ui.clearMessages();
    this.#isQuitting = !ui.dialog && keyName(key) === "q";
    if (this.#isQuitting) ui.tell(ui.isWorking ? "The board closes once this has ended. Ctrl+C stops it now." : "");
    else if (!ui.dialog) this.#controls.press(keyName(key), this.#selection);
    else if (!ui.cancelOn(key)) ui.dialog.press(key);
  }

  #followSelection(): void {
    const task = this.#list.selected;
    if (task?.id !== this.#selection?.task.id) {
      this.#selection?.review.stop();
      this.#selection = task && new Selection(this.#ui.context, task, this.paint, () => this.#update());
      this.#controls.focus = "tasks";
      this.#controls.isZoomed = false;
      // A request must be read, however the selection came to it.
      if (task?.requests.length) this.#controls.pause.start();
    }
    if (task) this.#selection?.follow(task, this.#controls.focus !== "tasks");
  }
}
