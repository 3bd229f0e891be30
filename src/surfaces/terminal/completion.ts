import { type AutocompleteItem, type AutocompleteProvider, fuzzyFilter } from "@earendil-works/pi-tui";
import { plain } from "../../text/format.js";

const MAX_ITEMS = 50;

/** What lies directly in the folder being typed, then fuzzy matches from anywhere. */
function matchPaths(paths: string[], typed: string): string[] {
  const depth = typed.lastIndexOf("/") + 1;
  const nearby = paths
    .filter((path) => path.toLowerCase().startsWith(typed.toLowerCase()))
    .map((path) => path.slice(0, path.indexOf("/", depth) + 1 || undefined));
  const anywhere = typed && !typed.endsWith("/") ? fuzzyFilter(paths, typed, (path) => path) : [];
  return [...new Set([...nearby.sort(), ...anywhere])].slice(0, MAX_ITEMS);
}

export interface Completions {
  commands(): AutocompleteItem[];
  paths(): Promise<string[]>;
}

export function completer({ commands, paths }: Completions): AutocompleteProvider {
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
