import { expect, test } from "vitest";
import { createApp } from "../support/app.js";
import { git, writeFiles } from "../support/files.js";
import { say, spend, write } from "../support/scripted-agent.js";

test("repositories are made, named, forgotten and purged", async () => {
  const { agent, call, callAndWait, refusal } = await createApp();
  const { path } = await call("init-repo", { path: "../fresh", name: "api" });
  expect(await refusal("add-repo", { name: "api" })).toContain("already names");
  await call("add-repo");
  agent.script(write("a.txt", "a"), say("Done."));
  await callAndWait("new", { request: "Add a" }, { cwd: path });
  expect(await call("repos")).toMatchObject([
    { name: "api", openTasks: 1 },
    { name: "repo", openTasks: 0 },
  ]);
  expect(await call("purge-repo", { name: "api" })).toMatchObject({ tasks: 1, keptRefs: [expect.any(String)] });
  await call("remove-repo", { name: "repo" });
  expect([await call("repos"), await call("list", { all: true })]).toEqual([[], []]);
});

test("a new repository's path may start with a tilde that no shell has expanded", async () => {
  const { env, call } = await createApp();
  expect(await call("init-repo", { path: "~/fresh" })).toMatchObject({ path: `${env.HOME}/fresh` });
});

test("search finds a task by any of its text, taken literally", async () => {
  const { agent, call, callAndWait } = await createApp();
  agent.script(write("ÜBER.txt", ""), say("100% done"), say("Nothing."));
  for (const _ of [1, 2]) await callAndWait("new", { request: "Change the files" });
  await call("note", { task: 2, note: 'say "cheese"' });
  const found = async (text) => (await call("search", { text })).map(({ id }) => id);
  expect(await Promise.all(["über", "0% D", "%", '"cheese"', "#2", "title", "change"].map(found))).toEqual([
    [1],
    [1],
    [1],
    [2],
    [2],
    [],
    [2, 1],
  ]);
  expect(await call("inbox", { limit: 1 })).toMatchObject({ counts: { ready: 2 }, tasks: [{ id: 2 }] });
  expect((await call("events", { task: 2 })).events.at(-1)).toMatchObject({ type: "note.added" });
});

test("a remembered fact is in every brief until it is forgotten, and an export carries tasks and facts", async () => {
  const { agent, call, callAndWait, folder, env } = await createApp();
  await call("remember", { fact: "db=Postgres on 5433" });
  agent.always(say("Done."));
  await callAndWait("new", { request: "One" });
  writeFiles(folder, { "tasks.json": JSON.stringify(await call("export")) });
  await call("forget", { key: "db" });
  await callAndWait("new", { request: "Two" });
  expect(agent.jobs.map(({ prompt }) => prompt.includes("5433"))).toEqual([true, false]);

  const elsewhere = { env: { BATON_HOME: `${env.BATON_HOME}-2` } };
  expect(await call("import", { file: "../tasks.json" }, elsewhere)).toEqual({ tasks: [1], alreadyThere: 0 });
  expect(await call("memory", {}, elsewhere)).toEqual([{ key: "db", value: "Postgres on 5433" }]);
});

test("two imports of one file at once add its tasks, and keep their work, once", async () => {
  const { agent, call, callAndWait, folder, env, repo } = await createApp();
  agent.script(write("a.txt", "a"), say("Done."));
  await callAndWait("new", { request: "Add a" });
  writeFiles(folder, { "tasks.json": JSON.stringify(await call("export")) });

  const elsewhere = { env: { BATON_HOME: `${env.BATON_HOME}-2` } };
  const results = await Promise.all([1, 2].map(() => call("import", { file: "../tasks.json" }, elsewhere)));
  expect(results.flatMap(({ tasks }) => tasks)).toEqual([1]);
  expect(git(repo, "for-each-ref", "refs/baton/imported-*/*").split("\n")).toHaveLength(1);
});

test("costs are summed by task and run, and a budget stops the next run", async () => {
  const { agent, call, callAndWait } = await createApp();
  agent.script(spend(0.25), say("Done."));
  await callAndWait("new", { request: "Work" });
  expect(await call("costs", { task: 1 })).toMatchObject({
    total: { costUsd: 0.25 },
    runs: [{ run: 1, agent: "alpha" }],
  });
  expect((await callAndWait("rerun", { task: 1, budget: 0.2 })).failure.kind).toBe("budget");
  await call("reset-costs");
  expect((await call("costs")).days).toEqual([]);
});

test("a backup brings back the store, and the tasks that are newer", async () => {
  const { agent, call, callAndWait } = await createApp();
  const { file } = await call("backup");
  agent.script(say("Done."));
  await callAndWait("new", { request: "Work" });
  expect(await call("restore", { file })).toMatchObject({ backup: { file }, recovered: [1] });
  expect(await call("list")).toMatchObject([{ id: 1, kind: "change", state: "ready" }]);
});
