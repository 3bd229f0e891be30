import { expect, test } from "vitest";
import { keysOf } from "../../src/features/batch/create.js";
import { readItems } from "../../src/features/batch/list.js";

const read = (text) =>
  readItems(text).map(
    ({ text, after, isDone }) => `${text}${after.length ? ` <${after}` : ""}${isDone ? " done" : ""}`,
  );

test.for([
  "- One two\n  - Three\n- [x] Four\n",
  "\uFEFF# List\r\n\r\n* [ ] One\r\n  two\r\n\r\n    + [ ] Three\r\n* [X] Four",
  "1. One\ntwo\n  - Three\n2) [x] Four",
  "• One two\n\t◦ Three\n☑ Four",
  "---\ntags:\n- notes\n---\nSome prose.\n\n-[ ] One two\n    a. Three\n- [x] Four\n\n```\n- not an item\n```",
  "    – One two\n      – Three\n    [x] Four",
])("%j is one list, however it is written", (text) => {
  expect(read(text)).toEqual(["One two", "Three <0", "Four done"]);
});

test.for([
  ["Frontend:\n- a\n- b\nBackend:\n\t- c\n**UI**\n4. d", ["a", "b", "c", "d"]],
  ["# TODO\n\n    - a\n      - b\n    - c", ["a", "b <0", "c"]],
  ["- Backend:\n  - a\n  - b\n- **UI**\n  - c\n- d", ["a", "b", "c", "d"]],
  [
    "- Fix this, and\nthese too:\n  - a\n    -v and --force\n    2.5 times",
    ["Fix this, and these too:", "a -v and --force 2.5 times <0"],
  ],
  ["-a\n-b\n\n1.c\n2 - d", ["a", "b", "c", "d"]],
  ["\x1b[32m- [ ] Show a ✅\x1b[0m", ["Show a ✅"]],
  ["---\n- a\n---\n- b", ["a", "b"]],
  ["1. a\n1. b (after 1)\n1. c (after 2)", ["a", "b <0", "c <1"]],
  ["- [x] a\n  - a note\n  - [ ] b", ["a done", "a note <0 done", "b <0"]],
  ["## Done ✓\n### May\n- a\n- [ ] b\n## Done when\n- c", ["a done", "b", "c"]],
  ["1. [✓] a\n2. ✅ b\n3. [-] c\n4. [] d", ["a done", "b done", "c done", "d"]],
  [
    "- ~~a~~ (see #3)\n- DONE: b\n- c ✅\n- ~~d~~ e\n- Done is grey",
    ["~~a~~ (see #3) done", "DONE: b done", "c ✅ done", "~~d~~ e", "Done is grey"],
  ],
])("%j gives only the work that is meant", ([text, items]) => {
  expect(read(text)).toEqual(items);
});

test("an item knows its headings and labels", () => {
  expect(readItems("# Old\n# App\n**Web:**\n- Forms:\n  - a")[0].heading).toBe("App > Web > Forms");
});

test("an item keeps its code and links, and names others by their numbers", () => {
  const text =
    "## API\n1. [Fix](http://x/1) `a  b`\n\n   ```\n   - x\n   ```\n2. Two (after 3)\n3. ~~Three~~\n4. Four (After 1 and 2)";
  expect(read(text)).toEqual(["[Fix](http://x/1) `a  b`\n\n```\n- x\n```", "Two <2", "~~Three~~ done", "Four <0,1"]);
  expect(readItems(text)[0].heading).toBe("API");
});

test("a cycle, an unknown number and an endless list are refused", () => {
  expect(() => readItems("1. A (after 2)\n2. B (after 1)")).toThrow("wait for each other: 1 → 2 → 1");
  expect(() => readItems("1. A (after 7)")).toThrow("no one item has that number");
  expect(() => readItems("- A\n".repeat(501))).toThrow("over 500 items");
});

test("an item is known again in another form or place", () => {
  const [before, after] = ["- Fix **the** bug\n- Same\n- Same", "1. [x] Same\n2. Same\n3. fix the\n   bug."].map((it) =>
    keysOf(readItems(it)),
  );
  expect(after).toEqual([before[1], before[2], before[0]]);
  expect(new Set(before).size).toBe(3);
});
