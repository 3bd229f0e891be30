export interface DiffLine {
  kind: "file" | "hunk" | "added" | "removed" | "same" | "remark";
  text: string;
  before?: number;
  after?: number;
  /** The changed line ends with a carriage return, which `text` leaves out. */
  crlf?: true;
}

/** Starts the header line that Baton puts in place of a file's hunks. */
export const OMITTED_MARK = "Content left out: ";

/** A unified diff line by line, with line numbers. Git's file headers become one line each. */
export function diffLines(diff: string): DiffLine[] {
  const lines: DiffLine[] = [];
  let [before, after, inHeader] = [0, 0, false];
  for (const whole of diff.replace(/\n$/, "").split("\n")) {
    const line = whole.replace(/\r$/, "");
    const [text, ending] = [line.slice(1), line !== whole && ({ crlf: true } as const)];
    if (line.startsWith("diff --git ")) {
      inHeader = true;
      const names = line.slice("diff --git ".length);
      lines.push({ kind: "file", text: names.slice(Math.ceil(names.length / 2)).replace(/^"?b\/|"$/g, "") });
    } else if (line.startsWith("@@")) {
      const [, from = 1, to = 1] = /-(\d+).*?\+(\d+)/.exec(line) ?? [];
      [before, after, inHeader] = [Number(from), Number(to), false];
      lines.push({ kind: "hunk", text: line });
    } else if (inHeader) {
      if (line.startsWith("rename to "))
        (lines.findLast(({ kind }) => kind === "file") as DiffLine).text = line.slice("rename to ".length);
      if (/^(new|deleted|rename from|old mode|Binary)/.test(line) || line.startsWith(OMITTED_MARK))
        lines.push({ kind: "remark", text: line });
    } else if (line.startsWith("+")) lines.push({ kind: "added", text, after: after++, ...ending });
    else if (line.startsWith("-")) lines.push({ kind: "removed", text, before: before++, ...ending });
    else if (line.startsWith(" ")) lines.push({ kind: "same", text, before: before++, after: after++ });
    else if (line) lines.push({ kind: "remark", text: line });
  }
  return lines;
}

/** A diff file by file. */
export const patchesIn = (diff: string): string[] => diff.split(/(?<=\n)(?=diff --git )/).filter(Boolean);

export function diffOfWrite({ path, diff = "" }: { path: string; diff?: string }, workspace: string): string {
  const name = path.replace(`${workspace}/`, "");
  return `diff --git a/${name} b/${name}\n${diff}`;
}

export const megabytes = (bytes: number): string => `${Math.round(bytes / 1e6)} MB`;
