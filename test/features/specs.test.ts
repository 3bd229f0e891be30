import { expect, test } from "vitest";
import { createApp } from "../support/app.js";
import { say, write } from "../support/scripted-agent.js";

const spec = (goal, check = "test -e a.txt") => `## Goal\n${goal}\n\n## Done when\n- \`${check}\``;

test("a spec is drafted read-only, revised and edited, and only the approved revision binds the work", async () => {
  const { agent, call, callAndWait, refusal } = await createApp();
  agent.script(write("early.txt", "x"), say(spec("One")), say(spec("Two")), write("a.txt", "a"), say("Done."));
  expect(await callAndWait("new", { request: "Add a", spec: true })).toMatchObject({
    requests: [{ kind: "spec", revision: { number: 1, checks: ["test -e a.txt"] } }],
    runs: [{ role: "plan", changedFiles: [] }],
  });
  await callAndWait("draft-spec", { task: 1, message: "Shorter" });
  expect((await call("diff-spec", { task: 1 })).diff).toContain("-One\n+Two");
  await call("edit-spec", { task: 1, text: spec("Three") });
  expect(await refusal("approve-spec", { task: 1, revision: 2 })).toContain("now at revision 3");

  const { runs } = await callAndWait("approve-spec", { task: 1, revision: 3 });
  expect(runs[2]).toMatchObject({ role: "work", checks: [{ command: "test -e a.txt", passed: true }] });
  expect(agent.jobs[2].prompt).toContain(spec("Three"));
  expect(await call("spec-status", { task: 1 })).toMatchObject({ status: "approved", approved: 3 });
  expect(await call("spec", { task: 1, revision: 1 })).toMatchObject({ author: "alpha", approved: false });
});

test("with requireSpec nothing is written before a spec is approved, whatever the project says", async () => {
  const files = { ".baton/config.json": '{"requireSpec":false}' };
  const { agent, call, callAndWait } = await createApp({ settings: { requireSpec: true }, files });
  agent.script(write("a.txt", "a"), say(spec("One")), write("a.txt", "a"), say(spec("Two")), say("Looked."));
  await callAndWait("new", { request: "Add a" });
  expect(await call("clear-spec", { task: 1 })).toMatchObject({ state: "failed", spec: null });
  expect((await callAndWait("rerun", { task: 1 })).runs).toMatchObject(
    Array(2).fill({ role: "plan", changedFiles: [] }),
  );
  expect(await callAndWait("new", { request: "Look", mode: "observe" })).toMatchObject({ state: "ready", spec: null });
});

test("a spec whose check is forbidden cannot be approved", async () => {
  const { agent, callAndWait, refusal, open } = await createApp();
  agent.script(say(spec("Peek", "cat .env")));
  await callAndWait("new", { request: "Peek", spec: true });
  for (const action of ["allow", "approve-spec"])
    expect(await refusal(action, { task: 1 })).toContain("reads credentials");
  expect(await open()).toMatchObject({ state: "needs_you", spec: { approved: null } });
});
