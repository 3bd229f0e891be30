import { spawn } from "node:child_process";
import { closeSync, openSync } from "node:fs";
import { join } from "node:path";
import { Readable } from "node:stream";
import fc from "fast-check";
import { expect, onTestFinished, test } from "vitest";
import { notificationCommand } from "../../src/system/desktop.js";
import { readLines } from "../../src/system/lines.js";
import { openForWriting } from "../../src/system/open-files.js";
import { ProcessFamily } from "../../src/system/process-family.js";
import { findProcess, isAlive, readPs } from "../../src/system/process-table.js";
import { writeFiles } from "../support/files.js";
import { scratchFolder } from "../support/scratch.js";

test("lines come out the same however the bytes are cut, and only those past the cap are dropped", async () => {
  const line = fc.string({ unit: "grapheme", maxLength: 12 });
  const property = fc.asyncProperty(fc.array(line), fc.integer({ min: 1, max: 9 }), async (lines, size) => {
    const bytes = Buffer.from(lines.map((it) => `${it}\n`).join(""));
    const chunks = Array.from({ length: Math.ceil(bytes.length / size) }, (_, at) =>
      bytes.subarray(at * size, (at + 1) * size),
    );
    const read = [];
    for await (const it of readLines(Readable.from(chunks), () => read.push(null), 20)) read.push(it);
    expect(read).toEqual(lines.map((it) => (Buffer.byteLength(it) > 20 ? null : it)));
  });
  await fc.assert(property, { seed: 1 });
});

test("a pid that has gone to another process is left alone", async () => {
  const child = spawn("sleep", ["600"], { detached: true });
  onTestFinished(() => void child.kill());
  const real = findProcess(child.pid);
  await new ProcessFamily([
    { ...real, started: "earlier" },
    { ...real, boot: "another" },
  ]).end();
  expect(isAlive(real)).toBe(true);
  await new ProcessFamily([real]).end();
  expect(isAlive(real)).toBe(false);
});

test("ps, which macOS relies on, gives the same family as the process table", () => {
  const { pid, parent, group } = findProcess(process.pid);
  expect(readPs(["-p", String(pid)])).toMatchObject([{ pid, parent, group }]);
});

test("a notification's text is never markup, an option or script", () => {
  expect(notificationCommand("linux", "Task 1", "-u <b>&").slice(-3)).toEqual(["--", "Task 1", "-u &lt;b&gt;&amp;"]);
  expect(notificationCommand("darwin", "Task 1", '" & do shell script "x').at(-1)).toBe('" & do shell script "x');
});

test("a file is in use while it is open for writing, and not while it is only read", () => {
  const folder = scratchFolder();
  writeFiles(folder, { read: "", appended: "", updated: "", closed: "" });
  const [read, appended, updated, closed] = ["read", "appended", "updated", "closed"].map((it) => join(folder, it));
  const descriptors = [openSync(read, "r"), openSync(appended, "a"), openSync(updated, "r+")];
  onTestFinished(() => {
    for (const descriptor of descriptors) closeSync(descriptor);
  });
  expect(openForWriting([read, appended, updated, closed])).toEqual([appended, updated]);
});
