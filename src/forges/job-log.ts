import { plain } from "../text/format.js";

const EXCERPT_CHARS = 6000;
const LINE_CHARS = 400;
const LAST_LINES = 30;
const LINES_BEFORE = 3;
const LINES_AFTER = 10;

const TIMESTAMP = /^\uFEFF?\d{4}-\d\d-\d\dT[\d:.]+Z (\d\d[OE][ +])?/;
const SECTION_MARK = /^##\[(end)?group\]|section_(start|end):\d+:\S+/g;
/** What follows is the runner tidying up. */
const CLEAN_UP = /^(Post job cleanup|Cleaning up (orphan processes|project directory))/;
const FAILURE = /\b(errors?|fail(s|ed|ing|ure)?|panic(ked)?|exception|traceback|not ok)\b|\wError\b|[✗✘✕×]/i;
const NO_FAILURE = /\b0 (errors|fail)|^\s*([✓✔√]|ok\b|PASS\b)|\.\.\. ok$|PASSED/;

/** The useful part of a failed job's log: its last lines, and those around its failures, the latest first to be kept. */
export function excerptOfLog(log: string): string {
  const all = log.split(/\r?\n/).map((line) => {
    // A progress bar redraws its line.
    const shown = plain(line.slice(line.lastIndexOf("\r") + 1));
    return shown.replace(TIMESTAMP, "").replace(SECTION_MARK, "").slice(0, LINE_CHARS).trimEnd();
  });
  const end = all.findIndex((line) => CLEAN_UP.test(line));
  const lines = all.slice(0, end === -1 ? undefined : end).filter(Boolean);

  const kept = new Set<number>();
  let room = EXCERPT_CHARS;
  function keep(from: number, to: number): void {
    for (let at = Math.min(to, lines.length - 1); at >= Math.max(from, 0) && room > 0; at--) {
      if (!kept.has(at)) room -= (lines[at] as string).length + 1;
      kept.add(at);
    }
  }
  keep(lines.length - LAST_LINES, lines.length);
  for (const [at, line] of [...lines.entries()].reverse())
    if (FAILURE.test(line) && !NO_FAILURE.test(line)) keep(at - LINES_BEFORE, at + LINES_AFTER);
  return [...kept]
    .sort((a, b) => a - b)
    .flatMap((at) => (at === 0 || kept.has(at - 1) ? lines[at] : ["[…]", lines[at]]))
    .join("\n");
}
