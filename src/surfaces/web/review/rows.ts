import { diffWordsWithSpace } from "diff";
import type { DiffLine } from "../../../core/diff.js";

const MAX_COMPARED_CHARS = 1000;
/** With less in common than this, marking the words would mark nearly all. */
const MIN_SHARED = 0.4;
const MAX_HIGHLIGHTED_CHARS = 20_000;
const INSIDE_COMMENT = /^\s+\*( |\/|$)/;

/** A stretch of a line that is drawn in one way. */
interface Piece {
  text: string;
  /** What it is, such as "keyword". */
  scope?: string;
  isChanged?: boolean;
}

/** Each removed line and the added line that takes its place, both ways. */
export function partnersOf(lines: DiffLine[]): Map<DiffLine, DiffLine> {
  const partners = new Map<DiffLine, DiffLine>();
  let removed: DiffLine[] = [];
  let paired = 0;
  for (const line of lines) {
    const partner = line.kind === "added" && removed[paired++];
    if (partner) partners.set(partner, line).set(line, partner);
    if (line.kind === "same" || (line.kind === "removed" && paired > 0)) {
      removed = [];
      paired = 0;
    }
    if (line.kind === "removed") removed.push(line);
  }
  return partners;
}

export function sideBySide(lines: DiffLine[], partners: Map<DiffLine, DiffLine>): (DiffLine | undefined)[][] {
  return lines.flatMap((line) => {
    if (line.kind === "removed") return [[line, partners.get(line)]];
    if (line.kind === "added") return partners.has(line) ? [] : [[undefined, line]];
    return [line.kind === "same" ? [line, line] : [line]];
  });
}

/** A line's text in pieces. Those that its partner lacks are `isChanged`. */
export function wordsOf({ text }: DiffLine, partner?: DiffLine): Piece[] {
  if (!partner || text.length + partner.text.length > MAX_COMPARED_CHARS) return [{ text }];
  const pieces = diffWordsWithSpace(partner.text, text).filter(({ removed }) => !removed);
  const shared = pieces.reduce((sum, { added, value }) => sum + (added ? 0 : value.length), 0);
  if (shared < MIN_SHARED * text.length) return [{ text }];
  return pieces.map(({ value, added }) => ({ text: value, isChanged: added }));
}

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
