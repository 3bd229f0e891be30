import { Readable } from "node:stream";
import { constants, createDeflate, inflateSync } from "node:zlib";
import type { SizedChange } from "./large-files.js";
import { asBytes } from "./latin1.js";

// Git's patch format: how a patch divides into files, and the patches of the files that git could write only by holding
// them in memory. Texts are bytes, as latin1.

/** Every line of content has a mark in front, so only a file's header can start like this. */
const NEXT_FILE = "\ndiff --git ";

/** A patch file by file. Each character stands for one byte (latin1), since a patch need not be UTF-8. */
export async function* filePatches(chunks: AsyncIterable<Buffer>): AsyncGenerator<string> {
  let [file, rest] = ["", ""];
  for await (const chunk of chunks) {
    rest += chunk.toString("latin1");
    for (let end = rest.indexOf(NEXT_FILE); end !== -1; end = rest.indexOf(NEXT_FILE)) {
      yield file + rest.slice(0, end + 1);
      [file, rest] = ["", rest.slice(end + 1)];
    }
    // Only the last few characters can be the start of the next header, so only they are searched again.
    file += rest.slice(0, -NEXT_FILE.length);
    rest = rest.slice(-NEXT_FILE.length);
  }
  if (file || rest) yield file + rest;
}

const NO_FILE = "000000";

function quoted(name: string): string {
  const octal = (char: string): string => `\\${char.charCodeAt(0).toString(8).padStart(3, "0")}`;
  const escaped = name.replace(/["\\]/g, "\\$&").replace(/[^ -~\x80-\xff]/g, octal);
  return escaped === name ? name : `"${escaped}"`;
}

export interface LargePatch {
  header: string;
  change: SizedChange;
  /** False if only its name or mode changes. */
  hasContent: boolean;
}

function modeLines({ modeBefore, mode }: SizedChange): string[] {
  if (modeBefore === NO_FILE) return [`new file mode ${mode}`];
  if (mode === NO_FILE) return [`deleted file mode ${modeBefore}`];
  return modeBefore === mode ? [] : [`old mode ${modeBefore}`, `new mode ${mode}`];
}

function patchOf(change: SizedChange, prefix: string, oldPath = change.path): LargePatch {
  const { before, after, mode, modeBefore } = change;
  const [from, to] = [asBytes(prefix) + oldPath, asBytes(prefix) + change.path];
  const hasContent = before !== after;
  const lines = [
    `diff --git ${quoted(`a/${from}`)} ${quoted(`b/${to}`)}`,
    ...modeLines(change),
    ...(from === to ? [] : ["similarity index 100%", `rename from ${quoted(from)}`, `rename to ${quoted(to)}`]),
    ...(hasContent ? [`index ${before}..${after}${mode === modeBefore ? ` ${mode}` : ""}`] : []),
  ];
  return { header: `${lines.join("\n")}\n`, change, hasContent };
}

/** A patch cannot turn a file into a link, so it deletes the one and adds the other. */
function withoutTypeChange(change: SizedChange): SizedChange[] {
  if (change.status !== "T") return [change];
  const none = change.after.replace(/./g, "0");
  return [
    { ...change, status: "D", mode: NO_FILE, after: none, bytes: 0 },
    { ...change, status: "A", modeBefore: NO_FILE, before: none, bytesBefore: 0 },
  ];
}

/** A file that was moved and not edited is a rename. */
export function largePatches(changes: SizedChange[], prefix: string): LargePatch[] {
  const deleted = changes.filter(({ status }) => status === "D");
  const others = changes.flatMap((change) => {
    if (change.status === "D") return [];
    const index = change.status === "A" ? deleted.findIndex(({ before }) => before === change.after) : -1;
    const [source] = index === -1 ? [] : deleted.splice(index, 1);
    if (!source) return withoutTypeChange(change).map((it) => patchOf(it, prefix));
    return patchOf({ ...change, before: source.before, modeBefore: source.modeBefore }, prefix, source.path);
  });
  return [...deleted.map((it) => patchOf(it, prefix)), ...others];
}

export const BINARY_MARK = "GIT binary patch\n";
const DIGITS = Buffer.from("0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~");
/** A line starts with the letter for the number of bytes that it holds, counting from 1. */
const LENGTHS = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
const LINE_BYTES = LENGTHS.length;
const LINE_CHARS = 2 + (LINE_BYTES / 4) * 5;

/** Base 85: five digits for every four bytes. */
function encodeLines(data: Buffer): Buffer {
  const lines = Buffer.allocUnsafe(Math.ceil(data.length / LINE_BYTES) * LINE_CHARS);
  const padded = data.length % 4 === 0 ? data : Buffer.concat([data, Buffer.alloc(3)]);
  let at = 0;
  for (let start = 0; start < data.length; start += LINE_BYTES) {
    const end = Math.min(start + LINE_BYTES, data.length);
    lines[at++] = LENGTHS.charCodeAt(end - start - 1);
    for (let group = start; group < end; group += 4, at += 5) {
      let value = padded.readUInt32BE(group);
      for (let digit = 4; digit >= 0; digit--) {
        const rest = (value / 85) >>> 0;
        lines[at + digit] = DIGITS[value - rest * 85] as number;
        value = rest;
      }
    }
    lines[at++] = 0x0a;
  }
  return lines.subarray(0, at);
}

const VALUES = Uint8Array.from({ length: 128 }, (_, char) => DIGITS.indexOf(char));

function decodeLines(lines: string[]): Buffer {
  const data = Buffer.allocUnsafe(lines.length * LINE_BYTES);
  let at = 0;
  for (const line of lines) {
    for (let group = 0; group * 5 + 1 < line.length; group++) {
      let value = 0;
      for (let digit = 1; digit <= 5; digit++)
        value = value * 85 + (VALUES[line.charCodeAt(group * 5 + digit)] as number);
      data.writeUInt32BE(value, at + group * 4);
    }
    at += LENGTHS.indexOf(line.charAt(0)) + 1;
  }
  return data.subarray(0, at);
}

/** The part of a patch that follows the header and gives a file's whole content. */
export async function* binaryPatch(content: AsyncIterable<Buffer> | Buffer[], bytes: number): AsyncGenerator<Buffer> {
  yield Buffer.from(`${BINARY_MARK}literal ${bytes}\n`);
  const deflate = createDeflate({ level: constants.Z_BEST_SPEED, chunkSize: 64 * 1024 });
  let rest: Buffer = Buffer.alloc(0);
  for await (const chunk of Readable.from(content, { objectMode: false }).compose(deflate)) {
    const data = Buffer.concat([rest, chunk]);
    const whole = data.length - (data.length % LINE_BYTES);
    rest = data.subarray(whole);
    yield encodeLines(data.subarray(0, whole));
  }
  yield Buffer.concat([encodeLines(rest), Buffer.from("\n")]);
}

/** The bytes that a binary patch carries, in each direction. `encoded` is what follows `BINARY_MARK`. */
export function carriedBytes(encoded: string): string[] {
  const hunks = encoded.split("\n\n").filter(Boolean);
  return hunks.map((hunk) => inflateSync(decodeLines(hunk.split("\n").slice(1))).toString("latin1"));
}
