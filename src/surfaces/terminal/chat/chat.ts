import { setImmediate as nextTurn } from "node:timers/promises";
import { matchesKey } from "@earendil-works/pi-tui";
import type { RequestView } from "../../../core/view.js";
import type { ActionContext } from "../../../engine/actions/action.js";
import { typedHistory, watchChanges } from "../../../engine/actions/live.js";
import { explainError } from "../../../engine/errors.js";
import type { ChatState } from "../../../features/chat/storage.js";
import { oneLine, type Paint, plain } from "../../../text/format.js";
import type { Offer } from "../../slash/command.js";
import { nameOf, parseSlash, SLASH_COMMANDS } from "../../slash/interpreter.js";
import { type Block, textBlock } from "../blocks.js";
import type { Completions } from "../composer.js";
import { loadHighlighter } from "../markdown.js";
import { clip, Screen, type View } from "../screen.js";
import { Conversation } from "./conversation.js";
import { DEBATE_HINT, type DebateSettings } from "./debate-room.js";
import { InputArea, type Line } from "./input-area.js";
import type { RequestPrompt } from "./menus.js";
import { Pager } from "./pager.js";
import { liveLines, SPIN_MS, spinner, statusLine } from "./status.js";

const PRESSES_TO_EXIT = 3;
const BLOCKS_KEPT = 200;
const HINT = `Say what you want done. / for commands, @ for files, ! for the shell.
Esc interrupts, Shift+Tab changes the mode, Ctrl+O shows all that is folded.`;

/** The chat's screen: what is drawn below the transcript, and where each key goes. */
export class Chat implements View {
  readonly #screen = new Screen(false);
  readonly #leaving = new AbortController();
  readonly #conversation: Conversation;
  readonly #input: InputArea;
  /** What has been sent, and waits for what was sent before it. */
  readonly #waiting = new Set<Line>();
  #blocks: Block[] = [];
  #paths: Promise<string[]> | undefined;
  #queue = Promise.resolve();
  #pending = 0;
  #interrupts = 0;
  #spinning: NodeJS.Timeout | undefined;

