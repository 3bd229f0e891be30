import type { DiffLine } from "../../../core/diff.js";

export interface Piece {
  text: string;
  /** What it is, such as "keyword". */
  scope?: string;
  isChanged?: boolean;
}

const MAX_HIGHLIGHTED_CHARS = 20_000;
const INSIDE_COMMENT = /^\s+\*( |\/|$)/;

function piecesOfSide(lines: DiffLine[], tokenize: (code: string) => Piece[]): Piece[][] {
  const code = lines.map(({ text }) => text).join("\n");
  if (code.length > MAX_HIGHLIGHTED_CHARS) return lines.map(({ text }) => [{ text }]);
  // A hunk often starts in the middle of a function's comment.
  const opening = INSIDE_COMMENT.test(lines[0]?.text ?? "") ? "/*" : "";
  const pieces: Piece[][] = [[]];
  for (const { text, scope } of tokenize(`${opening}\n${code}`))
    for (const [at, part] of text.split("\n").entries()) {
      if (at > 0) pieces.push([]);
      if (part) pieces.at(-1)?.push({ text: part, scope });
    }
  return pieces.slice(1);
}

/** Each side's lines are read together, so that a comment or a string can span several. */
export function highlightLines(lines: DiffLine[], tokenize: (code: string) => Piece[]): Map<DiffLine, Piece[]> {
  const highlighted = new Map<DiffLine, Piece[]>();
  const sides = lines.some(({ kind }) => kind === "removed") ? (["before", "after"] as const) : (["after"] as const);
  for (const side of sides) {
    const own = lines.filter((line) => line[side] !== undefined);
    for (const [at, pieces] of piecesOfSide(own, tokenize).entries()) highlighted.set(own[at] as DiffLine, pieces);
  }
  return highlighted;
}

/** One line's changed words whole, and the rest in the pieces of its syntax. */
export function withSyntax(words: Piece[], syntax: Piece[]): Piece[] {
  let end = 0;
  return words.flatMap((word) => {
    const start = end;
    end += word.text.length;
    return word.isChanged ? word : slice(syntax, start, end);
  });
}

function slice(pieces: Piece[], start: number, end: number): Piece[] {
  let offset = 0;
  return pieces.flatMap(({ text, scope }) => {
    const part = text.slice(Math.max(start - offset, 0), Math.max(end - offset, 0));
    offset += text.length;
    return part ? { text: part, scope } : [];
  });
}
