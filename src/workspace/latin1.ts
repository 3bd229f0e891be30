// A file's name or a patch need not be UTF-8. Read as latin1, each character stands for one byte, and none is lost.

export const BYTES = { encoding: "latin1" } as const;

/** Bytes that were read as latin1, as text for people. */
export const readable = (bytes: string): string => Buffer.from(bytes, "latin1").toString();
export const asBytes = (text: string): string => Buffer.from(text).toString("latin1");

/** For `node:fs`. Only `path` is latin1. */
export const onDisk = (root: string, path: string): Buffer => Buffer.from(`${asBytes(root)}/${path}`, "latin1");
