import { join } from "node:path";
import { expect, test } from "vitest";
import { createApp } from "../support/app.js";
import { git, writeFiles } from "../support/files.js";
import { ask, failWith, hang, listen, say, shell, write } from "../support/scripted-agent.js";

test("a request becomes a checked change in a worktree, and lands as one commit", async () => {
  const { agent, call, callAndWait, repo, read } = await createApp({ sandbox: true });
  agent.script(write("a.txt", "a\n"), shell("cat a.txt"), say("Added a."));
  const task = await callAndWait("new", { request: "Add a", checks: ["test -e a.txt"] });
  expect(task).toMatchObject({
    id: 1,
    state: "ready",
    runs: [{ agent: "alpha", role: "work", result: "Added a.", changedFiles: ["a.txt"], checks: [{ passed: true }] }],
  });
  expect([agent.heard[1], git(repo, "status", "--porcelain")]).toEqual(["a\n", ""]);
  expect((await call("open-run", { task: 1, run: 1 })).brief).toBe(agent.jobs[0].prompt);
  expect(await call("diff", { task: 1 })).toMatchObject({
    files: [{ path: "a.txt" }],
    diff: expect.stringContaining("+a"),
  });
  expect(await call("list")).toMatchObject([{ id: 1, state: "ready", title: "Add a" }]);

  expect(await call("accept", { task: 1 })).toMatchObject({ state: "done", ending: { how: "accepted" } });
  expect([read("a.txt"), git(repo, "log", "--format=%s")]).toEqual(["a\n", "Add a\nStart"]);
  expect([await call("list"), await call("list", { all: true })]).toMatchObject([[], [{ id: 1 }]]);
});

test("a failed check goes back to the same conversation with its output", async () => {
  const { agent, callAndWait } = await createApp();
  agent.script(write("a.txt", "wrong\n"), say("Wrote it."), write("a.txt", "right\n"), say("Fixed."));
  const { state, runs } = await callAndWait("new", {
    request: "Add a",
    checks: ["rev=$(cat a.txt); echo saw-$rev; test $rev = right"],
  });
  expect([state, runs.map(({ role, continuity }) => `${role} ${continuity}`)]).toEqual([
    "ready",
    ["work fresh", "repair resumed"],
  ]);
  expect(agent.jobs[1]).toMatchObject({ resume: { id: "alpha-1" }, prompt: expect.stringContaining("saw-wrong") });
});

test("a question waits for the person, and the answer reaches the same run", async () => {
  const { agent, callAndWait } = await createApp();
  agent.script(ask("Which colour?", ["Blue", "Red"]), say("Done."));
  expect(await callAndWait("new", { request: "Paint" })).toMatchObject({
    state: "needs_you",
    requests: [{ kind: "decision" }],
  });
  expect(await callAndWait("answer", { task: 1, answer: "Green" })).toMatchObject({ state: "ready", runs: [{}] });
  expect(agent.heard).toEqual(["Green"]);
});

test("steering reaches a working agent, and a note reaches every later run", async () => {
  const { agent, addAgent, call, callAndWait, refusal } = await createApp();
  agent.script(listen(), say("Done."));
  await call("new", { request: "Paint" });
  await expect.poll(() => agent.jobs).toHaveLength(1);
  expect(await callAndWait("steer", { task: 1, message: "Use blue" })).toMatchObject({ state: "ready", runs: [{}] });
  expect(agent.heard).toEqual(["Use blue"]);
  expect(await refusal("steer", { task: 1, message: "Too late" })).toContain("no run to steer");

  const beta = addAgent("beta");
  beta.script(say("Done again."));
  await call("note", { task: 1, note: "Keep the API" });
  const { runs } = await callAndWait("rerun", { task: 1, agent: "beta", message: "Once more" });
  expect(runs[1]).toMatchObject({ agent: "beta", continuity: "briefed" });
  for (const text of ["Paint", "Keep the API", "Once more"]) expect(beta.jobs[0].prompt).toContain(text);
});

test("an image reaches a working agent once, with the message or the answer that it came with", async () => {
  const { agent, call, folder, refusal, type, wait } = await createApp();
  writeFiles(folder, { "a.png": "A", "b.png": "B", "c.txt": "C" });
  const files = (...names) => ({ attachments: names.map((name) => join(folder, name)) });
  async function takeTwo(_job, { steering, ask, signal }) {
    const next = async () => (await steering[Symbol.asyncIterator]().next()).value;
    const first = await next();
    first.delivered();
    await ask({ text: "Which?", options: [] }, signal);
    return say([first, await next()].map(({ attachments }) => attachments.map(({ name }) => name)).join(" then "));
  }
  agent.script(takeTwo);
  await call("new", { request: "Paint" });
  await expect.poll(() => agent.jobs).toHaveLength(1);
  await type("/open 1");
  await type("Like this", files("a.png", "c.txt"));
  expect((await wait()).state).toBe("needs_you");
  await type("That one", files("b.png"));
  expect((await wait()).runs).toMatchObject([{ result: "a.png then b.png" }]);

  const [image, text] = (await call("events", { task: 1 })).events.find((it) => it.attachments).attachments;
  expect(await call("attached-image", { task: 1, path: image.path })).toEqual({ image: "data:image/png;base64,QQ==" });
  for (const path of [text.path, join(folder, "a.png")])
    expect(await refusal("attached-image", { task: 1, path })).toContain("no such image");
});

