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
