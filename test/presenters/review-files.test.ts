import { expect, test } from "vitest";
import { filesOf, gapAbove, linesAbove } from "../../src/presenters/changed-files.js";
import { tokenize } from "../../src/presenters/highlight.js";
import { highlightLines, partnersOf, sideBySide, withSyntax, wordsOf } from "../../src/surfaces/web/review/rows.js";

const patch = (path, ...lines) => `diff --git a/${path} b/${path}\n${lines.join("\n")}\n`;
const edit = (path, ...lines) => patch(path, "index 1..2 100644", `--- a/${path}`, `+++ b/${path}`, ...lines);

test.for(["a b.txt", "x b/y b/z.txt", "b/a/c", "é:12", "ends with a space "])("the name %j is kept", (path) => {
  expect(filesOf(edit(path, "@@ -1 +1 @@", "-a", "+b"))).toMatchObject([{ path, oldPath: path }]);
});

test("a file that becomes a link is one file", () => {
  const diff =
    patch("a", "deleted file mode 100644", "index 1..0", "@@ -1 +0,0 @@", "-text") +
    patch("a", "new file mode 120000", "index 0..2", "@@ -0,0 +1 @@", "+target");
  const files = filesOf(diff);
  expect(files).toMatchObject([{ status: "modified", remarks: ["Mode: plain → link"], added: 1, removed: 1 }]);
  expect([0, 1].map((index) => gapAbove(files[0], index))).toEqual([0, 0]);
});

test("an empty file says so", () => {
  expect(filesOf(patch("a", "new file mode 100644", "index 0..e69de29"))[0].remarks).toEqual(["Empty file"]);
});

test("a submodule has no lines, and gives way to its files", () => {
  const moved = patch("lib", "index 1..2 160000", "@@ -1 +1 @@", "-Subproject commit 1", "+Subproject commit 2");
  expect(filesOf(moved)).toMatchObject([{ path: "lib", hunks: [], remarks: ["Submodule at 1 → 2"] }]);
  expect(filesOf(moved + edit("lib/a", "@@ -1 +1 @@", "-a", "+b"))).toMatchObject([{ path: "lib/a" }]);
});

test("the lines around hunks with no context have their numbers on both sides", () => {
  const [file] = filesOf(edit("a", "@@ -0,0 +1 @@", "+new", "@@ -3 +3,0 @@", "-3"));
  const around = [0, 1, 2].map((index) => linesAbove(file, index, "new\n1\n2\n4\n"));
  expect(around.map((lines) => lines.map(({ text, before, after }) => `${text} ${before} ${after}`))).toEqual([
    [],
    ["1 1 2", "2 2 3"],
    ["4 4 4"],
  ]);
});

test("a last line with no newline stands beside the one that replaces it", () => {
  const { lines } = filesOf(edit("a", "@@ -1 +1 @@", "-a", "\\ No newline at end of file", "+b"))[0].hunks[0];
  expect(sideBySide(lines, partnersOf(lines))).toMatchObject([[{ text: "a" }, { text: "b" }], [{ kind: "remark" }]]);
});

test("syntax is read across lines and around changed words, and loses no text", () => {
  const body = ["@@ -1,4 +1,4 @@", "  * @return {new}", "  */", '-let a = "x old y";', '+let a = "x new y";', " "];
  const { lines } = filesOf(edit("a.js", ...body))[0].hunks[0];
  const syntax = highlightLines(lines, (code) => tokenize(code, "js"));
  const textOf = (pieces) => pieces.map(({ text }) => text).join("");
  expect(lines.map((line) => textOf(syntax.get(line)))).toEqual(lines.map(({ text }) => text));
  expect(syntax.get(lines[1])).toEqual([{ text: " */", scope: "comment" }]);
  expect(withSyntax(wordsOf(lines[3], lines[2]), syntax.get(lines[3])).slice(-4)).toMatchObject([
    { text: '"x ', scope: "string" },
    { text: "new", isChanged: true },
    { text: ' y"', scope: "string" },
    { text: ";" },
  ]);
});