  constructor(
    readonly context: ActionContext,
    place: ChatState,
    readonly paint: Paint,
    debate?: DebateSettings,
  ) {
    const signal = AbortSignal.any([context.signal, this.#leaving.signal]);
    const warn = (text: string): void => this.#print(textBlock(paint("yellow", plain(text))));
    const print = (...blocks: Block[]): void => this.#print(...blocks);
    this.#conversation = new Conversation({ ...context, signal, warn }, place, paint, print, debate);
    const send = (line: Line, isTyped: boolean): void => this.#submit(line, isTyped);
    const answer = (prompt: RequestPrompt, reply: string): void => this.#answer(prompt, reply);
    const completions: Completions = {
      commands: () => this.#conversation.commands,
      paths: () => (this.#paths ??= this.#conversation.invoke("paths", {}).catch(() => [])),
    };
    this.#input = new InputArea(this.#screen, paint, { send, answer }, completions);
    for (const text of typedHistory(context)) this.#input.composer.remember(text);
  }

  /** Returns what is left to tell the person, once the screen has gone. */
  async run(): Promise<string[]> {
    const conversation = this.#conversation;
    const { paint } = this;
    await this.#screen.show(this, async () => {
      const heading = `${paint("bold", "Baton")}  ${paint("dim", plain(conversation.place.cwd))}`;
      this.#print((width) => [clip(heading, width)], textBlock(paint("dim", conversation.room ? DEBATE_HINT : HINT)));
      // After the first screen is up.
      this.#enqueue(() => nextTurn().then(() => conversation.start()));
      setTimeout(() => this.#loadExtras().catch((error) => this.#complain(error)), SPIN_MS).unref();
      await watchChanges(conversation.context, () => this.#catchUp());
    });
    clearInterval(this.#spinning);
    await this.#queue;
    this.#clearText();
    const unsent = [...this.#waiting].map(({ text }) => `Not sent: ${oneLine(text, 200)}`);
    return [...unsent, ...(await conversation.end(this.context.signal))];
  }

  render(width: number, height: number): string[] {
    const { room, current } = this.#conversation;
    const footer = this.#footer(width);
    const bottom = [...this.#input.render(width, height - footer.length), ...footer];
    const streams = room?.isAttached ? room.streams(current, width, Math.max(2, Math.floor(height / 2))) : [];
    const live = liveLines(this.#conversation, this.#waiting, width, this.paint);
    return [...streams, ...live.slice(-Math.max(1, height - bottom.length - streams.length)), ...bottom];
  }

  reprint(width: number, height: number): string[] {
    return this.#blocks.flatMap((block) => block(width)).slice(-height);
  }

  press(key: string): void {
    const { composer } = this.#input;
    this.#interrupts = matchesKey(key, "ctrl+c") ? this.#interrupts + 1 : 0;
    if (this.#interrupts === PRESSES_TO_EXIT) this.#leaving.abort();
    else if (matchesKey(key, "ctrl+d") && !composer.text) this.#leave();
    else if (this.#interrupts > 0) this.#interrupt() || this.#clearText();
    else if (matchesKey(key, "escape") && !composer.isCompleting) this.#interrupt();
    else if (matchesKey(key, "ctrl+o")) this.#expand();
    else if (matchesKey(key, "shift+tab")) this.#enqueue(() => this.#conversation.nextMode());
    else this.#input.press(key);
  }

  #footer(width: number): string[] {
    const { paint } = this;
    const line =
      this.#interrupts > 0
        ? paint("yellow", `Ctrl+C ${PRESSES_TO_EXIT - this.#interrupts} more to leave`)
        : statusLine(this.#conversation, width - 2, paint);
    const { hint } = this.#input;
    const lines = [...(hint ? [paint("dim", `  ${hint}`)] : []), `${this.#pending > 0 ? spinner(paint) : " "}${line}`];
    return lines.map((it) => clip(it, width));
  }

  #expand(): void {
    const { current, command } = this.#conversation;
    const running = [...Object.values(current?.outputs ?? {}), ...(command ? [command.output] : [])];
    const blocks = [...this.#blocks, ...running.map((output) => textBlock(plain(output)))];
    const cover = (pager: Pager | undefined): void => {
      this.#input.cover(pager !== undefined);
      this.#screen.cover(pager);
    };
    cover(new Pager(blocks, this.paint, () => cover(undefined)));
  }

  /** Closes or stops the innermost thing that is open or running. Says whether there was one. */
  #interrupt(): boolean {
    const conversation = this.#conversation;
    const { prompt } = this.#input;
    const stop = async (): Promise<unknown> =>
      conversation.current?.isRunning && conversation.invoke("stop", { task: conversation.current.id });
    if (this.#input.dismiss()) return true;
    if (conversation.command) conversation.command.stop.abort();
    else if (prompt?.isTyping) prompt.isTyping = false;
    else if (conversation.current?.isRunning) stop().catch((error) => this.#complain(error));
    else {
      // The message that has just been sent may be about to start a run.
      if (this.#pending > 0) this.#enqueue(stop);
      return false;
    }
    return true;
  }

  /** What has been sent takes effect first. A command that is still running would hold that up, so it is ended. */
  #leave(): void {
    if (this.#conversation.command) this.#leaving.abort();
    else this.#enqueue(async () => this.#leaving.abort());
  }

  #clearText(): void {
    const { composer } = this.#input;
    if (composer.text.trim()) this.#remember(composer.text);
    composer.text = "";
  }

  #remember(text: string): void {
    this.#input.composer.remember(text);
    try {
      typedHistory(this.context, text);
    } catch (error) {
      this.#complain(error);
    }
  }

  async #loadExtras(): Promise<void> {
    await loadHighlighter();
    await this.#conversation.loadCommands();
  }

  #print(...blocks: Block[]): void {
    this.#blocks = [...this.#blocks, ...blocks].slice(-BLOCKS_KEPT);
    if (this.#input.prompt && blocks.length > 0) this.#input.prompt.isBuried = true;
    this.#screen.print(blocks.flatMap((block) => block(this.#screen.width)));
  }

  #complain(error: unknown): void {
    if (!this.#conversation.context.signal.aborted)
      this.#print(textBlock(this.paint("red", plain(explainError(this.context.app.home, error)))));
  }

  #catchUp(): void {
    const conversation = this.#conversation;
    if (conversation.catchUp()) this.#paths = undefined;
    const request = conversation.current?.task?.requests[0];
    if (request?.id !== this.#input.prompt?.request.id) void this.#ask(request);
    // The timer runs only while something moves, so an idle chat costs nothing.
    if (this.#pending > 0 || conversation.current?.isBusy)
      this.#spinning ??= setInterval(() => this.#screen.requestRender(), SPIN_MS);
    else this.#spinning = void clearInterval(this.#spinning);
  }

  async #ask(request: RequestView | undefined): Promise<void> {
    const prompt = this.#input.ask(request);
    if (!prompt) return;
    if (request?.kind === "permission") {
      const input = { task: this.#conversation.place.task, request: request.id };
      prompt.showRules(await this.#conversation.invoke("request-rules", input).catch(() => undefined));
    }
    prompt.isOpen = true;
    this.#screen.requestRender();
  }

  /** What the person does takes effect in the order in which they did it. */
  #enqueue(work: () => Promise<unknown>, onFailure?: () => void): void {
    const catchUp = (): unknown => this.#conversation.context.signal.aborted || this.#catchUp();
    this.#pending++;
    this.#queue = this.#queue.then(async () => {
      try {
        catchUp();
        if (!this.#conversation.context.signal.aborted) await work();
      } catch (error) {
        this.#complain(error);
        onFailure?.();
      }
      this.#pending--;
      catchUp();
      this.#screen.requestRender();
    });
  }

  /** The same, for what is shown as waiting until its turn. */
  #enqueueLine(line: Line, work: () => Promise<unknown>, onFailure: () => void): void {
    this.#waiting.add(line);
    this.#enqueue(() => {
      this.#waiting.delete(line);
      return work();
    }, onFailure);
  }

  #answer(prompt: RequestPrompt, reply: string): void {
    const reopen = (): void => {
      prompt.isOpen = true;
    };
    this.#enqueueLine({ text: reply }, () => this.#conversation.answer(prompt.request, reply), reopen);
  }

  #submit(line: Line, isTyped: boolean): void {
    const input = this.#input;
    const { text, isPasted } = line;
    if (isTyped) this.#remember(text);
    const slash = isPasted ? undefined : parseSlash(text);
    if (slash?.name === "exit" || text.trim().toLowerCase() === ":quit") {
      this.#leave();
      return;
    }
    const picks = slash && !slash.text && SLASH_COMMANDS.some((it) => it.picks && nameOf(it) === slash.name);
    const opened = picks ? input.openPicker(true) : undefined;
    const send = async (): Promise<void> => {
      let offer: Offer | undefined;
      try {
        offer = await this.#conversation.send(line);
      } finally {
        input.fillPicker(opened ?? (offer && input.openPicker(false)), offer);
      }
    };
    // A command that failed is one Up away.
    this.#enqueueLine(line, send, () => parseSlash(text) || /^\s*[:!]/.test(text) || input.restore(line));
  }
}
