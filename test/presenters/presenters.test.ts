import { expect, test } from "vitest";
import { actionsFor } from "../../src/presenters/next-actions.js";
import { meaningOf } from "../../src/presenters/reply.js";
import { requestCard } from "../../src/presenters/request-card.js";
import { entryOf, StreamedText } from "../../src/presenters/transcript.js";

const waitingFor = (kind) => ({ id: 1, state: "needs_you", requests: [{ id: "r1", kind }] });

test.for([
  ["permission", " Y ", "allow", { always: false }],
  ["permission", "always", "allow", { always: true }],
  ["permission", "No.", "reject", {}],
  ["permission", "yes, but use a fork", "reject", { reason: "yes, but use a fork" }],
  ["spec", "yes!", "allow", { always: false }],
  ["spec", "a", "answer", { answer: "a" }],
  ["spec", "n", "reject", {}],
  ["decision", "no", "answer", { answer: "no" }],
])("to a %s, %j means %s", ([kind, typed, action, input]) => {
  const task = waitingFor(kind);
  const meaning = meaningOf(task, typed, task.requests[0]);
  expect([meaning.action, meaning.input]).toEqual([action, { task: 1, request: "r1", ...input }]);
});

test("words that are no answer never close a handoff", () => {
  const task = waitingFor("handoff");
  expect(meaningOf(task, "hold on", task.requests[0]).action).toBe("steer");
});

test.for([
  [{ state: "ready", tree: "abc" }, ["Accept", "Send back"]],
  [{ state: "ready", obstacle: { targetMoved: true } }, ["Have it resolved", "Close"]],
  [{ state: "ready", answersOnly: true }, ["Follow up", "Close"]],
  [{ state: "failed" }, ["Retry", "Close"]],
  [{ state: "working" }, [undefined, "Stop"]],
])("%j offers %j", ([task, labels]) => {
  expect(actionsFor({ id: 1, requests: [], subtasks: [], ...task }).map((it) => it?.label)).toEqual(labels);
});

test("a permission's card has the exact command, and says where it will run", () => {
  const request = { kind: "permission", summary: "Run: rm *_a_*", reason: "It deletes.", confined: false };
  expect(requestCard({ ...request, operations: [{ type: "command", command: "rm *_a_*" }] }).parts).toEqual([
    { kind: "code", text: "Run: rm *_a_*" },
    { kind: "remark", text: "It deletes. It will run with no sandbox." },
  ]);
});

test("the transcript names who acted, and leaves out bookkeeping", () => {
  const actor = { kind: "remote", name: "phone" };
  const answer = { type: "reject", reason: "Not now" };
  expect(entryOf({ type: "request.answered", id: "r1", summary: "Run: ls", answer, actor }).text).toBe(
    "phone rejected: Run: ls (Not now)",
  );
  expect(entryOf({ type: "slot.taken", actor })).toBeUndefined();
});

test.for([
  [["Hel", "lo"], "Hello there", " there"],
  [["Hello\n"], "Hello", ""],
  [["A false start"], "Hello", undefined],
  [[], "Hello", undefined],
])("after the drafts %j, what is left of %j is %j", ([drafts, message, rest]) => {
  const streamed = new StreamedText();
  for (const draft of drafts) streamed.add(draft);
  expect(streamed.finish(message)).toBe(rest);
});
