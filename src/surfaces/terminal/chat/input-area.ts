import { matchesKey } from "@earendil-works/pi-tui";
import type { RequestView } from "../../../core/view.js";
import type { Paint } from "../../../text/format.js";
import type { Offer } from "../../slash/command.js";
import { parseSlash } from "../../slash/interpreter.js";
import { type Completions, Composer } from "../composer.js";
import { Pause } from "../pause.js";
import type { Screen } from "../screen.js";
import { Picker, RequestPrompt } from "./menus.js";

/** A key that answers waits this long, in case it is the first letter of a sentence. */
const NEXT_KEY_MS = 400;

/** What the person has sent from the text box. */
export interface Line {
  text: string;
  /** It starts with a folded paste, whose first character they have not seen. So it is never a command. */
  isPasted?: boolean;
  /** The request that was on the screen as they began it. */
  request?: RequestView;
  /** The answer to that request, if the line is the number of one. */
  choice?: string;
}

/** Not a Markdown image, which starts with the same character. */
export const shellCommandIn = (text: string): string | undefined => /^!(?!\[)\s*(\S[\s\S]*)$/.exec(text)?.[1];

interface InputHandlers {
  /** `isTyped` is false for a line that a list stands for. */
  send(line: Line, isTyped: boolean): void;
  answer(prompt: RequestPrompt, reply: string): void;
}

/** The text box, the open request's answers and a command's list. It decides which of them a key is meant for. */
export class InputArea {
  readonly composer: Composer;
  prompt: RequestPrompt | undefined;
  #picker: Picker | undefined;
  /** The request that was on the screen as the text in the box was begun. Only that one can be answered by it. */
  #addressee: RequestPrompt | undefined;
  #firstKey: { key: string; timer: NodeJS.Timeout } | undefined;
  #isCovered = false;
  readonly #shownPrompt: Pause;
  readonly #focusedList: Pause;

  constructor(
    readonly screen: Screen,
    readonly paint: Paint,
    readonly handlers: InputHandlers,
    completions?: Completions,
  ) {
    this.composer = new Composer(screen, paint, (text, isPasted) => this.#submit(text, isPasted), completions);
    this.#shownPrompt = new Pause();
    this.#focusedList = new Pause(() => screen.requestRender());
  }

  ask(request: RequestView | undefined): RequestPrompt | undefined {
    const prompt: RequestPrompt | undefined =
      request && new RequestPrompt(request, (reply) => this.handlers.answer(prompt as RequestPrompt, reply));
    this.prompt = prompt;
    this.#takeFirstKey();
    this.#track();
    return prompt;
  }

  /** While another view fills the screen, nothing here counts as seen. */
  cover(isCovered: boolean): void {
    this.#isCovered = isCovered;
    this.#takeFirstKey();
    this.#track();
  }

  /** A list that is opened before its options are known takes the keys that are typed ahead. */
  openPicker(isExpected: boolean): Picker {
    const picker = new Picker(isExpected, (text) => {
      this.#picker = undefined;
      this.handlers.send({ text }, false);
    });
    this.#picker = picker;
    this.#track();
    return picker;
  }

  /** The keys that were typed ahead go to the list, or to the text box if there turns out to be none. */
  fillPicker(picker: Picker | undefined, offer: Offer | undefined): void {
    if (!picker || picker !== this.#picker) return;
    if (offer) picker.fill(offer);
    else this.#picker = undefined;
    const picks = (key: string): boolean => (["enter", "up", "down"] as const).some((it) => matchesKey(key, it));
    for (const key of picker.typedAhead.splice(0)) if (offer || !picks(key)) this.press(key);
    this.#track();
  }

  /** Takes back a key that is about to answer, or closes the list. Says whether there was either. */
  dismiss(): boolean {
    if (this.#takeFirstKey()) return true;
    if (!this.#picker) return false;
    this.fillPicker(this.#picker, undefined);
    return true;
  }

  /** Puts back a line that could not be sent. */
  restore({ text, request }: Line): void {
    if (this.composer.text) return;
    this.composer.text = text;
    this.#addressee = request?.id === this.prompt?.request.id ? this.prompt : undefined;
  }

  press(key: string): void {
    this.#track();
    const first = this.#takeFirstKey();
    const list = this.#focus;
    if (first && matchesKey(key, "enter")) list?.press(first);
    else if (first) for (const typed of [first, key]) this.#type(typed);
    else if (list instanceof Picker) this.#pressOnPicker(list, key);
    else if (list) this.#pressOnPrompt(list, key);
    else this.#type(key);
    this.#track();
  }

  render(width: number, height: number): string[] {
    this.#track();
    const focus = this.#focus;
    const box = focus ? [] : this.composer.render(width);
    const list = this.#picker ?? this.prompt;
    return [...(list?.render(width, height - box.length, this.#takesKeys, this.paint) ?? []), ...box];
  }

  get hint(): string | undefined {
    return this.#focus?.hint;
  }

  get #focus(): Picker | RequestPrompt | undefined {
    if (this.#isCovered || this.composer.text) return undefined;
    return this.#picker ?? (this.prompt?.hasChoices && !this.prompt.isTyping ? this.prompt : undefined);
  }

  get #takesKeys(): boolean {
    const list = this.#focus;
    if (list instanceof Picker) return list.isExpected || this.#focusedList.isOver;
    return list?.isOpen === true && this.#focusedList.isOver;
  }

  #track(): void {
    this.#shownPrompt.track(this.#isCovered || this.#picker ? undefined : this.prompt);
    this.#focusedList.track(this.#focus);
  }

  #takeFirstKey(): string | undefined {
    const { key, timer } = this.#firstKey ?? {};
    clearTimeout(timer);
    this.#firstKey = undefined;
    return key;
  }

  #pressOnPicker(picker: Picker, key: string): void {
    if (!this.#takesKeys) this.#pressTooEarly(key);
    else if (!picker.press(key)) {
      this.#picker = undefined;
      this.#type(key);
    }
  }

  #pressOnPrompt(prompt: RequestPrompt, key: string): void {
    if (matchesKey(key, "tab")) prompt.isTyping = true;
    else if (!this.#takesKeys) this.#pressTooEarly(key);
    else if (prompt.isPickedBy(key)) this.#firstKey = { key, timer: setTimeout(() => this.#pick(), NEXT_KEY_MS) };
    else if (!prompt.press(key)) this.#type(key);
  }

  #pick(): void {
    const key = this.#takeFirstKey();
    if (key) this.#focus?.press(key);
    this.screen.requestRender();
  }

  #pressTooEarly(key: string): void {
    // An Enter that is held down must not outlast the wait.
    if (matchesKey(key, "enter") && this.#focusedList.hasStarted) this.#focusedList.start();
    // Up would fetch an earlier message, which Enter would then send as the answer.
    else if (!matchesKey(key, "up")) this.#type(key);
  }

  #type(key: string): void {
    const { composer, prompt } = this;
    const { text } = composer;
    if (!text) this.#addressee = prompt;
    const isAnswer = prompt?.hasChoices && prompt === this.#addressee && !parseSlash(text) && !shellCommandIn(text);
    if (isAnswer && matchesKey(key, "enter") && !this.#shownPrompt.isOver) return;
    composer.press(key);
  }

  #submit(text: string, isPasted: boolean): void {
    if (!text.trim()) return;
    this.#picker = undefined;
    const prompt = this.#addressee;
    this.handlers.send({ text, isPasted, request: prompt?.request, choice: prompt?.choiceNumbered(text) }, true);
  }
}
