import { decodeKittyPrintable, matchesKey } from "@earendil-works/pi-tui";
import { escapeInvisible } from "../../../core/format.js";
import type { Rule } from "../../../core/rule.js";
import type { RequestView } from "../../../core/view.js";
import { type Choice, choicesFor } from "../../../presenters/request-card.js";
import { oneLine, type Paint, plain } from "../../../text/format.js";
import type { Offer } from "../../slash/command.js";
import { clip, wrap } from "../screen.js";
import { spinner } from "./status.js";

/** As many as have a digit. */
const ROWS = 9;
const LINES_PER_ITEM = 3;

interface MenuItem {
  label: string;
  /** A letter that picks it, besides its number. */
  key?: string;
}

/** A numbered list. Arrows and Enter, or one key, pick from it. With `multiple`, those keys tick and Enter ends. */
class Menu {
  #cursor = 0;
  readonly #ticked = new Set<number>();
  /** The first and the last item that were drawn. */
  #visible = { first: 0, last: ROWS - 1 };

  constructor(
    public items: MenuItem[],
    readonly onPick: (indexes: number[]) => void,
    readonly multiple = false,
  ) {}

  /** The item that this number or letter names, or -1. */
  indexOf(key: string): number {
    const typed = (decodeKittyPrintable(key) ?? key).toLowerCase();
    return this.items.findIndex((item, at) => item.key === typed || (at < ROWS && `${at + 1}` === typed));
  }

