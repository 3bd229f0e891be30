import fc from "fast-check";
import { GrammyError } from "grammy/web";
import { expect, test } from "vitest";
import { meaningOf } from "../../src/presenters/reply.js";
import { fromMarkdown } from "../../src/surfaces/telegram/markdown.js";
import { isPermanent } from "../../src/surfaces/telegram/notifications.js";
import { split } from "../../src/surfaces/telegram/rich-text.js";
import { requestText, resultText } from "../../src/surfaces/telegram/task-text.js";
import { checkText, withTags } from "../support/telegram.js";

function messagesOf(markdown) {
  const messages = [...split(fromMarkdown(markdown))];
  for (const { text, entities } of messages) checkText(text, entities);
  return messages;
}

test.for([
  [
    "## Result\r\n\r\n🎉 **a *b*** ~~c~~",
    "<bold>Result</bold>\n\n🎉 <bold>a <italic>b</italic></bold> <strikethrough>c</strikethrough>",
  ],
  ["# Use `x` now", "<bold>Use </bold><code>x</code><bold> now</bold>"],
  ["```ts title\na < b && **c**\n```", "<pre ts>a < b && **c**</pre>"],
  ["- a\n  - b\n- [x] c\n- [ ] d\n\n3. e", "• a\n    ◦ b\n☑ c\n☐ d\n\n3. e"],
  ["Done:\n- a\n\nNext", "Done:\n• a\n\nNext"],
  ["> a\n>> b", "<blockquote>a\n\nb</blockquote>"],
  ["[`a` *b*](https://example.com/x)", "<text_link https://example.com/x>a <italic>b</italic></text_link>"],
  [
    "[api.ts](/src/api.ts:3) [app](http://localhost:3000)",
    "api.ts <code>/src/api.ts:3</code> app <code>http://localhost:3000</code>",
  ],
  ["<b>x</b> & snake_case_name \\*", "<b>x</b> & snake_case_name *"],
  ["<!-- hidden -->\n\n[a]: hidden", "<!-- hidden -->\n\n[a]: hidden"],
  ["| a |\n|---|\n| `ls | sh` |", "<pre>| a |\n|---|\n| `ls | sh` |</pre>"],
  ['[a](https://example.com "and b")', "<text_link https://example.com/>a (and b)</text_link>"],
  ["| a | b |\n|---|--:|\n| **one** | 2 |", "<pre>a    b\none  2</pre>"],
  [
    "| File | Why |\n|---|---|\n| a.ts | A reason that no phone has the width for |",
    "File: <bold>a.ts</bold>\nWhy: A reason that no phone has the width for",
  ],
])("%j is formatted", ([markdown, tagged]) => {
  expect(messagesOf(markdown).map(withTags)).toEqual([tagged]);
});

test("a long code block is cut between lines, and is code in every message", () => {
  const lines = Array.from({ length: 600 }, (_, at) => `  line ${at} 🎉`);
  const messages = messagesOf(`\`\`\`js\n${lines.join("\n")}\n\`\`\``);
  expect(messages.map(withTags)).toEqual(Array(3).fill(expect.stringMatching(/^<pre js> {2}line[^<]+🎉<\/pre>$/u)));
  expect(messages.map(({ text }) => text).join("\n")).toBe(lines.join("\n"));
});

test.for([
  ["entities", "`a` ".repeat(250), 250],
  ["long links", `[a](https://example.com/${"x".repeat(900)}) `.repeat(12), 12],
  ["one long word", `**a${"🎉".repeat(3000)}a**`, 2],
])("no formatting is lost to the limit on %s", ([, markdown, entities]) => {
  expect(messagesOf(markdown).flatMap((it) => it.entities)).toHaveLength(entities);
});

test("any Markdown gives messages that Telegram takes, with all of the text", () => {
  const marks = [
    "**",
    "*",
    "~~",
    "`",
    "\n```\n",
    "\n> ",
    "\n- ",
    "\n  1. ",
    "\n# ",
    "[",
    "](https://example.com)",
    "|",
    "\n|-|-|\n",
  ];
  const piece = fc.constantFrom(...marks, "\n", "\n\n", " ", "a", "🎉", "<i>", "word ".repeat(300));
  const visible = (text) => text.replace(/\s/g, "");
  const property = fc.property(fc.array(piece, { maxLength: 40, size: "max" }), (pieces) => {
    const texts = messagesOf(pieces.join("")).map(({ text }) => text);
    expect(visible(texts.join(""))).toBe(visible(fromMarkdown(pieces.join("")).text));
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
  expect(fromMarkdown(`${">".repeat(12_000)} deep`).text).toContain("deep");
});

test("what would take the lexer seconds is shown as it was written", () => {
  const marks = "_a_ _".repeat(2500);
  expect(withTags(fromMarkdown(`**Formatted**\n\n${marks}`))).toBe(`<bold>Formatted</bold>\n\n${marks}`);
  const nested = `${">- ".repeat(100)}a`;
  expect(fromMarkdown(nested)).toEqual({ text: nested, entities: [] });
});

test("a command to approve is shown exactly, and a long result leaves its checks in view", () => {
  const command = "rm **/*.tmp __x__ `id`\u202e";
  const request = { id: "r1", kind: "permission", summary: `Run: ${command}`, reason: "It deletes.", operations: [] };
  expect(withTags(requestText(request))).toContain("<pre>Run: rm **/*.tmp __x__ `id`\\u202e</pre>");
  const long = "A line.\n".repeat(5000);
  expect(resultText(long, "✓ npm test")).toMatchObject({
    body: { text: expect.stringMatching(/^[\s\S]{3000,6100}✓ npm test$/) },
    file: { text: long },
  });
});

test.for([
  ["yes", "allow"],
  ["Looks good!", "allow"],
  ["ok", "allow"],
  ["no", "reject"],
  ["yes, but use Redis", "answer"],
])("%j, said to a spec, means %s", ([typed, action]) => {
  const task = { id: 1, state: "needs_you", requests: [{ id: "r1", kind: "spec" }] };
  expect(meaningOf(task, typed).action).toBe(action);
});

test("400 and 403 mean that a message was not delivered, and a limit or an outage may pass", () => {
  const refusal = (error_code) => new GrammyError("Failed", { error_code, description: "No" }, "sendMessage", {});
  expect([400, 403, 429, 502].filter((code) => isPermanent(refusal(code)))).toEqual([400, 403]);
});
