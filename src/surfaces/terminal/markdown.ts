import { Markdown, type MarkdownTheme } from "@earendil-works/pi-tui";
import { replaceFormulas } from "../../presenters/formulas.js";
import { type Paint, plain } from "../../text/format.js";

/** Marks the lines that are left out. `plain` has removed it from the text itself. */
const FENCE = "\x01";

let highlighter: typeof import("./highlight.js") | undefined;

/** It is large, so it loads after the first screen is up. */
export async function loadHighlighter(): Promise<void> {
  highlighter ??= await import("./highlight.js");
}

export function markdownLines(text: string, width: number, paint: Paint): string[] {
  const as = (style: Parameters<Paint>[0]) => (piece: string) => paint(style, piece);
  const theme: MarkdownTheme = {
    heading: as(["bold", "cyan"]),
    link: as("underline"),
    linkUrl: as("dim"),
    code: (piece) => paint(/^\$.+\$$/.test(piece) ? "magenta" : "cyan", piece),
    codeBlock: (piece) => piece,
    codeBlockBorder: () => FENCE,
    quote: as("italic"),
    quoteBorder: as("dim"),
    hr: as("dim"),
    listBullet: as("dim"),
    bold: as("bold"),
    italic: as("italic"),
    strikethrough: as("strikethrough"),
    underline: as("underline"),
    highlightCode: (code, language = "") => (highlighter?.highlight(code, language, paint) ?? code).split("\n"),
  };
  const source = replaceFormulas(plain(text), (formula) => `\`${formula.replaceAll("\n", " ")}\``);
  const lines = new Markdown(source, 0, 0, theme).render(width);
  return lines.filter((line) => !line.includes(FENCE)).map((line) => line.trimEnd());
}
