import { diffWordsWithSpace } from "diff";
import type { DiffLine } from "../../../core/diff.js";

const MAX_COMPARED_CHARS = 1000;
/** With less in common than this, marking the words would mark nearly all. */
const MIN_SHARED = 0.4;

/** Each removed line and the added line that takes its place, both ways. */
export function partnersOf(lines: DiffLine[]): Map<DiffLine, DiffLine> {
  const partners = new Map<DiffLine, DiffLine>();
  let [removed, paired]: [DiffLine[], number] = [[], 0];
  for (const line of lines) {
    const partner = line.kind === "added" && removed[paired++];
    if (partner) partners.set(partner, line).set(line, partner);
    if (line.kind === "same" || (line.kind === "removed" && paired > 0)) [removed, paired] = [[], 0];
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
export function wordsOf({ text }: DiffLine, partner?: DiffLine): { text: string; isChanged?: boolean }[] {
  if (!partner || text.length + partner.text.length > MAX_COMPARED_CHARS) return [{ text }];
  const pieces = diffWordsWithSpace(partner.text, text).filter(({ removed }) => !removed);
  const shared = pieces.reduce((sum, { added, value }) => sum + (added ? 0 : value.length), 0);
  if (shared < MIN_SHARED * text.length) return [{ text }];
  return pieces.map(({ value, added }) => ({ text: value, isChanged: added }));
}
