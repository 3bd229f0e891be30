import { setImmediate as nextTurn } from "node:timers/promises";
import {
  CURSOR_MARKER,
  decodeKittyPrintable,
  isKeyRelease,
  ProcessTerminal,
  parseKey,
  truncateToWidth,
  visibleWidth,
  wrapTextWithAnsi,
} from "@earendil-works/pi-tui";

const MIN_WIDTH = 12;
const [BEGIN_FRAME, END_FRAME] = ["\x1b[?2026h\x1b[?7l", "\x1b[?7h\x1b[?2026l"];
const moveTo = (row: number, column = 0): string => `\x1b[${row + 1};${column + 1}H`;
const written = (line: string): string => `\x1b[2K${line.replace(CURSOR_MARKER, "")}\x1b[0m`;
const untab = (text: string): string => text.replaceAll("\t", "   ");

export const clip = (line: string, width: number, pad = false): string =>
  truncateToWidth(untab(line), Math.max(1, width), "…", pad);

/** A line that is broken keeps its indentation. */
export function wrap(text: string, width: number): string[] {
  return untab(text)
    .split("\n")
    .flatMap((line) => {
      if (line.length <= width / 2) return line;
      const indent = /^ {0,6}/.exec(line)?.[0] ?? "";
      const parts = wrapTextWithAnsi(line.slice(indent.length), Math.max(2, width - indent.length));
      return parts.map((part) => indent + part);
    });
}

/** The character that a key types, or else its name, as in `enter`. */
export function keyName(key: string): string {
  return decodeKittyPrintable(key) ?? (/^\P{Cc}$/u.test(key) ? key : (parseKey(key) ?? ""));
}

export interface View {
  /** The lines at the bottom of the screen, which are drawn afresh each time. */
  render(width: number, height: number): string[];
  press(key: string): void;
  /** The end of what has been printed, to fill the screen again after a resize. */
  reprint?(width: number, height: number): string[];
}

/**
 * Draws a view. What is `print`ed passes into the terminal's own scrollback and is never drawn again, so a repaint costs
 * the same however long the session. The library's own renderer would walk every line on each key.
 */
export class Screen {
  readonly terminal = new ProcessTerminal();
  #view: View | undefined;
  #shown: string[] = [];
  #printed: string[] = [];
  #isDue = false;
  #cover: View | undefined;
  /** Gives the terminal back, and takes it again. Set while a view is shown. */
  #session: { leave(): void; enter(): void } | undefined;

  constructor(readonly alternate: boolean) {}

  get width(): number {
    return Math.max(MIN_WIDTH, this.terminal.columns);
  }

  /** Shows the view while `session` lasts, and restores the terminal however that ends. */
  async show(view: View, session: () => Promise<void>): Promise<void> {
    const { terminal } = this;
    let size = `${terminal.columns} ${terminal.rows}`;
    const restore = (): void => {
      if (!this.#view) return;
      this.cover(undefined);
      this.#view = undefined;
      // First, since each of a terminal's two screens has its own keyboard mode.
      terminal.stop();
      const removeView = this.alternate ? "\x1b[?1049l" : `${moveTo(terminal.rows - this.#shown.length)}\x1b[J`;
      terminal.write(`\x1b[0m${removeView}\x1b[?25h`);
    };
    const onResize = (): void => {
      if (size === `${terminal.columns} ${terminal.rows}`) return;
      size = `${terminal.columns} ${terminal.rows}`;
      this.#shown = Array(terminal.rows).fill("\0");
      this.#printed = view.reprint?.(this.width, terminal.rows) ?? [];
      this.requestRender();
    };
    const enter = (): void => {
      this.#view = view;
      terminal.write(`${this.alternate ? "\x1b[?1049h" : "\n".repeat(terminal.rows - 1)}\x1b[?25l`);
      this.#shown = Array(terminal.rows).fill("\0");
      terminal.start((key) => {
        if (!isKeyRelease(key)) (this.#cover ?? view).press(key);
        this.requestRender();
      }, onResize);
      this.requestRender();
    };
    process.on("exit", restore);
    this.#session = { leave: restore, enter };
    enter();
    try {
      await session();
      this.#draw();
    } finally {
      this.#session = undefined;
      restore();
    }
  }

  get isSuspended(): boolean {
    return this.#session !== undefined && !this.#view;
  }

  /** Lends the terminal to another program, such as a shell, for as long as `visit` lasts. */
  async suspend<T>(visit: () => Promise<T>): Promise<T> {
    // Ctrl+C is a signal again meanwhile. It is meant for that program, and must not end this one.
    const onInterrupt = process.rawListeners("SIGINT") as NodeJS.SignalsListener[];
    const ignore = (): void => undefined;
    process.on("SIGINT", ignore);
    for (const listener of onInterrupt) process.off("SIGINT", listener);
    this.#session?.leave();
    try {
      return await visit();
    } finally {
      this.#session?.enter();
      // The signal that ended the program may not have been handled here yet.
      await nextTurn();
      for (const listener of onInterrupt) process.on("SIGINT", listener);
      process.off("SIGINT", ignore);
    }
  }

  /** Shows another view on the terminal's second screen, until it is called with none. What is printed meanwhile waits. */
  cover(view: View | undefined): void {
    if (Boolean(view) !== Boolean(this.#cover)) this.terminal.write(view ? "\x1b[?1049h" : "\x1b[?1049l");
    this.#cover = view;
    this.requestRender();
  }

  print(lines: string[]): void {
    this.#printed = this.#printed.concat(lines);
    this.requestRender();
  }

  requestRender(): void {
    if (!this.#isDue) setImmediate(() => this.#draw());
    this.#isDue = true;
  }

  #draw(): void {
    this.#isDue = false;
    if (!this.#view) return;
    const { rows } = this.terminal;
    if (this.#cover) {
      const lines = this.#cover.render(this.width, rows).map((line, row) => moveTo(row) + written(line));
      this.terminal.write(BEGIN_FRAME + lines.join("") + END_FRAME);
      return;
    }
    const [before, printed] = [this.#shown, this.#printed.splice(0)];
    const live = this.#view.render(this.width, rows).slice(-rows);
    // The view follows what is printed, and blank lines fill the rest of the screen.
    const lines = [...live, ...Array<string>(Math.max(0, before.length - printed.length - live.length)).fill("")];
    const cursorRow = lines.findIndex((line) => line.includes(CURSOR_MARKER));
    const cursor =
      cursorRow === -1
        ? ""
        : moveTo(rows - lines.length + cursorRow, visibleWidth(lines[cursorRow]?.split(CURSOR_MARKER)[0] ?? ""));
    const top = rows - before.length;
    const frame =
      printed.length === 0 && lines.length === before.length
        ? lines.map((line, index) => (line === before[index] ? "" : moveTo(top + index) + written(line))).join("")
        : moveTo(top) + [...printed, ...lines].map(written).join("\r\n");
    this.#shown = lines;
    if (frame) this.terminal.write(BEGIN_FRAME + frame + cursor + END_FRAME);
  }
}
