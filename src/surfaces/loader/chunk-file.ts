// All chunks lie in one file, which a process holds open, so that an upgrade cannot take away one that it has yet to load.
// The file has the length of its index in bytes, the index as JSON, and then the chunks.

import { openSync, readSync } from "node:fs";

export const CHUNK_FILE = "chunks.txt";
const LENGTH_DIGITS = 8;

type Index = Record<string, [offset: number, length: number]>;

export function joinChunks(chunks: Map<string, string>): string {
  const index: Index = {};
  let offset = 0;
  for (const [name, text] of chunks) {
    index[name] = [offset, Buffer.byteLength(text)];
    offset += Buffer.byteLength(text);
  }
  const head = `${JSON.stringify(index)}\n`;
  return [String(Buffer.byteLength(head)).padStart(LENGTH_DIGITS), head, ...chunks.values()].join("");
}

/** Returns what reads a chunk's text by its name. */
export function openChunks(folder: string): (name: string) => string {
  const file = `${folder}/${CHUNK_FILE}`;
  const descriptor = openSync(file, "r");
  function read(offset: number, length: number): string {
    const bytes = Buffer.allocUnsafe(length);
    if (readSync(descriptor, bytes, 0, length, offset) < length) throw new Error(`${file} is cut short`);
    return bytes.toString();
  }
  const indexLength = Number(read(0, LENGTH_DIGITS));
  const index: Index = JSON.parse(read(LENGTH_DIGITS, indexLength));
  return (name) => {
    const place = index[name];
    if (!place) throw new Error(`${file} has no chunk ${name}`);
    return read(LENGTH_DIGITS + indexLength + place[0], place[1]);
  };
}
