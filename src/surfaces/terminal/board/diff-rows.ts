import { visibleWidth } from "@earendil-works/pi-tui";
import type { DiffLine } from "../../../core/diff.js";
import { escapeInvisible } from "../../../core/format.js";
import type { CommentView } from "../../../features/comments/actions.js";
import type { ChangedFile } from "../../../presenters/changed-files.js";
import type { Paint } from "../../../text/format.js";
import { wrap } from "../screen.js";
import { visiblePath } from "./files-pane.js";

/** What the cursor can rest on. */
export type DiffItem = DiffLine | { kind: "comment"; comment: CommentView };

/** One line of the screen. It is painted only when it comes into view, so a huge diff costs little more than a small one. */
export interface DiffRow {
  item: number;
  draw(): string;
}

const COMMENT_STATES = { pending: "not sent yet", held: "held back", sent: "sent", dismissed: "dismissed" };
const SIGNS: Partial<Record<DiffLine["kind"], string>> = { added: "+", removed: "-", same: " " };
const letters = new Intl.Segmenter();

/** Each comment follows its line. One whose line is not shown comes first. */
export function itemsOf(file: ChangedFile, comments: CommentView[], hasOldSide: boolean): DiffItem[] {
  const remarks = [
    file.status === "renamed" && `Renamed from ${visiblePath(file.oldPath)}`,
    file.isBinary && "Binary file",
    ...file.remarks,
  ].flatMap((text): DiffLine[] => (text ? [{ kind: "remark", text }] : []));
  const lines = file.hunks.flatMap((hunk): DiffLine[] =>
    hunk.after > 1 ? [{ kind: "hunk", text: hunk.heading }, ...hunk.lines] : hunk.lines,
  );
  const below = new Map<DiffLine | undefined, DiffItem[]>();
  for (const comment of comments) {
    const { place, outdated } = comment;
    const side = place?.side === "old" ? "before" : "after";
    const number = outdated || (side === "before" && !hasOldSide) ? null : (place?.endLine ?? place?.line);
    const line = number ? lines.find((it) => it[side] === number) : undefined;
    below.set(line, [...(below.get(line) ?? []), { kind: "comment", comment }]);
  }
  return [...remarks, ...(below.get(undefined) ?? []), ...lines.flatMap((line) => [line, ...(below.get(line) ?? [])])];
}

/** Code is broken at the edge and not between words, so that every space stays. */
function breakCode(code: string, width: number): string[] {
  if (code.length <= width && /^[ -~]*$/.test(code)) return [code];
  const text = escapeInvisible(code).replaceAll("\t", "   ");
  if (/^[ -~]+$/.test(text)) return text.match(new RegExp(`.{1,${width}}`, "g")) as string[];
  const parts = [""];
  let used = 0;
  for (const { segment } of letters.segment(text)) {
    const columns = visibleWidth(segment);
    if (used + columns > width) {
      parts.push("");
      used = 0;
    }
    parts[parts.length - 1] += segment;
    used += columns;
  }
  return parts;
}

function commentLines(comment: CommentView, width: number, paint: Paint): string[] {
  const { id, author, status, outdated, heldBecause, text, reply, place } = comment;
  const facts = [id, author, place?.line && `line ${place.line}`, outdated && "outdated", COMMENT_STATES[status]];
  const parts = [
    paint("dim", escapeInvisible([...facts, heldBecause].filter(Boolean).join(" · "))),
    status !== "dismissed" && escapeInvisible(text),
    reply && paint("cyan", escapeInvisible(`The agent (${reply.kind}): ${reply.text}`)),
  ];
  const bar = paint(status === "pending" ? "yellow" : "dim", "┃");
  return wrap(parts.filter(Boolean).join("\n"), width - 2).map((line) => `${bar} ${line}`);
}

export function rowsOf(items: DiffItem[], width: number, paint: Paint): DiffRow[] {
  const highest = items.reduce((most, it) => Math.max(most, ("text" in it && (it.after ?? it.before)) || 0), 0);
  const blank = " ".repeat(Math.max(2, String(highest).length));
  const room = Math.max(2, width - blank.length - 3);
  return items.flatMap((it, item): DiffRow[] => {
    const fixed = (lines: string[]): DiffRow[] => lines.map((line) => ({ item, draw: () => `${blank} ${line}` }));
    if (it.kind === "comment") return fixed(commentLines(it.comment, room + 1, paint));
    if (it.kind === "hunk") return fixed([paint("dim", `⋮ ${escapeInvisible(it.text)}`)]);
    if (it.kind === "remark") return fixed(wrap(paint("dim", escapeInvisible(it.text)), room));
    return breakCode(it.text, room).map((code, part) => ({
      item,
      draw() {
        const number = paint("dim", part === 0 ? String(it.after ?? it.before).padStart(blank.length) : blank);
        const text = `${part === 0 ? SIGNS[it.kind] : "↳"} ${code}`;
        return `${number} ${it.kind === "same" ? text : paint(it.kind === "added" ? "green" : "red", text)}`;
      },
    }));
  });
}
