import fc from "fast-check";
import { expect, test } from "vitest";
import { answerRequest, endRun, failWork, queue, STOPPED } from "../../src/core/lifecycle.js";
import { activeRun, stateOf, titleOf } from "../../src/core/task.js";
import { fold, started } from "../support/tasks.js";

const release = { type: "slot.released" };
let serial = 0;

/** What can happen to a task, each where the runner or an action would permit it. */
const MOVES = {
  rerun: (task) => (task.next || activeRun(task) || task.requests.length > 0 ? [] : [queue({ role: "work" })]),
  start: (task) => (task.next && !activeRun(task) ? [{ type: "slot.taken" }, started(task.runs.length + 1)] : []),
  ask(task) {
    const request = {
      id: `r${++serial}`,
      run: task.runs.length,
      kind: "permission",
      summary: "",
      call: { operations: [] },
      targets: "",
      rule: "mode:ask",
    };
    return activeRun(task) ? [{ type: "request.opened", request }, release] : [];
  },
  allow: (task) => (task.requests[0] ? answerRequest(task, task.requests[0], { type: "allow" }) : []),
  reject: (task) => (task.requests[0] ? answerRequest(task, task.requests[0], { type: "reject" }) : []),
  use: (task) =>
    task.grants.flatMap(({ request }) =>
      activeRun(task) ? { type: "grant.used", run: task.runs.length, request } : [],
    ),
  finish: (task) => (activeRun(task) ? [...endRun(task, activeRun(task), null), release] : []),
  crash: (task) => (activeRun(task) ? [...failWork(task, { kind: "interrupted", message: "" }), release] : []),
  stop: (task) => [...failWork(task, STOPPED), release],
};

test("no order of events leaves a task stuck, loses a request to a crash, or keeps a used grant", () => {
  const property = fc.property(
    fc.array(fc.constantFrom(...Object.keys(MOVES)), { maxLength: 60, size: "max" }),
    (moves) => {
      let task = fold([]);
      for (const move of moves) {
        const before = task;
        task = fold(MOVES[move](task), task);
        expect(task.runs.filter(({ outcome }) => outcome === null).length).toBeLessThanOrEqual(1);
        if (stateOf(task) === "working") expect(activeRun(task)).toBeDefined();
        if (!activeRun(task)) expect(task.grants.filter(({ usedIn }) => usedIn)).toEqual([]);
        if (["ready", "failed"].includes(stateOf(task))) expect(task.grants).toEqual([]);
        if (move === "crash") expect(task.requests).toEqual(before.requests);
        if (move === "stop") expect(stateOf(task)).toBe("failed");
      }
    },
  );
  fc.assert(property, { seed: 1, numRuns: 500 });
});

test("a title is one short, printable line", () => {
  expect(titleOf("\n## Fix\tthe \u001bbug\r\nDetails")).toBe("Fix the bug");
  expect([...titleOf("😀".repeat(500))]).toHaveLength(72);
});
