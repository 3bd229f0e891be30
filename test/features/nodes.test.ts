import { expect, onTestFinished, test } from "vitest";
import { HUB } from "../../src/engine/storage.js";
import { coordinateNodes } from "../../src/features/nodes/coordinator.js";
import { ONLY } from "../../src/store/collections.js";
import { thisProcess } from "../../src/system/process-table.js";
import { createApp } from "../support/app.js";
import { freePort } from "../support/ports.js";
import { say, write } from "../support/scripted-agent.js";

/** On record as the hub, so that no command starts another. */
function coordinate(app, signal) {
  app.store.collection(HUB).set(ONLY, { process: thisProcess(), port: 0, build: "", problems: {} });
  return coordinateNodes({ app, signal, settings: () => ({ graceSeconds: 60 }), report: () => undefined });
}

test("an invited node runs a task, whose change is accepted at home, and leaves when it is drained", async () => {
  const { agent, call, callAndWait, inBackground, read, refusal } = await createApp();
  await call("start-node-server", { address: "127.0.0.1", port: await freePort() });
  onTestFinished(() => call("stop-node-server"));
  inBackground(coordinate);
  const { url } = await call("invite-node", { name: "big" });
  const joined = call("join-as-node", { url, name: "big" });
  await expect.poll(() => call("nodes")).toMatchObject([{ name: "big", state: "ready", free: 2 }]);
  expect(await refusal("new", { request: "Add a", node: "small" })).toContain("No node named small");

  agent.script(write("a.txt", "a"), say("Done."));
  expect(await callAndWait("new", { request: "Add a", node: "big" })).toMatchObject({ state: "ready", node: "big" });
  expect(agent.jobs[0].workspace).toContain("/nodes/big/");
  await call("accept", { task: 1 });
  expect(read("a.txt")).toBe("a");

  await call("drain-node", { name: "big" });
  expect([await joined, await call("nodes")]).toEqual([{ name: "big" }, []]);
});
