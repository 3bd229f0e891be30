import { applyEdits, modify } from "jsonc-parser";

/** A settings file's text with one value set, or removed if undefined. Comments stay. */
export function withSetting(source: string, path: string[], value: unknown): string {
  return applyEdits(source, modify(source, path, value, { formattingOptions: { insertSpaces: true, tabSize: 2 } }));
}
