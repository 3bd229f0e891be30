import { decodeKittyPrintable, matchesKey, parseKey, SelectList } from "@earendil-works/pi-tui";
import { describeProtection } from "../../core/format.js";
import type { TaskSummary } from "../../core/view.js";
import type { ActionContext } from "../../engine/actions/action.js";
import { LiveInbox, watchChanges } from "../../engine/actions/live.js";
import { explainError } from "../../engine/errors.js";
import { renderEnding } from "../../features/accept/text.js";
import { invoke } from "../../features/registry.js";
import { groupInbox } from "../../presenters/inbox.js";
import { actionsFor, actionsKey, MISPRESS_MS, type NextAction } from "../../presenters/next-actions.js";
import { type Paint, plain } from "../../text/format.js";
import { loadPage, type Page, type Pane, pageOf } from "./board-detail.js";
import { FILTERS, type Filter, header, KEYS, listRows, passes } from "./board-view.js";
import { Composer, listTheme } from "./composer.js";
import { clip, Screen, type View, wrap } from "./screen.js";

const SIDE_BY_SIDE_COLUMNS = 70;

export class Board implements View {
  readonly #screen = new Screen(true);
  readonly #leaving = new AbortController();
  readonly #context: ActionContext;
  readonly #inbox: LiveInbox;
  #filter: Filter = "all";
  #search: { text: string; found: TaskSummary[] } | undefined;
  #listed: TaskSummary[] = [];
  #counts: number[] = [];
  #index = 0;
  #changedAt = 0;
  /** The files of each ready task as its diff last showed them. Accept names those. */
  readonly #shownTrees = new Map<number, string>();
  #pane: Pane | "keys" = "overview";
  #page: { key: string; content: Page } = { key: "", content: pageOf([]) };
  #scroll = 0;
  #message = "";
  #dialog: { title: string; box: Composer | SelectList; canExpand?: boolean } | undefined;

  constructor(
    context: ActionContext,
    readonly paint: Paint,
  ) {
    this.#context = {
      ...context,
      signal: AbortSignal.any([context.signal, this.#leaving.signal]),
      warn: (text) => this.#tell(text),
    };
    this.#inbox = new LiveInbox(this.#context);
  }

  run(): Promise<void> {
    return this.#screen.show(this, () => watchChanges(this.#context, () => this.#refresh()));
  }

  get #task(): TaskSummary | undefined {
    return this.#listed[this.#index];
  }

