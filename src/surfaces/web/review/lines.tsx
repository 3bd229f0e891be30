import type { ComponentChildren, JSX } from "preact";
import { useMemo } from "preact/hooks";
import type { DiffLine } from "../../../core/diff.js";
import { escapeInvisible } from "../../../core/format.js";
import { SIGNS } from "../diff.js";
import { Code } from "../markdown.js";
import { partnersOf, sideBySide, wordsOf } from "./rows.js";
import { WhenVisible } from "./visible.js";

const ROWS_IN_A_BLOCK = 50;
const ROW_PX = 24;

export interface LineOptions {
  language?: string;
  isSplit: boolean;
  isSelected(line: DiffLine): boolean;
  /** What pressing the line's number does, if anything. */
  commentOn(line: DiffLine): (() => void) | undefined;
  below(line: DiffLine): ComponentChildren;
}

export function Lines({ lines, options }: { lines: DiffLine[]; options: LineOptions }): JSX.Element {
  const { language, isSplit, isSelected, commentOn, below } = options;
  const partners = useMemo(() => partnersOf(lines), [lines]);
  const rows = useMemo(() => (isSplit ? sideBySide(lines, partners) : lines.map((it) => [it])), [lines, isSplit]);

  function cell(line: DiffLine | undefined, side: number): JSX.Element {
    const number = isSplit && side === 0 ? line?.before : (line?.after ?? line?.before);
    if (!line || number === undefined)
      return (
        <div key={side} class={`line ${line?.kind ?? "blank"}`}>
          {line?.text}
        </div>
      );
    const [partner, onComment] = [partners.get(line), commentOn(line)];
    const label = `Comment on ${line.kind === "removed" || (isSplit && side === 0) ? "old " : ""}line ${number}`;
    return (
      <div key={side} class={`line ${line.kind} ${isSelected(line) ? "selected" : ""}`}>
        {onComment ? (
          <button type="button" class="number" aria-label={label} onClick={onComment}>
            {number}
          </button>
        ) : (
          <span class="number">{number}</span>
        )}
        <span class="sign">{SIGNS[line.kind]}</span>
        <span class="text">
          {wordsOf(line, partner).map(({ text, isChanged }, at) =>
            isChanged ? (
              <mark key={at}>{escapeInvisible(text)}</mark>
            ) : (
              <Code key={at} code={escapeInvisible(text)} language={language} />
            ),
          )}
          {line.crlf && partner && !partner.crlf && <mark title="A carriage return">␍</mark>}
        </span>
      </div>
    );
  }

  const drawRow = (row: (DiffLine | undefined)[], at: number): JSX.Element => (
    <div key={at}>
      <div class="diff-row">{row.map(cell)}</div>
      {[...new Set(row)].map((line) => line && below(line))}
    </div>
  );
  const starts = Array.from({ length: Math.ceil(rows.length / ROWS_IN_A_BLOCK) }, (_, at) => at * ROWS_IN_A_BLOCK);
  return (
    <>
      {starts.map((start) => (
        <WhenVisible
          key={start}
          estimate={Math.min(ROWS_IN_A_BLOCK, rows.length - start) * ROW_PX}
          draw={() => rows.slice(start, start + ROWS_IN_A_BLOCK).map(drawRow)}
        />
      ))}
    </>
  );
}
