import { Editor, matchesKey, type SelectListTheme, type TUI } from "@earendil-works/pi-tui";
import { type Paint, plain } from "../../text/format.js";
import { type Completions, completer } from "./completion.js";
import type { Screen } from "./screen.js";

const [PASTE_START, PASTE_END] = ["\x1b[200~", "\x1b[201~"];
const CHIP = /\[pasted #(\d+), \d+ lines\]/g;

function listTheme(paint: Paint): SelectListTheme {
  const [chosen, dim] = [(text: string) => paint(["bold", "cyan"], text), (text: string) => paint("dim", text)];
  return { selectedPrefix: chosen, selectedText: chosen, description: dim, scrollInfo: dim, noMatch: dim };
}

/** The text box of both screens. */
export class Composer {
  readonly #editor: Editor;
  readonly #pastes: string[] = [];

  /** `isPasted` says that the text starts with a folded paste. */
  constructor(
    screen: Screen,
    paint: Paint,
    onSubmit: (text: string, isPasted: boolean) => void,
    completions?: Completions,
  ) {
    // The editor needs only the terminal's size and a way to ask for a repaint.
    this.#editor = new Editor(
      screen as unknown as TUI,
      { borderColor: (line) => paint("dim", line), selectList: listTheme(paint) },
      { paddingX: 1 },
    );
    this.#editor.focused = true;
    this.#editor.onSubmit = (text) => onSubmit(this.#expand(text), text.search(CHIP) === 0);
    if (completions) this.#editor.setAutocompleteProvider(completer(completions));
  }

  get text(): string {
    return this.#expand(this.#editor.getExpandedText());
  }

  set text(text: string) {
    this.#editor.setText(plain(text));
  }

  get isCompleting(): boolean {
    return this.#editor.isShowingAutocomplete();
  }

  remember(text: string): void {
    this.#editor.addToHistory(text);
  }

  press(key: string): void {
    const pasted = key.startsWith(PASTE_START)
      ? key.slice(PASTE_START.length, -PASTE_END.length).replace(/\r\n?/g, "\n")
      : "";
    if (pasted.includes("\n")) {
      this.#editor.insertTextAtCursor(
        `[pasted #${this.#pastes.push(pasted)}, ${pasted.trimEnd().split("\n").length} lines]`,
      );
      return;
    }
    const wasCompleting = this.isCompleting;
    this.#editor.handleInput(key);
    // Completing a folder goes on into it.
    if (wasCompleting && matchesKey(key, "tab") && this.#editor.getText().endsWith("/")) {
      // Only a letter opens the list, so the last two characters are typed again.
      const letter = [...this.#editor.getText()].at(-2) ?? "";
      for (const retyped of ["\x7f", "\x7f", letter, "/"]) this.#editor.handleInput(retyped);
    }
  }

  render(width: number): string[] {
    return this.#editor.render(width);
  }

  #expand(text: string): string {
    return text.replace(CHIP, (chip, number) => this.#pastes[number - 1] ?? chip);
  }
}
