import { expect, test } from "vitest";
import { createApp } from "../support/app.js";
import { say, write } from "../support/scripted-agent.js";

const task = 1;

test("the last review and the viewed files are the task's, whichever device marked them", async () => {
  const { agent, call, callAndWait, open } = await createApp();
  async function rerun(...steps) {
    agent.script(...steps, say("Done."));
    await callAndWait("rerun", { task, message: "Go on" });
  }
  const since = async () => (await call("review-progress", { task })).since;
  agent.script(write("a.txt", "a"), say("Done."));
  const { updatedAt } = await callAndWait("new", { request: "Add a" });
  expect(await call("mark-reviewed", { task }, { as: "remote" })).toEqual({ since: null, viewed: [] });
  for (const [path, viewed] of [
    ["a.txt", true],
    ["b.txt", true],
    ["b.txt", true],
    ["a.txt", false],
  ])
    await call("mark-viewed", { task, path, version: "1", viewed }, { as: "remote" });
  expect((await call("review-progress", { task })).viewed).toEqual([{ path: "b.txt", version: "1" }]);
  expect((await open()).updatedAt).toBe(updatedAt);

  await rerun();
  expect(await since()).toBeNull();
  await rerun(write("b.txt", "b"));
  await rerun(write("c.txt", "c"));
  await call("mark-reviewed", { task });
  await call("mark-reviewed", { task });
  const { files } = await call("diff", { task, since: await since() });
  expect(files.map(({ path }) => path)).toEqual(["b.txt", "c.txt"]);
  await rerun(write("d.txt", "d"));
  expect(await since()).toBe(4);
});
