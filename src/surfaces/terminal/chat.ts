import { type AutocompleteItem, matchesKey, SelectList } from "@earendil-works/pi-tui";
import type { RequestView } from "../../core/view.js";
import type { ActionContext } from "../../engine/actions/action.js";
import { typedHistory, watchChanges } from "../../engine/actions/live.js";
import { explainError } from "../../engine/errors.js";
import type { ChatState } from "../../features/chat/storage.js";
import { type ActionName, type InputOf, invoke, type ResultOf } from "../../features/registry.js";
import { renderNumberedDiff } from "../../text/diff.js";
import { type Paint, plain } from "../../text/format.js";
import { firstWord, type Reply } from "../slash/command.js";
import { nameOf, parseSlash, SLASH_COMMANDS, say } from "../slash/interpreter.js";
import { liveLines, SPIN_MS, spinner, standing } from "./chat-view.js";
import { Composer, listTheme } from "./composer.js";
import { DebateRoom, type DebateSettings } from "./debate-room.js";
import { loadHighlighter } from "./markdown.js";
import { clip, Screen, type View } from "./screen.js";
import { TaskFollower } from "./task-follower.js";
import { type Block, textBlock } from "./transcript.js";

const PRESSES_TO_EXIT = 3;
const BLOCKS_KEPT = 60;
/** The transcript shows these by itself. */

export class Chat implements View {
  readonly #screen = new Screen(false);
  readonly #leaving = new AbortController();
  readonly #context: ActionContext;
  readonly #composer: Composer;
  readonly #commands: AutocompleteItem[];
  #blocks: Block[] = [];
  #current: TaskFollower | undefined;
  #room: DebateRoom | undefined;
  #picker: SelectList | undefined;
  #paths: Promise<string[]> | undefined;
  #queue = Promise.resolve();
  #pending = 0;
  #interrupts = 0;
  #usualMode = "ask";
  #spinning: NodeJS.Timeout | undefined;

  constructor(
    context: ActionContext,
    readonly place: ChatState,
    readonly paint: Paint,
    debate?: DebateSettings,
  ) {
    const signal = AbortSignal.any([context.signal, this.#leaving.signal]);
    this.#context = { ...context, signal, warn: (text) => this.#print(textBlock(paint("yellow", plain(text)))) };
    this.#room = debate && new DebateRoom(debate, paint);
    this.#commands = [
      ...SLASH_COMMANDS.map((it) => ({ value: `/${nameOf(it)}`, label: `/${it.usage}`, description: it.summary })),
      { value: "/exit", label: "/exit", description: "Leave. Work goes on" },
    ];
    this.#composer = new Composer(this.#screen, paint, (text) => this.#submit(text), {
      commands: () => this.#commands,
      paths: () => (this.#paths ??= this.#invoke("paths", {}).catch(() => [])),
    });
    for (const text of typedHistory(context)) this.#composer.remember(text);
  }

  /** Returns the task that it was on. */
  async run(): Promise<number | undefined> {
    const hint = this.#room
      ? "Ask a question for two agents to debate. :help lists the commands."
      : "Say what you want done. / for commands, @ for files.";
    await this.#screen.show(this, async () => {
      this.#print(
        (width) => [clip(`${this.paint("bold", "Baton")}  ${this.#standing()}`, width)],
        textBlock(this.paint("dim", hint)),
      );
      setTimeout(() => this.#loadExtras().catch((error) => this.#complain(error)), SPIN_MS).unref();
      await watchChanges(this.#context, () => this.#catchUp());
    });
    clearInterval(this.#spinning);
    this.#current?.leave();
    return this.place.task;
  }

  render(width: number, height: number): string[] {
    const { paint } = this;
    const box = this.#picker?.render(width) ?? this.#composer.render(width);
    const hint =
      this.#interrupts > 0
        ? paint("yellow", `  Ctrl+C ${PRESSES_TO_EXIT - this.#interrupts} more to leave`)
        : this.#picker
          ? paint("dim", "  Enter picks, Esc cancels")
          : "";
    const streams = this.#room?.isAttached
      ? this.#room.streams(this.#current, width, Math.max(2, Math.floor(height / 2)))
      : [];
    const room = streams.length > 0 ? 1 : height - box.length - 1;
    const live = this.#current ? liveLines(this.#current, width, room, paint) : [""];
    const footer = clip(`${this.#pending > 0 ? spinner(paint) : " "}${hint || this.#standing()}`, width);
    return [...streams, ...live, ...box, footer];
  }

  reprint(width: number, height: number): string[] {
    return this.#blocks.flatMap((block) => block(width)).slice(-height);
  }

