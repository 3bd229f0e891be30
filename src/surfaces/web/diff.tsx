import type { JSX } from "preact";
import { useMemo, useState } from "preact/hooks";
import { type DiffLine, diffLines } from "../../core/diff.js";
import { escapeInvisible } from "../../core/format.js";
import { Code } from "./markdown.js";

const LINES_AT_ONCE = 150;

export const SIGNS: Partial<Record<DiffLine["kind"], string>> = { added: "+", removed: "−" };

interface FileDiff {
  path: string;
  lines: DiffLine[];
}

function filesOf(diff: string): FileDiff[] {
  const files: FileDiff[] = [];
  for (const line of diffLines(diff)) {
    if (line.kind === "file") files.push({ path: line.text, lines: [] });
    else if (files.length === 0) files.push({ path: "", lines: [line] });
    else files.at(-1)?.lines.push(line);
  }
  return files;
}

function FileView({ file: { path, lines } }: { file: FileDiff }): JSX.Element {
  const [shown, setShown] = useState(LINES_AT_ONCE);
  return (
    <div class="file">
      {path && <div class="file-name">{escapeInvisible(path)}</div>}
      {lines.slice(0, shown).map(({ kind, text, before, after = before }, index) => (
        <div key={index} class={`line ${kind}`}>
          {after === undefined ? (
            text
          ) : (
            <>
              <span class="number">{after}</span>
              <span class="sign">{SIGNS[kind]}</span>
              <span class="text">
                <Code code={escapeInvisible(text)} language={path.split(".").at(-1)} />
              </span>
            </>
          )}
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

/** A diff to read in passing, as in a request or a tool call. */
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
