import { setTimeout as delay, setImmediate as nextTurn } from "node:timers/promises";
import { matchesKey } from "@earendil-works/pi-tui";
import type { RequestView } from "../../../core/view.js";
import type { ActionContext } from "../../../engine/actions/action.js";
import { typedHistory, watchChanges } from "../../../engine/actions/live.js";
import { explainError } from "../../../engine/errors.js";
import type { ChatState } from "../../../features/chat/storage.js";
import { MISPRESS_MS } from "../../../presenters/next-actions.js";
import { oneLine, type Paint, plain } from "../../../text/format.js";
import type { Offer } from "../../slash/command.js";
import { nameOf, parseSlash, SLASH_COMMANDS } from "../../slash/interpreter.js";
import { type Block, textBlock } from "../blocks.js";
import { Composer } from "../composer.js";
import { loadHighlighter } from "../markdown.js";
import { clip, Screen, type View } from "../screen.js";
import { outputTail } from "../tool-block.js";
import { Conversation } from "./conversation.js";
import { DEBATE_HINT, type DebateSettings } from "./debate-room.js";
import { activityLine, liveLines, SPIN_MS, spinner } from "./live-lines.js";
import { Pager } from "./pager.js";
import { Picker } from "./picker.js";
import { RequestPrompt } from "./request-prompt.js";
import { statusLine } from "./status-line.js";

const PRESSES_TO_EXIT = 3;
const BLOCKS_KEPT = 200;
const SHELL_LINES = 8;
const HINT = `Say what you want done. / for commands, @ for files, ! for the shell.
Esc interrupts, Shift+Tab changes the mode, Ctrl+O shows all that is folded.`;

