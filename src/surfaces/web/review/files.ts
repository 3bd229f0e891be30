import { parsePatch } from "diff";
import { type DiffLine, diffLines, OMITTED_MARK } from "../../../core/diff.js";

export interface Hunk {
  /** Its first line on each side. */
  before: number;
  after: number;
  heading: string;
  lines: DiffLine[];
}

export interface ChangedFile {
  path: string;
  oldPath: string;
  status: "added" | "deleted" | "renamed" | "modified";
  isBinary: boolean;
  /** What changed about it that its lines do not show. */
  remarks: string[];
  added: number;
  removed: number;
  /** Differs whenever its change does. */
  version: string;
  hunks: Hunk[];
}

const GENERATED =
  /(^|\/)(package-lock\.json|npm-shrinkwrap\.json|pnpm-lock\.yaml|go\.sum|[^/]+\.(lock|snap|map|min\.(js|css)|pb\.go)|[^/]+_pb2\.py)$/;
const MODES: Record<string, string> = { 100644: "plain", 100755: "executable", 120000: "link" };

export const isGenerated = ({ path }: ChangedFile): boolean => GENERATED.test(path);

function hunksOf(body: string): Hunk[] {
  const hunks: Hunk[] = [];
  for (const line of diffLines(body)) {
    const [, before, after, heading = ""] =
      (line.kind === "hunk" && /-(\d+).*?\+(\d+).*?@@ ?(.*)/.exec(line.text)) || [];
    if (before) hunks.push({ before: Number(before), after: Number(after), heading, lines: [] });
    else hunks.at(-1)?.lines.push(line);
  }
  return hunks;
}

function describeLineEndings(removed: DiffLine[], added: DiffLine[]): string | false {
  const endingOf = (lines: DiffLine[]): string | false =>
    lines.length > 0 && (lines.every((it) => it.crlf) ? "CRLF" : lines.every((it) => !it.crlf) && "LF");
  const [from, to] = [endingOf(removed), endingOf(added)];
  return from && to && from !== to && `Line endings: ${from} → ${to}`;
}

function fileOf(patch: string): ChangedFile {
  const bodyAt = patch.indexOf("\n@@ ") + 1 || patch.length;
  const [header, hunks] = [patch.slice(0, bodyAt), hunksOf(patch.slice(bodyAt))];
  const omitted = header.split("\n").find((line) => line.startsWith(OMITTED_MARK));
  // Only the header: a redacted secret can make the hunks' counts wrong, which the parser refuses.
  const [about] = parsePatch(header.replace(/^(--- |\+\+\+ |Content left out).*\n?/gm, ""));
  const { oldFileName = "", newFileName = "", oldMode, newMode, isCreate, isDelete, isRename, isBinary } = about ?? {};
  const [oldPath, path] = [oldFileName.replace(/^a\//, ""), newFileName.replace(/^b\//, "")];
  const lines = hunks.flatMap((hunk) => hunk.lines);
  const [removed, added] = [lines.filter((it) => it.kind === "removed"), lines.filter((it) => it.kind === "added")];
  const mode = oldMode && newMode && `Mode: ${MODES[oldMode] ?? oldMode} → ${MODES[newMode] ?? newMode}`;
  const newKind = isCreate && newMode && newMode !== "100644" && `Mode: ${MODES[newMode] ?? newMode}`;
  return {
    ...{ path, oldPath, hunks, isBinary: isBinary === true, added: added.length, removed: removed.length },
    status: isCreate ? "added" : isDelete ? "deleted" : isRename ? "renamed" : "modified",
    remarks: [mode, newKind, describeLineEndings(removed, added), omitted].filter((it): it is string => Boolean(it)),
    version: `${/^index \w+\.\.(\w+)/m.exec(header)?.[1] ?? oldPath} ${newMode ?? ""}`,
  };
}

export const filesOf = (diff: string): ChangedFile[] =>
  diff
    .split(/(?<=\n)(?=diff --git )/)
    .filter(Boolean)
    .map(fileOf);

/** The line numbers that follow a hunk. */
function endOf(hunk: Hunk | undefined): { before: number; after: number } {
  const next = (side: "before" | "after"): number =>
    (hunk?.lines.findLast((it) => it[side])?.[side] ?? hunk?.[side] ?? 0) + 1;
  return { before: next("before"), after: next("after") };
}

/** How many unchanged lines are hidden above hunk `index`. */
export const gapAbove = ({ hunks }: ChangedFile, index: number): number =>
  Math.max(0, (hunks[index]?.after ?? 0) - endOf(hunks[index - 1]).after);

/** Those lines, from the file's new `text`. Past the last hunk, the rest of the file. */
export function linesAbove(file: ChangedFile, index: number, text: string): DiffLine[] {
  const { before, after } = endOf(file.hunks[index - 1]);
  const end = index < file.hunks.length ? after - 1 + gapAbove(file, index) : undefined;
  return text
    .replace(/\r?\n$/, "")
    .split(/\r?\n/)
    .slice(after - 1, end)
    .map((line, at) => ({ kind: "same", text: line, before: before + at, after: after + at }));
}
