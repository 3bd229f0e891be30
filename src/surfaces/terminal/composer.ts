import {
  type AutocompleteItem,
  type AutocompleteProvider,
  Editor,
  fuzzyFilter,
  matchesKey,
  type SelectListTheme,
  type TUI,
} from "@earendil-works/pi-tui";
import { type Paint, plain } from "../../text/format.js";
import type { Screen } from "./screen.js";

const [PASTE_START, PASTE_END] = ["\x1b[200~", "\x1b[201~"];
const CHIP = /\[pasted #(\d+), \d+ lines\]/g;
const MAX_ITEMS = 50;

export interface Completions {
  commands(): AutocompleteItem[];
  paths(): Promise<string[]>;
}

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
      const number = this.#pastes.push(pasted);
      this.#editor.insertTextAtCursor(`[pasted #${number}, ${pasted.trimEnd().split("\n").length} lines]`);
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

/** What lies directly in the folder being typed, then fuzzy matches from anywhere. */
function matchPaths(paths: string[], typed: string): string[] {
  const depth = typed.lastIndexOf("/") + 1;
  const nearby = paths
    .filter((path) => path.toLowerCase().startsWith(typed.toLowerCase()))
    .map((path) => path.slice(0, path.indexOf("/", depth) + 1 || undefined));
  const anywhere = typed && !typed.endsWith("/") ? fuzzyFilter(paths, typed, (path) => path) : [];
  return [...new Set([...nearby.sort(), ...anywhere])].slice(0, MAX_ITEMS);
}

function completer({ commands, paths }: Completions): AutocompleteProvider {
  return {
    async getSuggestions(lines, line, column, { force }) {
      const before = lines[line]?.slice(0, column) ?? "";
      if (line === 0 && /^\/[^\s/]*$/.test(before)) {
        const all = commands().filter(({ value }) => value.startsWith(before));
        // Enter takes the first, so a name that is complete must not turn into a longer one.
        const items = all.toSorted((a, b) => Number(b.value === before) - Number(a.value === before));
        return items.length > 0 ? { prefix: before, items } : null;
      }
      const prefix = /(?:^|\s)(@"[^"]*|\S*)$/.exec(before)?.[1] ?? "";
      const tag = prefix.startsWith("@") ? "@" : "";
      if (!tag && !force) return null;
      const items = matchPaths(await paths(), prefix.replace(/^@"?/, ""))
        .map(plain)
        .map((path) => ({
          label: path,
          value: tag + (tag && path.includes(" ") ? `"${path}${path.endsWith("/") ? "" : '"'}` : path),
        }));
      return items.length > 0 && items[0]?.value !== prefix ? { prefix, items } : null;
    },

    applyCompletion(lines, cursorLine, column, { value }, prefix) {
      const line = lines[cursorLine] ?? "";
      // Keys may have come in since the list was made, so the word is found afresh.
      const start =
        prefix.startsWith("/") && column === line.length && !line.includes(" ")
          ? 0
          : line.slice(0, column).search(/(@"[^"]*|\S*)$/);
      const typed = line.slice(start, column);
      const head =
        line.slice(0, start) +
        (start === 0 && typed.startsWith("/") && !value.startsWith(typed) ? typed : value) +
        (value.endsWith("/") ? "" : " ");
      return { lines: lines.with(cursorLine, head + line.slice(column)), cursorLine, cursorCol: head.length };
    },
  };
}
