import type { ComponentChildren, JSX } from "preact";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import type { DiffLine } from "../../../core/diff.js";
import { escapeInvisible } from "../../../core/format.js";
import { SIGNS } from "../diff.js";
import { useLoaded } from "../hooks.js";
import { highlightLines, partnersOf, sideBySide, withSyntax, wordsOf } from "./rows.js";

const ROWS_IN_A_BLOCK = 50;
const ROW_PX = 21;
const MARGIN_PX = 1200;

/** Draws its content only near the visible part of the pane, and holds its place otherwise. */
export function WhenVisible({ estimate, draw }: { estimate: number; draw(): ComponentChildren }): JSX.Element {
  const element = useRef<HTMLDivElement>(null);
  const [height, setHeight] = useState<number | undefined>(estimate);
  useLayoutEffect(() => {
    const block = element.current as HTMLDivElement;
    const observer = new IntersectionObserver(
      (entries) => {
        const { isIntersecting, boundingClientRect } = entries.at(-1) as IntersectionObserverEntry;
        if (isIntersecting) setHeight(undefined);
        else if (!block.contains(document.activeElement)) setHeight(boundingClientRect.height);
      },
      { root: block.closest(".pane"), rootMargin: `${MARGIN_PX}px 0px` },
    );
    observer.observe(block);
    return () => observer.disconnect();
  }, []);
  return (
    <div ref={element} style={{ height }}>
      {height === undefined && draw()}
    </div>
  );
}

export interface LineOptions {
  language?: string;
  isSplit: boolean;
  isSelected(line: DiffLine): boolean;
  /** What pressing the line's number does, if anything. */
  commentOn(line: DiffLine): (() => void) | undefined;
  below(line: DiffLine): ComponentChildren;
}

type Row = (DiffLine | undefined)[];

interface BlockProps {
  rows: Row[];
  partners: Map<DiffLine, DiffLine>;
  options: LineOptions;
}

function Block({ rows, partners, options }: BlockProps): JSX.Element {
  const { language = "", isSplit, isSelected, commentOn, below } = options;
  const highlighter = useLoaded(() => import("../../../presenters/highlight.js"));
  const syntax = useMemo(() => {
    const lines = [...new Set(rows.flat())].filter((line) => line !== undefined);
    return highlighter && highlightLines(lines, (code) => highlighter.tokenize(code, language));
  }, [highlighter, rows]);

  function cell(line: DiffLine | undefined, side: number): JSX.Element {
    const number = isSplit && side === 0 ? line?.before : (line?.after ?? line?.before);
    if (!line || number === undefined)
      return (
        <div key={side} class={`line ${line?.kind ?? "blank"}`}>
          {line?.text}
        </div>
      );
    const partner = partners.get(line);
    const onComment = commentOn(line);
    const pieces = withSyntax(wordsOf(line, partner), syntax?.get(line) ?? [{ text: line.text }]);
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
          {pieces.map(({ text, scope, isChanged }, at) =>
            isChanged ? (
              <mark key={at}>{escapeInvisible(text)}</mark>
            ) : (
              <span key={at} class={scope && `token-${scope}`}>
                {escapeInvisible(text)}
              </span>
            ),
          )}
          {line.crlf && partner && !partner.crlf && <mark title="A carriage return">\r</mark>}
        </span>
      </div>
    );
  }

  return (
    <>
      {rows.map((row, at) => (
        <div key={at}>
          <div class="diff-row">{row.map(cell)}</div>
          {[...new Set(row)].map((line) => line && below(line))}
        </div>
      ))}
    </>
  );
}

export function Lines({ lines, options }: { lines: DiffLine[]; options: LineOptions }): JSX.Element {
  const partners = useMemo(() => partnersOf(lines), [lines]);
  const blocks = useMemo(() => {
    const rows = options.isSplit ? sideBySide(lines, partners) : lines.map((it) => [it]);
    const length = Math.ceil(rows.length / ROWS_IN_A_BLOCK);
    return Array.from({ length }, (_, at) => rows.slice(at * ROWS_IN_A_BLOCK, (at + 1) * ROWS_IN_A_BLOCK));
  }, [lines, options.isSplit]);
  return (
    <>
      {blocks.map((rows, at) => (
        <WhenVisible
          key={at}
          estimate={rows.length * ROW_PX}
          draw={() => <Block rows={rows} partners={partners} options={options} />}
        />
      ))}
    </>
  );
}
