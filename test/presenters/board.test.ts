import { expect, test } from "vitest";
import { withoutDecision } from "../../src/core/answer.js";
import { summarize } from "../../src/core/view.js";
import { filesOf } from "../../src/presenters/changed-files.js";
import { isIdleConversation } from "../../src/presenters/inbox.js";
import { itemsOf, rowsOf } from "../../src/surfaces/terminal/board/diff-pane.js";
import { TaskList } from "../../src/surfaces/terminal/board/task-list.js";
import { unpainted } from "../../src/text/format.js";
import { createApp } from "../support/app.js";
import { writeFiles } from "../support/files.js";
import { say, write } from "../support/model/replies.js";
import { fold } from "../support/tasks.js";

const task = (fields) => ({ ...summarize(fold([])), state: "ready", ...fields });

function listOf(tasks) {
  const list = new TaskList(unpainted);
  list.update(tasks);
  return list;
}

test.for([
  ["Done.\r\n\r\n## Needs human decision\r\nREQUIRED: yes\r\nQUESTION: Which?\r\n", "Done."],
  ["Done.\n\n## Needs human decision\nREQUIRED: no\n", "Done."],
  ["## Needs human decision\nis a heading that I added.", "## Needs human decision\nis a heading that I added."],
])("only a decision block is taken from a result: %j", ([answer, shown]) => {
  expect(withoutDecision(answer)).toBe(shown);
});

test.for([
  [{ kind: "chat" }, true],
  [{ kind: "debate" }, true],
  [{ kind: "chat", state: "failed", failure: { kind: "stopped" } }, true],
  [{ kind: "chat", state: "failed", failure: { kind: "auth" } }, false],
  [{ kind: "chat", state: "needs_you" }, false],
  [{ kind: "debate", state: "working" }, false],
  [{ kind: "chat", inPlace: false }, false],
  [{ kind: "change" }, false],
])("whether %j is idle", ([fields, isIdle]) => {
  expect(isIdleConversation(task(fields))).toBe(isIdle);
});

test("a task's row has its age, and what stands in the way of its pull request", () => {
  const pullRequest = { number: 12, state: "draft", ci: "failed", review: "approved" };
  const updatedAt = new Date(Date.now() - 3.5 * 3600_000).toISOString();
  expect(listOf([task({ state: "in_review", pullRequest, updatedAt })]).draw({ width: 20, height: 4 }).lines).toEqual([
    "▌1 Fix it        3h ",
    "▌  in review #12 CI failed, draft, approved",
  ]);
});

test("the selection is always in view, under the name of its batch", () => {
  const batchOf = (id) => ({ id: id >> 2, name: `batch ${id >> 2}` });
  const list = listOf(Array.from({ length: 30 }, (_, id) => task({ id, batch: batchOf(id) })));
  for (const step of [...Array(29).fill(1), -7, -100, 100]) {
    list.move(step);
    const shown = list.draw({ width: 30, height: 7 }).lines.slice(0, 7);
    expect(shown.filter((line) => line.includes("▌"))).toHaveLength(2);
    expect(shown).toContain(` ▾ ${list.selected.batch.name}`);
  }
});

test("a long line of a diff is shown whole, and its control characters as text", () => {
  const [file] = filesOf("diff --git a/a b/a\n--- a/a\n+++ b/a\n@@ -1 +1 @@\n-one  two  three\n+日本語です\x1b[2J\n");
  expect(rowsOf(itemsOf(file, [], true), 14, unpainted).map((row) => row.draw())).toEqual([
    " 1 - one  two ",
    "   ↳  three",
    " 1 + 日本語で",
    "   ↳ す\\u001b[",
    "   ↳ 2J",
  ]);
});

test("listing a task's files does not count as having seen its diff", async () => {
  const { agent, call, callAndWait } = await createApp();
  agent.script(write("a.txt", "a"), say("Done."));
  const { workspace } = await callAndWait("new", { request: "Add a" });
  await call("diff", { task: 1 });
  writeFiles(workspace, { "late.txt": "late" });
  await call("diff", { task: 1, unseen: true });
  await expect(call("accept", { task: 1 })).rejects.toThrow("late.txt");
});
