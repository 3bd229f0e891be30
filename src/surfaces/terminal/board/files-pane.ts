import { visibleWidth } from "@earendil-works/pi-tui";
import { escapeInvisible, plural } from "../../../core/format.js";
import type { ChangedFile } from "../../../presenters/changed-files.js";
import type { Paint } from "../../../text/format.js";
import { type Content, clamp, type Size, selectionMark, spread } from "./drawing.js";
import type { Review } from "./review.js";

const STATUS_MARKS = {
  added: ["A", "green"],
  deleted: ["D", "red"],
  renamed: ["R", "blue"],
  modified: ["M", "yellow"],
} as const;

/** A file's name may hold a line break. */
export const visiblePath = (path: string): string => escapeInvisible(path).replaceAll("\n", "\\n");

/** The end of a path says the most. */
function shortPath(path: string, width: number): string {
  const letters = [...visiblePath(path)];
  return letters.length > width ? `…${letters.slice(letters.length - width + 1).join("")}` : letters.join("");
}

export function statusMark({ status }: ChangedFile, paint: Paint): string {
  const [letter, colour] = STATUS_MARKS[status];
  return paint(colour, letter);
}

export function lineCounts({ isBinary, added, removed }: ChangedFile, paint: Paint): string {
  const counts = [added > 0 && paint("green", `+${added}`), removed > 0 && paint("red", `-${removed}`)];
  return isBinary ? paint("dim", "binary") : counts.filter(Boolean).join(" ");
}

export function drawFiles(
  review: Review | undefined,
  { leftOut, hasFocus }: { leftOut: ReadonlySet<string>; hasFocus: boolean },
  { width, height }: Size,
  paint: Paint,
): Content {
  if (!review?.change) return { title: "Files", lines: review?.isLoading ? [" …"] : [] };
  const { files, since } = review.change;
  const title = since ? `Files since run ${since}` : "Files";
  if (files.length === 0) return { title, lines: [paint("dim", " No changes")] };

  const row = (file: ChangedFile): string => {
    const isSelected = hasFocus && file === review.file;
    const isLeftOut = leftOut.has(file.path);
    const comments = review.commentsOn(file).filter(({ status }) => status !== "dismissed").length;
    const facts = [
      comments > 0 && paint("cyan", `●${comments}`),
      review.isViewed(file) && paint("green", "✓"),
      isLeftOut ? paint("yellow", "left out") : lineCounts(file, paint),
    ];
    const right = ` ${facts.filter(Boolean).join(" ")} `;
    const path = shortPath(file.path, width - 3 - visibleWidth(right));
    const name = isLeftOut ? paint(["dim", "strikethrough"], path) : path;
    const left = `${selectionMark(isSelected, paint)}${statusMark(file, paint)} ${isSelected ? paint("bold", name) : name}`;
    return spread(left, right, width);
  };
  const top = clamp(review.index - Math.floor(height / 2), 0, files.length - height);
  const position = hasFocus ? `${review.index + 1} of ${files.length}` : plural(files.length, "file");
  return { title, lines: files.slice(top, top + height).map(row), position };
}
