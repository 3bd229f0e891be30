import { matchesKey } from "@earendil-works/pi-tui";
import { escapeInvisible } from "../../../core/format.js";
import { invoke } from "../../../features/registry.js";
import { plain } from "../../../text/format.js";
import { Composer } from "../composer.js";
import { Pause } from "../pause.js";
import { clip, keyName, wrap } from "../screen.js";
import { box, clamp, type Hint, MIN_PANE_ROWS, Scroller, type Size, selectionMark } from "./drawing.js";
import { type Dialog, type Interaction, MOVES, SCROLLS } from "./interaction.js";

export interface Choice {
  key: string;
  label: string;
  /** It does nothing that is hard to take back, so it works at once and leaves the notice open. */
  isHarmless?: boolean;
  run(): void;
}

/** Text to read, and perhaps to confirm. A key confirms it only once it has been on screen long enough to be seen. */
export class Notice implements Dialog {
  readonly #scroller = new Scroller();
  readonly #pause: Pause;
  #content: { text: string; choices: Choice[] } | undefined;

  constructor(
    readonly ui: Interaction,
    readonly title: string,
  ) {
    this.#pause = new Pause(ui.changed);
  }

  get isLoading(): boolean {
    return !this.#content;
  }

  fill(text: string, choices: Choice[] = []): this {
    this.#content = { text, choices };
    return this;
  }

  hints(): Hint[] {
    const choices = this.#content?.choices ?? [];
    const usable = choices.filter(({ isHarmless }) => isHarmless || this.#pause.isOver);
    return [...usable.map(({ key, label }): Hint => [key, label]), ["Esc", choices.length > 0 ? "Cancel" : "Back"]];
  }

  render({ width, height }: Size): string[] {
    if (this.#content && !this.#pause.hasStarted) this.#pause.start();
    const lines = wrap(this.#content?.text ?? "…", width - 4);
    const needed = lines.length + 2;
    const size = { width, height: height - needed < MIN_PANE_ROWS ? height : needed };
    return box(size, true, this.ui.paint, (room) => this.#scroller.show(this.title, lines, room.height));
  }

  press(key: string): void {
    const name = keyName(key);
    const choice = this.#content?.choices.find((it) => it.key === name);
    if (name === "q" || name === "n" || name === "?") this.ui.close();
    else if (!choice) this.#scroller.scroll(MOVES.get(name) ?? SCROLLS.get(name) ?? 0);
    else if (choice.isHarmless) choice.run();
    else if (!this.#pause.isOver) {
      this.ui.tell("That key came before this was shown. Look, then press it again.");
      // Otherwise a key that is held down would get through.
      if (this.#pause.hasStarted) this.#pause.start();
    } else {
      this.ui.close();
      choice.run();
    }
  }
}

interface PromptOptions {
  title: string;
  /** Names its draft, if the title may have changed by the time it is opened again. */
  draftKey?: string;
  /** Returns what to tell the person. */
  submit(text: string): Promise<string | undefined>;
  text?: string;
  /** Answers that an arrow or a number picks. */
  options?: string[];
  mayBeEmpty?: boolean;
  /** What Alt+Enter replaces the text with. */
  expand?(text: string): Promise<string>;
}

/** Asks for text. What was typed is lost neither to Esc nor to a refusal. */
export class Prompt implements Dialog {
  readonly #composer: Composer;
  #option = -1;

  constructor(
    readonly ui: Interaction,
    readonly settings: PromptOptions,
  ) {
    this.#composer = new Composer(ui.screen, ui.paint, (text) => void this.#submit(text), {
      commands: () => [],
      paths: () => invoke("paths", {}, ui.context).catch(() => []),
    });
    this.#composer.text = ui.drafts.get(this.#draftKey) ?? settings.text ?? "";
    ui.drafts.delete(this.#draftKey);
  }

  get #draftKey(): string {
    return this.settings.draftKey ?? this.settings.title;
  }

  get takesEscape(): boolean {
    return this.#composer.isCompleting;
  }

  hints(): Hint[] {
    const { options = [], expand } = this.settings;
    const hints: (Hint | false)[] = [
      ["Enter", "Confirm"],
      options.length > 0 && ["↑↓", "pick, or type"],
      ["Shift+Enter", "new line"],
      expand !== undefined && ["Alt+Enter", "expand to a brief"],
      ["Esc", "Cancel"],
    ];
    return hints.filter((it) => it !== false);
  }

  render({ width, height }: Size): string[] {
    const { paint } = this.ui;
    const { title, options = [] } = this.settings;
    const isEmpty = this.#composer.text === "";
    const rows = options.map((option, index) => {
      const mark = selectionMark(isEmpty && index === this.#option, paint);
      return `${mark}${paint("dim", String(index + 1))} ${escapeInvisible(option).replaceAll("\n", " ")}`;
    });
    const box = this.#composer.render(width);
    // The option that Enter would send stays in view, however little room there is.
    const room = Math.max(1, height - box.length - 1);
    const top = Math.max(0, this.#option + 1 - room);
    const above = [` ${paint("bold", plain(title))}`, ...rows.slice(top, top + room)];
    return [...above.map((line) => clip(line, width)), ...box].slice(-height);
  }

  press(key: string): void {
    const { options = [], expand } = this.settings;
    const step = Number(matchesKey(key, "down")) - Number(matchesKey(key, "up"));
    if (step !== 0 && options.length > 0 && this.#composer.text === "")
      this.#option = clamp(this.#option + step, 0, options.length - 1);
    else if (expand && matchesKey(key, "alt+enter")) this.#expand(expand);
    else this.#composer.press(key);
  }

  onCancel(): void {
    const { text } = this.#composer;
    if (text && text !== this.settings.text) this.ui.drafts.set(this.#draftKey, text);
  }

  /** "2" and "1, 3" name options, unless that is how an option reads. */
  #answerFor(typed: string): string {
    const { options = [] } = this.settings;
    if (typed === "") return options[this.#option] ?? "";
    const words = [...new Set(typed.match(/[^ ,]+/g))];
    const picked = words.map((word) => (/^\d+$/.test(word) ? options[Number(word) - 1] : undefined));
    return picked.length === 0 || picked.includes(undefined) || options.includes(typed) ? typed : picked.join(", ");
  }

  async #submit(typed: string): Promise<void> {
    const { ui, settings } = this;
    const text = this.#answerFor(typed);
    if (!text && !settings.mayBeEmpty) return;
    ui.close();
    if (await ui.attempt("", () => settings.submit(text), { holdsKeys: true })) return;
    this.#composer.text = typed;
    ui.open(this);
  }

  #expand(expand: (text: string) => Promise<string>): void {
    const composer = this.#composer;
    const { text } = composer;
    void this.ui.attempt("An agent is expanding it…", async () => {
      const brief = await expand(text);
      composer.text = composer.text === text ? brief : `${composer.text}\n\n${brief}`;
      return "Edit the brief, then press Enter.";
    });
  }
}