  press(key: string): void {
    this.#interrupts = matchesKey(key, "ctrl+c") ? this.#interrupts + 1 : 0;
    if (this.#interrupts === PRESSES_TO_EXIT || (matchesKey(key, "ctrl+d") && !this.#composer.text))
      this.#leaving.abort();
    else if (this.#interrupts > 0) this.#cancel();
    else if (this.#picker) this.#picker.handleInput(key);
    else this.#composer.press(key);
  }

  #standing(): string {
    return standing(
      this.#room ? { ...this.place, choices: { mode: "observe", agent: "debate" } } : this.place,
      this.#current?.task,
      this.#usualMode,
      this.paint,
    );
  }

  #invoke<Name extends ActionName>(name: Name, input: InputOf<Name>): Promise<ResultOf<Name>> {
    return invoke(name, input, { ...this.#context, cwd: this.place.cwd });
  }

  async #loadExtras(): Promise<void> {
    await loadHighlighter();
    this.#usualMode = (await this.#invoke("usual-mode", { inPlace: true })).mode;
    const added = (await this.#invoke("skills", {})).flatMap(({ commands }) => commands);
    this.#commands.push(
      ...added.map(({ name, description }) => ({
        value: plain(`/${name}`),
        label: plain(`/${name}`),
        description: plain(description),
      })),
    );
    this.#screen.requestRender();
  }

  #print(...blocks: Block[]): void {
    this.#blocks = [...this.#blocks, ...blocks].slice(-BLOCKS_KEPT);
    this.#screen.print(blocks.flatMap((block) => block(this.#screen.width)));
  }

  #complain(error: unknown): void {
    if (!this.#context.signal.aborted)
      this.#print(textBlock(this.paint("red", plain(explainError(this.#context.app.home, error)))));
  }

  #catchUp(): void {
    const { task } = this.place;
    if (task !== this.#current?.id) {
      this.#current?.leave();
      this.#current = task === undefined ? undefined : new TaskFollower(this.#context, task, this.paint);
    }
    const blocks = this.#current?.catchUp();
    if (blocks) {
      this.#room = this.#current?.task?.debate ? (this.#room ?? new DebateRoom({}, this.paint)) : undefined;
      this.#paths = undefined;
      this.#print(...blocks);
    }
    // The timer runs only while something moves, so an idle chat costs nothing.
    if (this.#pending > 0 || this.#current?.isBusy)
      this.#spinning ??= setInterval(() => this.#screen.requestRender(), SPIN_MS);
    else this.#spinning = void clearInterval(this.#spinning);
  }

  #cancel(): void {
    const { task } = this.#current ?? {};
    if (this.#picker) this.#picker = undefined;
    else if (task && (this.#current?.isBusy || task.requests.length > 0))
      this.#invoke("stop", { task: task.id }).catch((error) => this.#complain(error));
    else this.#composer.text = "";
  }

  #submit(text: string, { typed = true } = {}): void {
    if (!text.trim()) return;
    // Fixed now, so that a reply can never answer a request that appears later.
    const request = this.#current?.task?.requests[0];
    this.#pending++;
    this.#queue = this.#queue.then(async () => {
      this.#catchUp();
      try {
        if (typed) this.#composer.remember(text);
        if (typed) typedHistory(this.#context, text);
        await this.#act(text, request);
      } catch (error) {
        this.#complain(error);
        if (typed && !parseSlash(text) && !this.#composer.text) this.#composer.text = text;
      }
      this.#pending--;
      if (!this.#context.signal.aborted) this.#catchUp();
      this.#screen.requestRender();
    });
  }

  async #act(text: string, request: RequestView | undefined): Promise<unknown> {
    const { place, paint } = this;
    const slash = parseSlash(text);
    if (slash) this.#print(textBlock(paint("dim", `\n❯ ${plain(text)}`)));
    if (slash?.name === "exit" || text === ":quit") return this.#leaving.abort();
    if (slash?.name === "debate" && !slash.text) {
      [this.#room, place.task] = [new DebateRoom({}, paint), undefined];
      return this.#print(textBlock("Ask a question for two agents to debate. :help lists the commands."));
    }
    if (slash?.name === "clear") this.#room = undefined;
    if (!slash && this.#room && /^:\w/.test(text)) return this.#debateCommand(this.#room, ...firstWord(text.slice(1)));
    if (slash || request || !this.#room)
      return this.#present(await say(this.#context, place, text, { shown: request }));
    const question = { ...this.#room.terms, question: text };
    place.task = (
      await (place.task === undefined
        ? this.#invoke("debate", question)
        : this.#invoke("follow-up", { ...question, task: place.task }))
    ).id;
    return undefined;
  }

  async #debateCommand(room: DebateRoom, name: string, value: string): Promise<void> {
    const { task } = this.place;
    if (name === "retry") await this.#invoke("rerun", { task });
    else if (name === "spec") this.place.task = (await this.#invoke("spec-from-debate", { task })).id;
    else this.#print(room.command(name, value, this.#current));
  }

  #present(reply: Reply): void {
    const { paint } = this;
    if ("pick" in reply) {
      const { title, options } = reply.pick;
      this.#print(textBlock(plain(title)));
      const picker = new SelectList(
        options.map(({ label, line }) => ({ label: plain(label), value: line })),
        8,
        listTheme(paint),
      );
      picker.onCancel = () => {
        this.#picker = undefined;
      };
      picker.onSelect = ({ value }) => {
        this.#picker = undefined;
        this.#submit(value, { typed: false });
      };
      this.#picker = picker;
    } else if ("action" in reply && (reply.action === "accept" || reply.action === "close")) {
      // The transcript shows how a task ends.
    } else if ("text" in reply) {
      const text = plain(reply.news ?? reply.text).trim();
      if (text) this.#print(textBlock(text));
    } else if (reply.action === "diff" || reply.action === "changes") {
      this.#print(textBlock(renderNumberedDiff(reply.result.diff, paint) || "No changes."));
    } else this.#print(textBlock(reply.render(paint)));
  }
}