/** The chat's screen: what is drawn below the transcript, and where each key goes. */
export class Chat implements View {
  readonly #screen = new Screen(false);
  readonly #leaving = new AbortController();
  readonly #conversation: Conversation;
  readonly #composer: Composer;
  #blocks: Block[] = [];
  #picker: Picker | undefined;
  #prompt: RequestPrompt | undefined;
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
    this.#composer = new Composer(this.#screen, paint, (text) => this.#submitTyped(text), {
      commands: () => this.#conversation.commands,
      paths: () => (this.#paths ??= this.#conversation.invoke("paths", {}).catch(() => [])),
    });
    for (const text of typedHistory(context)) this.#composer.remember(text);
  }

  /** Returns what is left to tell the person, once the screen has gone. */
  async run(): Promise<string[]> {
    const [conversation, { paint }] = [this.#conversation, this];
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
    return conversation.end(this.context.signal);
  }

  render(width: number, height: number): string[] {
    const { paint } = this;
    const { room, current, shell } = this.#conversation;
    const input = this.#picker?.render(width, paint) ?? [
      ...(this.#prompt?.render(width, this.#promptHasFocus, paint) ?? []),
      ...(this.#promptHasFocus ? [] : this.#composer.render(width)),
    ];
    const streams = room?.isAttached ? room.streams(current, width, Math.max(2, Math.floor(height / 2))) : [];
    const live = current ? liveLines(current, width, paint) : [""];
    if (shell) {
      const activity = activityLine(`! ${oneLine(shell.command, width)}`, "", width, paint);
      live.push(...outputTail(shell.output, SHELL_LINES, width, paint), activity);
    }
    const bottom = [...input, ...this.#footer(width)];
    return [...streams, ...live.slice(-Math.max(1, height - bottom.length - streams.length)), ...bottom];
  }

  reprint(width: number, height: number): string[] {
    return this.#blocks.flatMap((block) => block(width)).slice(-height);
  }

  press(key: string): void {
    const composer = this.#composer;
    this.#interrupts = matchesKey(key, "ctrl+c") ? this.#interrupts + 1 : 0;
    if (this.#interrupts === PRESSES_TO_EXIT || (matchesKey(key, "ctrl+d") && !composer.text)) this.#leaving.abort();
    else if (this.#interrupts > 0) this.#cancel();
    else if (matchesKey(key, "escape") && !composer.isCompleting) this.#interrupt();
    else if (matchesKey(key, "ctrl+o")) this.#expand();
    else if (this.#picker?.press(key)) return;
    else if (matchesKey(key, "shift+tab")) this.#enqueue(() => this.#conversation.nextMode());
    else if (this.#prompt && this.#promptHasFocus) this.#pressOnPrompt(this.#prompt, key);
    else {
      this.#picker = undefined;
      composer.press(key);
    }
  }

  get #promptHasFocus(): boolean {
    return this.#prompt?.hasChoices === true && !this.#prompt.isTyping && !this.#composer.text;
  }

  #footer(width: number): string[] {
    const { paint } = this;
    const { place, current, mode, room } = this.#conversation;
    const debaters = room && (current?.task?.debate?.agents ?? room.agents ?? ["debate"]);
    const status = { place, task: current?.task, mode, context: room ? undefined : current?.contextUse, debaters };
    const line =
      this.#interrupts > 0
        ? paint("yellow", `Ctrl+C ${PRESSES_TO_EXIT - this.#interrupts} more to leave`)
        : statusLine(status, width - 2, paint);
    const hint = this.#picker ? "A number or Enter picks · Esc cancels" : this.#promptHasFocus && this.#prompt?.hint;
    const lines = [...(hint ? [paint("dim", `  ${hint}`)] : []), `${this.#pending > 0 ? spinner(paint) : " "}${line}`];
    return lines.map((it) => clip(it, width));
  }

  #pressOnPrompt(prompt: RequestPrompt, key: string): void {
    if (matchesKey(key, "tab")) prompt.isTyping = true;
    // Up would fetch an earlier message, which Enter would then send as the answer.
    else if (!prompt.press(key) && !matchesKey(key, "up")) this.#composer.press(key);
  }

  #expand(): void {
    const { current, shell } = this.#conversation;
    const running = [...Object.values(current?.outputs ?? {}), ...(shell ? [shell.output] : [])];
    const blocks = [...this.#blocks, ...running.map((output) => textBlock(plain(output)))];
    this.#screen.cover(new Pager(blocks, this.paint, () => this.#screen.cover(undefined)));
  }

  /** Closes or stops the innermost thing that is open or running. Says whether there was one. */
  #interrupt(): boolean {
    const conversation = this.#conversation;
    const stop = async (): Promise<unknown> =>
      conversation.current?.isRunning && conversation.invoke("stop", { task: conversation.current.id });
    if (this.#picker) this.#picker = undefined;
    else if (conversation.shell) conversation.shell.stop.abort();
    else if (this.#prompt?.isTyping) this.#prompt.isTyping = false;
    else if (conversation.current?.isRunning) stop().catch((error) => this.#complain(error));
    // The message that has just been sent is about to start a run.
    else if (this.#pending > 0) this.#enqueue(stop);
    else return false;
    return true;
  }

  #cancel(): void {
    if (this.#interrupt() || !this.#composer.text) return;
    this.#composer.remember(this.#composer.text);
    this.#composer.text = "";
  }

  async #loadExtras(): Promise<void> {
    await loadHighlighter();
    await this.#conversation.loadCommands();
  }

  #print(...blocks: Block[]): void {
    this.#blocks = [...this.#blocks, ...blocks].slice(-BLOCKS_KEPT);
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
    if (request?.id !== this.#prompt?.request.id) this.#prompt = request && this.#ask(request);
    // The timer runs only while something moves, so an idle chat costs nothing.
    if (this.#pending > 0 || conversation.current?.isBusy)
      this.#spinning ??= setInterval(() => this.#screen.requestRender(), SPIN_MS);
    else this.#spinning = void clearInterval(this.#spinning);
  }

  #ask(request: RequestView): RequestPrompt {
    const conversation = this.#conversation;
    const arm = (): void => {
      prompt.isArmed = true;
      this.#screen.requestRender();
    };
    const prompt: RequestPrompt = new RequestPrompt(request, (reply) =>
      this.#enqueue(() => conversation.answer(request, reply), arm),
    );
    const rules =
      request.kind === "permission" &&
      conversation
        .invoke("request-rules", { task: conversation.place.task, request: request.id })
        .catch(() => undefined)
        .then((found) => prompt.showRules(found));
    void Promise.all([rules, delay(MISPRESS_MS, undefined, { ref: false })]).then(arm);
    return prompt;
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

  #submitTyped(text: string): void {
    if (!text.trim()) return;
    this.#composer.remember(text);
    this.#enqueue(async () => typedHistory(this.#conversation.context, text));
    this.#submit(text, () => {
      if (!parseSlash(text) && !/^[:!]/.test(text) && !this.#composer.text) this.#composer.text = text;
    });
  }

  #submit(line: string, onFailure?: () => void): void {
    const slash = parseSlash(line);
    if (slash?.name === "exit" || line.trim() === ":quit") {
      this.#enqueue(async () => this.#leaving.abort());
      return;
    }
    // Fixed now, so that a reply can never answer a request that appears later.
    const prompt = this.#prompt;
    const picks = slash && !slash.text && SLASH_COMMANDS.some((it) => it.picks && nameOf(it) === slash.name);
    const opened = picks ? this.#openPicker() : undefined;
    this.#enqueue(async () => {
      const reply = prompt?.replyFor(line) ?? line;
      let offer: Offer | undefined;
      try {
        if (prompt && reply !== line) await this.#conversation.answer(prompt.request, reply);
        else offer = await this.#conversation.send(line, prompt?.request);
      } finally {
        this.#fillPicker(opened ?? (offer && this.#openPicker()), offer);
      }
    }, onFailure);
  }

  #openPicker(): Picker {
    this.#picker = new Picker((line) => {
      this.#picker = undefined;
      this.#submit(line);
    });
    return this.#picker;
  }

  /** The keys that were typed ahead go to the list, or to the composer if there turns out to be none. */
  #fillPicker(picker: Picker | undefined, offer: Offer | undefined): void {
    if (!picker || picker !== this.#picker) return;
    if (offer) picker.fill(offer);
    else this.#picker = undefined;
    // With no list, an arrow or Enter would answer whatever else is on the screen.
    const keys = offer ? picker.typedAhead : picker.typedAhead.filter((key) => /^\P{Cc}+$/u.test(key));
    for (const key of keys) offer ? this.press(key) : this.#composer.press(key);
  }
}
