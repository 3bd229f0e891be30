import { createReadStream, existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { basename } from "node:path";
import { distance } from "fastest-levenshtein";
import { isCredentialPath } from "../../../core/credentials.js";
import { plural } from "../../../core/format.js";
import { readLines } from "../../../system/lines.js";
import { isInside } from "../../../system/paths.js";
import { listFiles } from "./search.js";
import { countLines, fields, integer, locate, shorten, type Tool, type ToolContext, text } from "./tool.js";

const LINE_CHARS = 2000;
const MAX_LINE_BYTES = 1024 * 1024;
const READ_WHOLE_BYTES = 256 * 1024;
const MAX_ENTRIES = 500;

/** The one file that a path which does not exist most likely means. */
async function resolveSlip(path: string, context: ToolContext): Promise<string> {
  const { workspace } = context.job;
  if (existsSync(path) || !isInside(path, workspace) || isCredentialPath(path)) return path;
  const wanted = shorten(path, context).toLowerCase();
  const files = await listFiles(workspace, context);
  const likenesses = [
    (file: string) => file === wanted,
    (file: string) => file.endsWith(`/${wanted}`) || wanted.endsWith(`/${file}`),
    (file: string) => file.replace(/\.\w+$/, "") === wanted.replace(/\.\w+$/, ""),
    (file: string) => basename(file) === basename(wanted),
    (file: string) => distance(file, wanted) <= Math.min(2, wanted.length / 8),
  ];
  const found =
    likenesses.map((isLike) => files.filter((file) => isLike(file.toLowerCase()))).find((it) => it.length > 0) ?? [];
  if (found.length === 1) return locate(found[0], context);
  throw new Error(
    `${shorten(path, context)} does not exist.${found.length > 0 ? ` Similar: ${found.slice(0, 10).join(", ")}` : ""}`,
  );
}

async function numberedLines(path: string, first: number, last: number, room: number): Promise<string> {
  const stats = statSync(path);
  if (!stats.isFile()) throw new Error(`${path} is no regular file. For a folder, use list_directory.`);
  const shown: string[] = [];
  let [number, used] = [0, 0];
  const source = stats.size > READ_WHOLE_BYTES ? createReadStream(path) : [readFileSync(path)];
  const onDropped = (bytes: number): unknown =>
    ++number >= first && shown.push(`${number}\t[a line of ${bytes} bytes is not shown]`);
  for await (const line of readLines(source, onDropped, MAX_LINE_BYTES)) {
    if (line.includes("\0")) throw new Error(`${path} is binary or UTF-16 (${stats.size} bytes), so it is not shown.`);
    if (++number < first) continue;
    if (number > last) break;
    const kept =
      line.length > LINE_CHARS ? `${Buffer.from(line.slice(0, LINE_CHARS))}[…]` : line.replace(/^\ufeff|\r$/g, "");
    used += kept.length + 10;
    if (used > room && shown.length > 0)
      return `${shown.join("\n")}\n[The file has ${stats.size} bytes. For more, use line_start: ${number}]`;
    shown.push(`${number}\t${kept}`);
  }
  return shown.join("\n") || `The file has ${number} lines.`;
}

export const readFile: Tool<{ path: string; line_start?: number; line_end?: number }> = {
  name: "read_file",
  description: "Read a text file. Each line comes after its number and a tab, which are no part of it.",
  parameters: fields({ path: text() }, { line_start: integer(), line_end: integer() }),
  readOnly: true,
  async plan({ path: given, line_start = 1, line_end = Number.POSITIVE_INFINITY }, context) {
    const asked = locate(given, context);
    const path = await resolveSlip(asked, context);
    const remark = path === asked ? "" : `${given} does not exist. This is ${shorten(path, context)}:\n`;
    return {
      operations: [{ type: "read", path }],
      found: (output) => plural(countLines(output, /^\d+\t/), "line"),
      run: async () => remark + (await numberedLines(path, line_start, line_end, context.resultChars() - 500)),
    };
  },
};

export const listDirectory: Tool<{ path?: string }> = {
  name: "list_directory",
  description: "List a folder.",
  parameters: fields({}, { path: text() }),
  readOnly: true,
  plan({ path: given }, context) {
    const path = locate(given, context);
    let names: string[] = [];
    return {
      operations: [{ type: "read", path }],
      title: `List: ${shorten(path, context) || "."}`,
      found: () => plural(names.length, "item"),
      run() {
        names = readdirSync(path, { withFileTypes: true })
          .map((it) => it.name + (it.isDirectory() ? "/" : ""))
          .sort();
        const more = names.length > MAX_ENTRIES ? `\n[and ${names.length - MAX_ENTRIES} more]` : "";
        return (names.slice(0, MAX_ENTRIES).join("\n") || "It is empty.") + more;
      },
    };
  },
};
