import { expect, test } from "vitest";
import { damageBetween } from "../../src/workspace/damage.js";
import { createApp } from "../support/app.js";

test.for([
  ["caf\xe9\n", "caf\xef\xbf\xbd\n", "characters became U+FFFD"],
  ["caf\xe9\n", "caf\xc3\xa9\n", "its encoding became UTF-8"],
  ["caf\xc3\xa9\n", "caf\xe9\n", "it is no longer valid UTF-8"],
  ["\xff\xfea\0", "a", "it is no longer UTF-16"],
  ["a\nb\n", "a\r\nb\r\n", "its line endings went from LF to CRLF"],
  ["caf\xc3\xa9", "caf\xef\xbf\xbd", "characters became U+FFFD"],
  ["caf\xc3\xa9", "caf\xc3\x83\xc2\xa9", "it was encoded twice"],
  ["caf\xe9", "caf?", "characters became ?"],
  ["#!/bin/sh", "\xef\xbb\xbf#!/bin/sh", "its BOM was added"],
  ["a\r\n", "a\r\r\n", "its line endings were doubled"],
  ["a", "a = '\xef\xbf\xbd'", undefined],
  ["caf\xe9\r\nb\r\n", "caf\xe9\r\nc\r\n", undefined],
  ["\0\xff\n\n", "\0\r\n\r\n", undefined],
])("%j to %j: %s", ([before, after, what]) => expect(damageBetween(before, after)).toBe(what));

test("any agent's damage is named, until it is mended", async () => {
  const files = { "old.txt": Buffer.from("caf\xe9\n", "latin1"), "dos.txt": "a\r\nb\r\n" };
  const { shellTask, shellAgent, callAndWait } = await createApp({ files });
  const { warnings } = await shellTask(String.raw`printf 'caf\357\277\275\n' > old.txt; printf 'a\nc\n' > dos.txt`);
  expect(warnings).toContain(
    "These files may have been damaged: dos.txt (its line endings went from CRLF to LF), old.txt (characters became U+FFFD)",
  );
  shellAgent(String.raw`printf 'caf\351\n' > old.txt; printf 'a\r\nc\r\n' > dos.txt`);
  expect((await callAndWait("rerun", { task: 1 })).warnings.join()).not.toContain("damaged");
});
