import { tokenize } from "../../presenters/highlight.js";
import type { Paint } from "../../text/format.js";

const COLOURS: Record<string, Parameters<Paint>[0]> = {
  keyword: "magenta",
  literal: "yellow",
  number: "yellow",
  string: "green",
  regexp: "green",
  addition: "green",
  deletion: "red",
  comment: "dim",
  title: "blue",
  attr: "cyan",
  type: "cyan",
  built_in: "cyan",
};

export function highlight(code: string, language: string, paint: Paint): string {
  const painted = tokenize(code, language).map(({ text, scope = "" }) =>
    COLOURS[scope] && text !== "\n" ? paint(COLOURS[scope], text) : text,
  );
  return painted.join("");
}
