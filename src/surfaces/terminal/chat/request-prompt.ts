import type { Rule } from "../../../core/rule.js";
import type { RequestView } from "../../../core/view.js";
import { type Choice, choicesFor } from "../../../presenters/request-card.js";
import { oneLine, type Paint, plain } from "../../../text/format.js";
import { clip } from "../screen.js";
import { Menu } from "./menu.js";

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
    const saves = rules
      ? ` allow in this repository: ${rules.map(({ kind, pattern, outside }) => `${kind} ${pattern}${outside ? " outside the sandbox" : ""}`).join("; ")}`
      : " (not possible for this call)";
    if (item) item.label = `Always${saves}`;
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
