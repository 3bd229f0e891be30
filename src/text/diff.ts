import { type DiffLine, diffLines, megabytes } from "../core/diff.js";
import { escapeInvisible, plural } from "../core/format.js";
import { columns, type Paint } from "./format.js";

export function renderDiff(diff: string, paint: Paint): string {
  return escapeInvisible(diff.replaceAll("\r\n", "\n").trimEnd())
    .split("\n")
    .map((line) => {
      if (/^(diff --git |\+\+\+ |--- )/.test(line)) return paint("bold", line);
      if (line.startsWith("@@")) return paint("cyan", line);
      if (line.startsWith("+")) return paint("green", line);
      return line.startsWith("-") ? paint("red", line) : line;
    })
    .join("\n");
}

export function renderStat(
  files: { path: string; added: number | null; removed: number | null; bytes?: number }[],
  paint: Paint,
): string {
  const rows = files.map(({ path, added, removed, bytes }) =>
    added === null
      ? [escapeInvisible(path), bytes ? megabytes(bytes) : "binary"]
      : [escapeInvisible(path), paint("green", `+${added}`), paint("red", `-${removed}`)],
  );
  return `${columns(rows)}\n${plural(files.length, "file")} changed`;
}

export function renderDiffLine({ kind, text, before, after }: DiffLine, paint: Paint): string {
  const number = paint("dim", String(after ?? before ?? "").padStart(5));
  const shown = escapeInvisible(text);
  switch (kind) {
    case "file":
      return paint(["bold", "underline"], shown);
    case "hunk":
      return paint("dim", "    ⋮");
    case "remark":
      return paint("dim", `      ${shown}`);
    case "added":
      return `${number} ${paint("green", `+ ${shown}`)}`;
    case "removed":
      return `${number} ${paint("red", `- ${shown}`)}`;
    case "same":
      return `${number}   ${shown}`;
  }
}

export function renderNumberedDiff(diff: string, paint: Paint, maxLines = 2000): string {
  const lines = diffLines(diff).filter(({ kind }, index) => kind !== "hunk" || index > 0);
  const more = lines.length > maxLines ? [paint("dim", `      … and ${lines.length - maxLines} more lines`)] : [];
  return [...lines.slice(0, maxLines).map((line) => renderDiffLine(line, paint)), ...more].join("\n");
}