  render(width: number, height: number): string[] {
    const { paint } = this;
    const [first, second] = this.#task ? actionsFor(this.#task) : [];
    const keys = `${paint("bold", "Enter")} ${first?.label ?? (this.#task ? "Trace" : "-")}  ${paint("bold", "x")} ${second?.label ?? "-"}  ${paint("dim", "d diff  t trace  n new  ? keys  q quit")}`;
    const dialog = this.#dialog
      ? [clip(paint("bold", this.#dialog.title), width), ...this.#dialog.box.render(width)]
      : [];
    const bottom = [
      ...(this.#message ? wrap(paint("yellow", this.#message), width).slice(0, 6) : []),
      ...dialog,
      clip(` ${this.#dialog ? "Enter confirms  Esc cancels" : keys}`, width),
    ];
    const rows = Math.max(2, height - bottom.length - 2);
    const rule = paint("dim", "─".repeat(width));
    const top = [clip(header(this.#counts, this.#filter, this.#search?.text ?? "", paint), width), rule];
    if (width < SIDE_BY_SIDE_COLUMNS) {
      const listRows = Math.floor(rows / 6) * 2 || 2;
      return [...top, ...this.#list(width, listRows), rule, ...this.#detail(width, rows - listRows - 1), ...bottom];
    }
    const left = Math.min(48, Math.floor(width * 0.38));
    const detail = this.#detail(width - left - 3, rows);
    return [
      ...top,
      ...this.#list(left, rows).map((line, row) => `${line} ${paint("dim", "│")} ${detail[row]}`),
      ...bottom,
    ];
  }

  press(key: string): void {
    const dialog = this.#dialog;
    if (!dialog)
      this.#command(decodeKittyPrintable(key) ?? (key.length === 1 && key >= " " ? key : (parseKey(key) ?? "")));
    else if (
      matchesKey(key, "ctrl+c") ||
      (matchesKey(key, "escape") && !(dialog.box instanceof Composer && dialog.box.isCompleting))
    )
      this.#dialog = undefined;
    else if (!(dialog.box instanceof Composer)) dialog.box.handleInput(key);
    else if (dialog.canExpand && matchesKey(key, "alt+enter")) this.#expand(dialog.box);
    else dialog.box.press(key);
  }

  #list(width: number, rows: number): string[] {
    const shown = Math.max(1, Math.floor(rows / 2));
    const start = Math.floor(this.#index / shown) * shown;
    const lines = this.#listed
      .slice(start, start + shown)
      .flatMap((task) => listRows(task, task === this.#task, width, this.paint));
    return Array.from({ length: rows }, (_, row) => lines[row] ?? " ".repeat(width));
  }

  #detail(width: number, rows: number): string[] {
    const [task, pane] = [this.#task, this.#pane];
    const key = `${task?.id} ${pane} ${width} ${task?.updatedAt}`;
    if (key !== this.#page.key) {
      const empty =
        this.#inbox.tasks.length > 0 || this.#search ? "No task matches." : "No open tasks. Press n to start one.";
      const content =
        pane === "keys"
          ? pageOf(KEYS.flatMap((line) => wrap(line, width)))
          : task
            ? loadPage(this.#context, task, pane, width, this.paint)
            : pageOf([empty]);
      const page = { key, content: content instanceof Promise ? pageOf(["…"]) : content };
      this.#page = page;
      if (content instanceof Promise) {
        void content.then((loaded) => {
          page.content = loaded;
          if (task && loaded.tree && this.#page === page) this.#shownTrees.set(task.id, loaded.tree);
          this.#screen.requestRender();
        });
      }
    }
    const { content } = this.#page;
    const last = Math.max(0, content.length - rows);
    // A trace is read from its end.
    this.#scroll =
      pane === "trace" ? Math.min(0, Math.max(-last, this.#scroll)) : Math.max(0, Math.min(last, this.#scroll));
    const start = this.#scroll + (pane === "trace" ? last : 0);
    return Array.from({ length: Math.max(0, rows) }, (_, row) => clip(content.line(start + row), width));
  }

  #refresh(): void {
    const [before, tasks] = [actionsKey(this.#task), this.#inbox.tasks];
    if (!this.#inbox.refresh() && this.#counts.length > 0) return;
    if (this.#pane === "trace") this.#page.key = "";
    for (const { id, state } of this.#inbox.tasks) if (state !== "ready") this.#shownTrees.delete(id);
    if (tasks !== this.#inbox.tasks || this.#counts.length === 0) this.#relist();
    if (actionsKey(this.#task) !== before) this.#changedAt = performance.now();
    this.#screen.requestRender();
  }

  /** The selection stays with its task, wherever that moves. */
  #relist(id = this.#task?.id): void {
    const { tasks } = this.#inbox;
    const source =
      this.#search?.found.map(
        (found) => tasks.find((it) => it.id === found.id) ?? { ...found, state: "done" as const, requests: [] },
      ) ?? tasks;
    this.#counts = FILTERS.map((filter) => source.filter((task) => passes(task, filter)).length);
    this.#listed = groupInbox(source.filter((task) => passes(task, this.#filter))).flatMap((it) => it.tasks);
    const index = this.#listed.findIndex((task) => task.id === id);
    this.#select(index === -1 ? this.#index : index, index === -1);
  }

  #select(index: number, isAnother = true): void {
    this.#index = Math.max(0, Math.min(this.#listed.length - 1, index));
    if (isAnother) this.#scroll = 0;
  }

  #toggle(pane: Pane | "keys"): void {
    [this.#pane, this.#scroll] = [this.#pane === pane ? "overview" : pane, 0];
  }

  #command(key: string): void {
    const task = this.#task;
    const move = (index: number) => () => this.#select(index);
    const scroll = (lines: number) => () => {
      this.#scroll += lines;
    };
    const leave = (): void => this.#leaving.abort();
    const commands: Record<string, () => unknown> = {
      ...{ j: move(this.#index + 1), down: move(this.#index + 1), k: move(this.#index - 1), up: move(this.#index - 1) },
      ...{
        g: move(0),
        G: move(this.#listed.length),
        J: scroll(3),
        K: scroll(-3),
        pageDown: scroll(20),
        pageUp: scroll(-20),
      },
      ...{
        d: () => this.#toggle("diff"),
        t: () => this.#toggle("trace"),
        "?": () => this.#toggle("keys"),
        q: leave,
        "ctrl+c": leave,
      },
      tab: () => {
        this.#filter = FILTERS[(FILTERS.indexOf(this.#filter) + 1) % FILTERS.length] as Filter;
        this.#relist();
      },
      escape: () => {
        [this.#search, this.#pane] = [undefined, "overview"];
        this.#relist();
      },
      "/": () => this.#prompt("Search", (text) => this.#find(text)),
      n: () =>
        this.#prompt(
          "New task. Shift+Enter: new line. Alt+Enter: expand into a brief",
          (request) => this.#start(request),
          true,
        ),
      enter: () => task && this.#make(actionsFor({ ...task, tree: this.#shownTrees.get(task.id) ?? task.tree })[0]),
      x: () => task && this.#make(actionsFor(task)[1]),
      c: () =>
        task &&
        this.#prompt(`Note for task ${task.id}`, (note) =>
          invoke("note", { task: task.id, note }, this.#context).then(() => "Noted."),
        ),
      p: () => task && this.#attempt("Looking for agents…", () => this.#pickAgent(task)),
    };
    this.#message = "";
    if (Object.hasOwn(commands, key)) commands[key]?.();
  }

  #make(next: NextAction | undefined): void {
    if (!next) this.#toggle("trace");
    else if (performance.now() - this.#changedAt < MISPRESS_MS)
      this.#tell("That task has just changed, so nothing was done. Look, then press again.");
    else {
      const { label, action, input, asks } = next;
      const act = async (text?: string): Promise<string> => {
        const result = await invoke(action, { ...input, ...(asks && { [asks.field]: text }) } as never, this.#context);
        return `Task ${input.task}: ${(!Array.isArray(result) && renderEnding(result)) || `${label.toLowerCase()}, done.`}`;
      };
      if (asks) this.#prompt(`Task ${input.task}: ${asks.prompt}`, act);
      else void this.#attempt(`Task ${input.task}: ${label}…`, act);
    }
  }

  #tell(text: string): void {
    this.#message = plain(text);
    this.#screen.requestRender();
  }

  /** Says whether it worked. */
  async #attempt(doing: string, work: () => Promise<string>): Promise<boolean> {
    this.#tell(doing);
    try {
      this.#tell(await work());
      return true;
    } catch (error) {
      this.#tell(explainError(this.#context.app.home, error));
      return false;
    }
  }

  #prompt(title: string, use: (text: string) => Promise<string>, canExpand = false): void {
    const submit = async (text: string): Promise<void> => {
      this.#dialog = undefined;
      if (await this.#attempt("", () => use(text))) return;
      // What was typed is not lost to a refusal.
      box.text = text;
      this.#dialog ??= { title, box, canExpand };
    };
    const box: Composer = new Composer(this.#screen, this.paint, submit, {
      commands: () => [],
      paths: () => invoke("paths", {}, this.#context).catch(() => []),
    });
    this.#dialog = { title, box, canExpand };
  }

  async #find(text: string): Promise<string> {
    this.#search = text ? { text, found: await invoke("search", { text }, this.#context) } : undefined;
    this.#relist();
    return text && "Esc clears the search.";
  }

  async #start(request: string): Promise<string> {
    const { id, warnings } = await invoke("new", { request }, this.#context);
    [this.#filter, this.#search] = ["all", undefined];
    this.#inbox.refresh();
    this.#relist(id);
    this.#changedAt = performance.now();
    return [`Task ${id} started.`, ...warnings].join(" ");
  }

  #expand(box: Composer): void {
    const { text } = box;
    void this.#attempt("An agent is expanding it…", async () => {
      const { brief } = await invoke("expand", { text }, this.#context);
      box.text = box.text === text ? brief : `${box.text}\n\n${brief}`;
      return "Edit the brief, then press Enter.";
    });
  }

  async #pickAgent({ id: task }: TaskSummary): Promise<string> {
    const agents = (await invoke("agents", {}, this.#context)).filter(({ available }) => available);
    const box = new SelectList(
      agents.map((it) => ({ value: it.id, label: it.id, description: describeProtection(it) })),
      6,
      listTheme(this.paint),
    );
    box.onSelect = ({ value: agent }) => {
      this.#dialog = undefined;
      void this.#attempt("", () =>
        invoke("choose", { task, agent }, this.#context).then(() => `The next run of task ${task} uses ${agent}.`),
      );
    };
    this.#dialog ??= { title: `The next agent of task ${task}`, box };
    return "";
  }
}
