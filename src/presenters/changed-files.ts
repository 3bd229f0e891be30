import { parsePatch } from "diff";
import { type DiffLine, diffLines, OMITTED_MARK, patchesIn } from "../core/diff.js";

export interface Hunk {
  /** Its first line on each side, or the line that follows it where it has none. */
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
  /** Git's mode, where the patch gives it. */
  mode?: string;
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
const EMPTY = "Empty file";
const SUBMODULE = "160000";
const MODES: Record<string, string> = {
  100644: "plain",
  100755: "executable",
  120000: "link",
  [SUBMODULE]: "submodule",
};

const describeMode = (...modes: (string | undefined)[]): string =>
  `Mode: ${modes.map((mode = "") => MODES[mode] ?? mode).join(" → ")}`;

export const isGenerated = ({ path }: ChangedFile): boolean => GENERATED.test(path);

/** A comment on a renamed file's old lines has its old path. */
export const hasPath = ({ path, oldPath }: ChangedFile, given?: string): boolean => given === path || given === oldPath;

/** For a range with no lines, git names the line before it. */
const startOf = (range = ""): number => Number.parseInt(range, 10) + Number(range.endsWith(",0"));

function hunksOf(body: string): Hunk[] {
  const hunks: Hunk[] = [];
  for (const line of diffLines(body)) {
    const [, before, after, heading = ""] = (line.kind === "hunk" && /-(\S+) \+(\S+) @@ ?(.*)/.exec(line.text)) || [];
    if (before) hunks.push({ before: startOf(before), after: startOf(after), heading, lines: [] });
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
  const [header, body] = [patch.slice(0, bodyAt), patch.slice(bodyAt)];
  const omitted = header.split("\n").find((line) => line.startsWith(OMITTED_MARK));
  // Only the header, since the parser does not number the lines.
  const [about] = parsePatch(header.replace(/^(--- |\+\+\+ |Content left out).*\n?/gm, ""));
  const { oldFileName = "", newFileName = "", oldMode, newMode, isCreate, isDelete, isRename, isBinary } = about ?? {};
  const [oldPath, path] = [oldFileName.replace(/^a\//, ""), newFileName.replace(/^b\//, "")];
  const [, oldId, newId, sameMode] = /^index (\w+)\.\.(\w+) ?(\d+)?/m.exec(header) ?? [];
  const mode = newMode ?? oldMode ?? sameMode;
  // A submodule's patch has lines that are in no file.
  const hunks = mode === SUBMODULE ? [] : hunksOf(body);
  const lines = hunks.flatMap((hunk) => hunk.lines);
  const [removed, added] = [lines.filter((it) => it.kind === "removed"), lines.filter((it) => it.kind === "added")];
  const commits = [!isCreate && oldId, !isDelete && newId].flatMap((id) => (id ? id.slice(0, 8) : []));
  const remarks = [
    oldMode && newMode && describeMode(oldMode, newMode),
    isCreate && mode !== "100644" && mode !== SUBMODULE && describeMode(mode),
    mode === SUBMODULE && commits.length > 0 && `Submodule at ${commits.join(" → ")}`,
    (isCreate || isDelete) && !body && !isBinary && !omitted && EMPTY,
    describeLineEndings(removed, added),
    omitted,
  ];
  return {
    path,
    oldPath,
    hunks,
    mode,
    isBinary: isBinary === true,
    added: added.length,
    removed: removed.length,
    status: isCreate ? "added" : isDelete ? "deleted" : isRename ? "renamed" : "modified",
    remarks: remarks.filter((it): it is string => Boolean(it)),
    version: `${newId ?? oldPath} ${newMode ?? ""}`,
  };
}

/** Git gives a file that changes its kind, as to a link, as one deleted and one added. */
function joinKinds(old: ChangedFile, file: ChangedFile): ChangedFile {
  const remarks = [...old.remarks, ...file.remarks].filter((it) => it !== describeMode(file.mode) && it !== EMPTY);
  return {
    ...file,
    status: "modified",
    removed: old.removed,
    hunks: [...old.hunks, ...file.hunks],
    remarks: [describeMode(old.mode, file.mode), ...remarks],
  };
}

/** Each path once, with a submodule's files in place of the submodule. */
export function filesOf(diff: string): ChangedFile[] {
  const files: ChangedFile[] = [];
  for (const file of patchesIn(diff).map(fileOf)) {
    const isOtherKind = files.at(-1)?.path === file.path && file.status === "added";
    files.push(isOtherKind ? joinKinds(files.pop() as ChangedFile, file) : file);
  }
  return files.filter(({ path, mode }) => mode !== SUBMODULE || !files.some((it) => it.path.startsWith(`${path}/`)));
}

/** The line numbers that follow a hunk. */
function endOf(hunk: Hunk | undefined): { before: number; after: number } {
  const next = (side: "before" | "after"): number =>
    hunk ? hunk[side] + hunk.lines.filter((it) => it[side] !== undefined).length : 1;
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
