import type { ComponentChildren, JSX } from "preact";
import { useMemo, useState } from "preact/hooks";
import { type DiffLine, diffLines } from "../../core/diff.js";
import { escapeInvisible } from "../../core/format.js";
import { Code } from "./markdown.js";

const LINES_AT_ONCE = 150;
const SIGNS: Partial<Record<DiffLine["kind"], string>> = { added: "+", removed: "−" };

export interface FileDiff {
  path: string;
  lines: DiffLine[];
}

export function filesOf(diff: string): FileDiff[] {
  const files: FileDiff[] = [];
  for (const line of diffLines(diff)) {
    if (line.kind === "file") files.push({ path: line.text, lines: [] });
    else if (files.length === 0) files.push({ path: "", lines: [line] });
    else files.at(-1)?.lines.push(line);
  }
  return files;
}

/** Removed lines beside the added ones that follow them. */
function sideBySide(lines: DiffLine[]): (DiffLine | undefined)[][] {
  const rows: (DiffLine | undefined)[][] = [];
  let unpaired = 0;
  for (const line of lines) {
    if (line.kind === "added" && unpaired > 0) (rows.at(-unpaired--) as DiffLine[])[1] = line;
    else
      rows.push(
        line.kind === "added"
          ? [undefined, line]
          : line.kind === "removed"
            ? [line, undefined]
            : line.kind === "same"
              ? [line, line]
              : [line],
      );
    if (line.kind !== "added") unpaired = line.kind === "removed" ? unpaired + 1 : 0;
  }
  return rows;
}

interface FileProps {
  file: FileDiff;
  split?: boolean;
  onComment?(line: DiffLine): void;
  /** What to show under a line. */
  below?(line: DiffLine): ComponentChildren;
}

export function FileView({ file: { path, lines }, split, onComment, below }: FileProps): JSX.Element {
  const [shown, setShown] = useState(LINES_AT_ONCE);
  const rows = useMemo(
    () => (split ? sideBySide(lines.slice(0, shown)) : lines.slice(0, shown).map((line) => [line])),
    [lines, shown, split],
  );

  function cell(line: DiffLine | undefined, side: number): JSX.Element {
    const number = split && side === 0 ? line?.before : (line?.after ?? line?.before);
    if (!line || number === undefined)
      return (
        <div key={side} class={`line ${line?.kind ?? "blank"}`}>
          {line?.text}
        </div>
      );
    return (
      <div key={side} class={`line ${line.kind}`}>
        {onComment ? (
          <button
            type="button"
            class="number"
            aria-label={`Comment on ${line.kind === "removed" ? "old " : ""}line ${number}`}
            onClick={() => onComment(line)}
          >
            {number}
          </button>
        ) : (
          <span class="number">{number}</span>
        )}
        <span class="sign">{SIGNS[line.kind]}</span>
        <span class="text">
          <Code code={escapeInvisible(line.text)} language={path.split(".").at(-1)} />
        </span>
      </div>
    );
  }

  return (
    <div class="file">
      {path && <div class="file-name">{escapeInvisible(path)}</div>}
      {rows.map((row, index) => (
        <div key={index}>
          <div class="diff-row">{row.map(cell)}</div>
          {[...new Set(row)].map((line) => line && below?.(line))}
        </div>
      ))}
      {lines.length > shown && (
        <button type="button" class="more" onClick={() => setShown(shown * 4)}>
          Show more of the {lines.length - shown} other lines
        </button>
      )}
    </div>
  );
}

export function Diff({ diff }: { diff: string }): JSX.Element {
  const files = useMemo(() => filesOf(diff), [diff]);
  return (
    <>
      {files.map((file) => (
        <FileView key={file.path} file={file} />
      ))}
    </>
  );
}
