import { matchesKey } from "@earendil-works/pi-tui";
import type { ActionContext } from "../../../engine/actions/action.js";
import { explainError } from "../../../engine/errors.js";
import { type Paint, plain } from "../../../text/format.js";
import { type Screen, wrap } from "../screen.js";
import type { Hint, Size } from "./drawing.js";

const MESSAGE_LINES = 6;
const PAGE_LINES = 10;

/** How far each key scrolls text. */
export const SCROLLS = new Map([
  ["J", 3],
  ["K", -3],
  ["pageDown", PAGE_LINES],
  ["pageUp", -PAGE_LINES],
  ["ctrl+d", PAGE_LINES],
  ["ctrl+u", -PAGE_LINES],
]);

/** How far each key moves a selection. */
export const MOVES = new Map([
  ["j", 1],
  ["down", 1],
  ["k", -1],
  ["up", -1],
  ["G", Number.POSITIVE_INFINITY],
  ["end", Number.POSITIVE_INFINITY],
  ["g", Number.NEGATIVE_INFINITY],
  ["home", Number.NEGATIVE_INFINITY],
]);

/** Whatever is opened above the footer. It gets every key until it closes. */
export interface Dialog {
  /** While it is, keys wait for it. */
  readonly isLoading?: boolean;
  /** It has a use of its own for Esc just now. */
  readonly takesEscape?: boolean;
  hints(): Hint[];
  /** At most `height` lines. */
  render(room: Size): string[];
  press(key: string): void;
  onCancel?(): void;
}

/** The board's exchange with the person: its dialogs, its messages, and the work that it has started. */
export class Interaction {
  readonly context: ActionContext;
  /** What was typed in a prompt that was left, by the prompt's title. */
  readonly drafts = new Map<string, string>();
  readonly #dialogs: Dialog[] = [];
  readonly #running = new Set<{ doing: string; holdsKeys: boolean }>();
  #messages: string[] = [];

  /** `changed` is called whenever there may be something new to draw. */
  constructor(
    context: ActionContext,
    readonly screen: Screen,
    readonly paint: Paint,
    readonly changed: () => void,
  ) {
    this.context = { ...context, warn: (text) => this.tell(text, "yellow") };
  }

  get dialog(): Dialog | undefined {
    return this.#dialogs.at(-1);
  }

  get isWorking(): boolean {
    return this.#running.size > 0;
  }

  get holdsKeys(): boolean {
    return this.dialog?.isLoading === true || [...this.#running].some(({ holdsKeys }) => holdsKeys);
  }

  open(dialog: Dialog): void {
    this.#dialogs.push(dialog);
  }

  close(): void {
    this.#dialogs.pop();
  }

  /** Says whether the key was one that cancels the open dialog. */
  cancelOn(key: string): boolean {
    const { dialog } = this;
    if (!dialog || !(matchesKey(key, "ctrl+c") || (matchesKey(key, "escape") && !dialog.takesEscape))) return false;
    this.close();
    dialog.onCancel?.();
    return true;
  }

  tell(text: string, colour: "green" | "yellow" | "red" = "yellow"): void {
    const message = this.paint(colour, plain(text));
    if (text && !this.#messages.includes(message)) this.#messages.push(message);
    this.screen.requestRender();
  }

  clearMessages(): void {
    this.#messages = [];
  }

  /** Shows `doing` meanwhile, then what `work` returns. With `holdsKeys`, later keys wait for it. Says whether it worked. */
  async attempt(doing: string, work: () => Promise<string | undefined>, { holdsKeys = false } = {}): Promise<boolean> {
    const running = { doing, holdsKeys };
    this.#running.add(running);
    try {
      this.tell((await work()) ?? "", "green");
      return true;
    } catch (error) {
      this.tell(explainError(this.context.app.home, error), "red");
      return false;
    } finally {
      this.#running.delete(running);
      // Whoever waits for the outcome acts on it before the waiting keys do.
      setImmediate(this.changed);
    }
  }

  messageLines(width: number): string[] {
    const doing = [...this.#running].flatMap(({ doing }) => (doing ? this.paint("cyan", plain(doing)) : []));
    const lines = [...this.#messages, ...doing].flatMap((text) => wrap(text, width - 2).slice(0, MESSAGE_LINES));
    return lines.slice(-MESSAGE_LINES).map((line) => ` ${line}`);
  }
}