test("stop keeps the files, and rerun goes on from them", async () => {
  const { agent, call, callAndWait } = await createApp();
  agent.script(write("a.txt", "half\n"), hang(), write("b.txt", "rest\n"), say("Done."));
  await call("new", { request: "Add both" });
  await expect.poll(() => agent.heard).toHaveLength(1);
  expect(await call("stop", { task: 1 })).toMatchObject({
    failure: { kind: "stopped" },
    runs: [{ changedFiles: ["a.txt"] }],
  });
  expect((await callAndWait("rerun", { task: 1 })).state).toBe("ready");
  expect((await call("diff", { task: 1 })).files).toMatchObject([{ path: "a.txt" }, { path: "b.txt" }]);
});

test("rewind puts back an earlier run's files, and can be undone", async () => {
  const { agent, call, callAndWait, read } = await createApp();
  agent.script(write("a.txt", "first"), say("One."), write("a.txt", "second"), say("Two."));
  const { workspace } = await callAndWait("new", { request: "Add a" });
  await callAndWait("rerun", { task: 1, message: "Again" });
  await call("rewind", { task: 1, run: 1 });
  expect(read("a.txt", workspace)).toBe("first");
  await call("rewind", { task: 1, run: "undo" });
  expect(read("a.txt", workspace)).toBe("second");
});

test("a task beyond the limit waits in the queue until a slot is free", async () => {
  const { agent, call, callAndWait, wait } = await createApp({ settings: { maxParallel: 1 } });
  agent.script(hang(), say("Done."));
  await call("new", { request: "First" });
  await expect.poll(() => agent.jobs).toHaveLength(1);
  expect((await call("new", { request: "Second" })).state).toBe("queued");
  await callAndWait("stop", { task: 1 });
  expect((await wait(2)).state).toBe("ready");
});

test("an agent that crashes fails the task, and what it wrote is kept", async () => {
  const { agent, callAndWait } = await createApp();
  agent.script(write("a.txt", "a"), failWith("crashed"));
  expect(await callAndWait("new", { request: "Add a" })).toMatchObject({
    state: "failed",
    failure: { kind: "crashed" },
    runs: [{ changedFiles: ["a.txt"] }],
  });
});

test("run works in the user's own folder, and returns when it is over", async () => {
  const { agent, call, read } = await createApp();
  agent.script(write("a.txt", "here\n"), say("Done."));
  expect(await call("run", { request: "Add a", mode: "active" })).toMatchObject({
    runs: [{ result: "Done.", changedFiles: ["a.txt"] }],
  });
  expect(read("a.txt")).toBe("here\n");
});

test("bad input is refused in plain words, and makes no task", async () => {
  const { call, refusal } = await createApp();
  expect(await refusal("new", { request: " " })).toBe("The request is empty.");
  expect(await refusal("new", { request: "x", mode: "bold" })).toContain("must be one of observe");
  expect(await refusal("new", { request: "x", agent: "nobody" })).toContain('There is no agent "nobody"');
  expect(await refusal("new", { request: "x", agent: "codex" })).toContain("cannot run");
  expect(await refusal("open", { task: 9 })).toContain("no task 9");
  expect(await call("list", { all: true })).toEqual([]);
});

test("a mistyped check is replaced by a rerun, and only at this computer", async () => {
  const { agent, call, callAndWait, refusal } = await createApp();
  agent.script(write("a.txt", "a"), say("Added."), say("Nothing more."));
  const { failure } = await callAndWait("new", { request: "Add a", checks: ["tset -s a.txt"] });
  expect(failure).toMatchObject({ kind: "setup", message: expect.stringContaining("--check") });
  await refusal("accept", { task: 1 });
  const corrected = { task: 1, checks: ["test -s a.txt"] };
  expect(await refusal("rerun", corrected, { as: "remote" })).toContain("Replacing a task's checks");
  expect(await callAndWait("rerun", corrected)).toMatchObject({
    state: "ready",
    checks: [{ command: "test -s a.txt", passed: true }],
    runs: [{ checks: [] }, {}],
  });
  expect(agent.jobs[1].prompt).not.toContain("tset");
  expect(JSON.stringify(await call("audit", { task: 1 }))).toContain("checks to: test -s a.txt");
  await call("accept", { task: 1 });
  expect((await call("open", { task: 1 })).state).toBe("done");
});
