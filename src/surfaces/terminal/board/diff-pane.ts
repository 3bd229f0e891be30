import { visibleWidth } from "@earendil-works/pi-tui";
import type { DiffLine } from "../../../core/diff.js";
import { escapeInvisible } from "../../../core/format.js";
import type { CommentView } from "../../../features/comments/actions.js";
import type { ChangedFile } from "../../../presenters/changed-files.js";
import { type Paint, plain } from "../../../text/format.js";
import { wrap } from "../screen.js";
import { type Content, clamp, type Size, selectionMark } from "./drawing.js";
import { type Review, visiblePath } from "./review.js";

/** What the cursor can rest on. */
export type DiffItem = DiffLine | { kind: "comment"; comment: CommentView };

/** One line of the screen. It is painted only when it comes into view, so a huge diff costs little more than a small one. */
interface DiffRow {
  item: number;
  draw(): string;
}

/** Rows kept in view on either side of the cursor. */
const MARGIN = 3;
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

const isChanged = (item: DiffItem | undefined): boolean => item?.kind === "added" || item?.kind === "removed";

/** The diff of the selected file, with its comments and a cursor. */
export class DiffPane {
  #source: { file?: ChangedFile; comments?: CommentView[] } = {};
  #items: DiffItem[] = [];
  #rows: DiffRow[] | undefined;
  #cursor = 0;
  #top = 0;
  #width = 80;
  #height = 20;
  #followsCursor = true;

  constructor(
    readonly review: Review,
    readonly paint: Paint,
  ) {}

  get item(): DiffItem | undefined {
    return this.#currentItems()[this.#cursor];
  }

  move(steps: number): void {
    const { length } = this.#currentItems();
    this.#cursor = clamp(this.#cursor + steps, 0, length - 1);
    this.#followsCursor = true;
  }

  /** To the start of the next or the previous run of changed lines. Says whether this file has one. */
  moveToChange(direction: 1 | -1): boolean {
    const items = this.#currentItems();
    for (let index = this.#cursor + direction; items[index]; index += direction) {
      if (!isChanged(items[index]) || isChanged(items[index - 1])) continue;
      this.move(index - this.#cursor);
      return true;
    }
    return false;
  }

  /** The cursor comes along if it would be left out of view. */
  scroll(lines: number): void {
    const rows = this.#currentRows();
    this.#top = clamp(this.#top + lines, 0, rows.length - this.#height);
    const shown = rows.slice(this.#top, this.#top + this.#height);
    this.#cursor = clamp(this.#cursor, shown[0]?.item ?? 0, shown.at(-1)?.item ?? this.#cursor);
    this.#followsCursor = false;
  }

  draw({ width, height }: Size, hasFocus: boolean): Content {
    const { review, paint } = this;
    review.seenTree = review.change?.tree ?? review.seenTree;
    if (!review.file) {
      const text = review.isLoading ? "…" : plain(review.problem ?? "No changes.");
      return { title: "Diff", lines: wrap(text, width - 2).map((line) => ` ${line}`) };
    }
    if (this.#width !== width || this.#height !== height) this.#followsCursor = true;
    if (this.#width !== width) this.#rows = undefined;
    [this.#width, this.#height] = [width, height];
    const rows = this.#currentRows();
    if (this.#followsCursor) this.#reveal(rows);
    this.#top = clamp(this.#top, 0, rows.length - height);
    const lines = rows
      .slice(this.#top, this.#top + height)
      .map((row) => selectionMark(hasFocus && row.item === this.#cursor, paint) + row.draw());
    const { since, files = [] } = review.change ?? {};
    const position = [
      rows.length > height && `${Math.floor(((this.#top + height) / rows.length) * 100)}%`,
      review.isViewed(review.file) && "viewed",
      `file ${review.index + 1} of ${files.length}`,
    ];
    const title = visiblePath(review.file.path) + (since ? `, since run ${since}` : "");
    return { title, lines, position: position.filter(Boolean).join(" · ") };
  }

  #reveal(rows: DiffRow[]): void {
    const first = rows.findIndex(({ item }) => item === this.#cursor);
    let last = first;
    while (rows[last + 1]?.item === this.#cursor) last++;
    const margin = Math.min(MARGIN, Math.floor((this.#height - 1) / 2));
    this.#top = Math.min(Math.max(this.#top, last + margin + 1 - this.#height), first - margin);
  }

  #currentRows(): DiffRow[] {
    const items = this.#currentItems();
    this.#rows ??= rowsOf(items, this.#width - 2, this.paint);
    return this.#rows;
  }

  /** In a new file the cursor starts at the first change. In the same one it stays on its line. */
  #currentItems(): DiffItem[] {
    const { file, change } = this.review;
    if (file === this.#source.file && change?.comments === this.#source.comments) return this.#items;
    const before = file?.path === this.#source.file?.path ? this.#items[this.#cursor] : undefined;
    this.#source = { file, comments: change?.comments };
    this.#items = file ? itemsOf(file, this.review.commentsOn(file), !change?.since) : [];
    this.#rows = undefined;
    if (!before) [this.#top, this.#followsCursor] = [0, true];
    const index = this.#items.findIndex((it) => (before ? isSameItem(it, before) : isChanged(it)));
    this.#cursor = clamp(index === -1 && before ? this.#cursor : index, 0, this.#items.length - 1);
    return this.#items;
  }
}

function isSameItem(a: DiffItem, b: DiffItem): boolean {
  if (a.kind === "comment") return b.kind === "comment" && a.comment.id === b.comment.id;
  return a.kind === b.kind && a.text === b.text && a.before === b.before && a.after === b.after;
}
