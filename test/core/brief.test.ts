import { expect, test } from "vitest";
import { composeBrief, HISTORY_BUDGET_CHARS } from "../../src/core/brief.js";
import { fold, started } from "../support/tasks.js";

function briefAfter(events) {
  const earlier = fold(events);
  const task = fold([started(earlier.runs.length + 1)], earlier);
  const sources = { documents: [], context: "c", checks: [], changedFiles: [], historyFile: "/history.md" };
  return composeBrief({ ...sources, task, run: task.runs.at(-1), conversation: undefined });
}

test("after 100 runs the history is within its budget, and every note is there word for word", () => {
  const notes = Array.from({ length: 100 }, (_, index) => `Note ${index}: ${"keep it ".repeat(50)}`);
  const { text, overflow } = briefAfter(
    notes.flatMap((note, index) => [
      started(index + 1),
      { type: "run.reported", run: index + 1, result: `Result ${index} ${"😀".repeat(5000)}` },
      { type: "run.ended", run: index + 1, failure: null },
      { type: "note.added", text: note },
    ]),
  );
  for (const note of notes) expect(text).toContain(note);
  expect(text.slice(text.indexOf("# Where the work stands")).length).toBeLessThan(HISTORY_BUDGET_CHARS + 500);
  expect(text).toMatch(/Result 99 [\s\S]*\/history\.md/);
  expect(text.isWellFormed()).toBe(true);
  expect(overflow).toContain("Result 0 ");
});