  /** Says whether the key was one of its own. */
  press(key: string): boolean {
    const { length } = this.items;
    const index = this.indexOf(key);
    if (matchesKey(key, "up")) this.#cursor = (this.#cursor + length - 1) % length;
    else if (matchesKey(key, "down")) this.#cursor = (this.#cursor + 1) % length;
    else if (matchesKey(key, "enter"))
      this.onPick(this.#ticked.size > 0 ? [...this.#ticked].sort((a, b) => a - b) : [this.#cursor]);
    else if (this.multiple && matchesKey(key, "space")) this.#tick(this.#cursor);
    else if (index === -1) return this.#ticked.size > 0 && key === ",";
    else if (this.multiple) this.#tick(index);
    // What is out of sight is only brought into it.
    else if (index < this.#visible.first || index > this.#visible.last) this.#cursor = index;
    else this.onPick([index]);
    return true;
  }

  /** As many items around the cursor as there is room for. */
  render(width: number, height: number, isActive: boolean, paint: Paint): string[] {
    const { length } = this.items;
    const rowsOf = (first: number, last: number): string[] =>
      this.items.slice(first, last + 1).flatMap((it, row) => this.#linesOf(it, first + row, width, isActive, paint));
    let first = Math.max(0, Math.min(this.#cursor - ROWS + 2, length - ROWS));
    let last = Math.min(first + ROWS, length) - 1;
    const isPartial = (): boolean => last - first + 1 < length;
    while (first < last && rowsOf(first, last).length + Number(isPartial()) > height) {
      if (last > this.#cursor) last--;
      else first++;
    }
    this.#visible = { first, last };
    const position = isPartial() ? [paint("dim", `  ${this.#cursor + 1} of ${length}`)] : [];
    return [...rowsOf(first, last), ...position].slice(0, Math.max(1, height)).map((line) => clip(line, width));
  }

  #linesOf({ label, key }: MenuItem, index: number, width: number, isActive: boolean, paint: Paint): string[] {
    const isChosen = isActive && index === this.#cursor;
    const box = this.multiple ? `[${this.#ticked.has(index) ? "x" : " "}] ` : "";
    const head = `${isChosen ? "❯" : " "} ${index < ROWS ? `${index + 1}.` : "  "} ${box}`;
    const all = wrap(escapeInvisible(label) + (key ? ` (${key})` : ""), width - head.length);
    const isCut = !isChosen && all.length > LINES_PER_ITEM;
    return (isCut ? [...all.slice(0, LINES_PER_ITEM - 1), `${all[LINES_PER_ITEM - 1]}…`] : all)
      .map((line, at) => (at === 0 ? head : " ".repeat(head.length)) + line)
      .map((line) => (isChosen ? paint(["bold", "cyan"], line) : isActive ? line : paint("dim", line)));
  }

  #tick(index: number): void {
    this.#cursor = index;
    if (!this.#ticked.delete(index)) this.#ticked.add(index);
  }
}

/** The list that a slash command offers. It opens before its options are known, and keeps the keys pressed until then. */
export class Picker {
  readonly typedAhead: string[] = [];
  #shown: { title: string; menu: Menu } | undefined;

  readonly hint = "A number or Enter picks · Esc cancels";

  /** `isExpected`: the command always brings a list, so keys that follow it are meant for that. */
  constructor(
    readonly isExpected: boolean,
    readonly onPick: (line: string) => void,
  ) {}

  fill({ title, options }: Offer): void {
    const items = options.map(({ label }) => ({ label: plain(label) }));
    this.#shown = { title, menu: new Menu(items, ([index = 0]) => this.onPick(options[index]?.line ?? "")) };
  }

  /** Says whether the key was one of its own. */
  press(key: string): boolean {
    return this.#shown ? this.#shown.menu.press(key) : this.typedAhead.push(key) > 0;
  }

  render(width: number, height: number, isActive: boolean, paint: Paint): string[] {
    if (!this.#shown) return [clip(`${spinner(paint)} Loading the list`, width)];
    const title = wrap(paint("bold", plain(this.#shown.title)), width);
    return [...title, ...this.#shown.menu.render(width, height - title.length, isActive, paint)];
  }
}

/** Asks for the answer to one request. */
export class RequestPrompt {
  /** False until its labels are complete, and while an answer is on its way. */
  isOpen = false;
  /** More has been printed below the request's card, which may be out of sight by now. */
  isBuried = false;
  /** The person has chosen to answer in words. */
  isTyping = false;
  readonly #menu: Menu;
  readonly #offer: ReturnType<typeof choicesFor>;

  constructor(
    readonly request: RequestView,
    onAnswer: (reply: string) => void,
  ) {
    this.#offer = choicesFor(request);
    const { choices } = this.#offer;
    const hasLetter = ({ reply }: Choice): boolean => request.kind !== "decision" && reply.length === 1;
    this.#menu = new Menu(
      choices.map((choice) => ({ label: choice.label, key: hasLetter(choice) ? choice.reply : undefined })),
      (picked) => {
        this.isOpen = false;
        onAnswer(picked.map((index) => choices[index]?.reply).join(", "));
      },
      request.kind === "decision" && request.multiple,
    );
  }

  get hasChoices(): boolean {
    return this.#offer.choices.length > 0;
  }

  /** Completes the label of "Always" with what it would save. Undefined if no narrow rule can. */
  showRules(rules: Rule[] | undefined): void {
    const item = this.#menu.items[this.#offer.choices.findIndex(({ reply }) => reply === "always")];
    if (!item) return;
    const saved = rules?.map((rule) => `${rule.kind} ${rule.pattern}${rule.outside ? " outside the sandbox" : ""}`);
    item.label = saved ? `Always allow in this repository: ${saved.join("; ")}` : "Always (not possible for this call)";
  }

  /** A number that is typed out stands for its choice, unless it is itself one of the answers. */
  choiceNumbered(typed: string): string | undefined {
    const { choices } = this.#offer;
    const isNumber = /^\d+$/.test(typed.trim()) && !choices.some(({ reply }) => reply === typed.trim());
    return isNumber ? choices[Number(typed) - 1]?.reply : undefined;
  }

  isPickedBy(key: string): boolean {
    return !this.#menu.multiple && this.#menu.indexOf(key) !== -1;
  }

  press(key: string): boolean {
    return this.isOpen && this.#menu.press(key);
  }

  render(width: number, height: number, isActive: boolean, paint: Paint): string[] {
    const subject =
      this.isBuried && this.request.kind === "permission" ? ` ${oneLine(this.request.summary, width)}` : "";
    const heading = clip(paint(["bold", "yellow"], plain(this.#offer.question)) + subject, width);
    return [heading, ...this.#menu.render(width, height - 1, isActive, paint)];
  }

  get hint(): string {
    const { typing } = this.#offer;
    const picking = this.#menu.multiple ? "Space ticks · Enter sends" : "A number or Enter picks";
    return typing ? `${picking} · Tab to type ${typing}` : picking;
  }
}
