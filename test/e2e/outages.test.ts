import { expect, test } from "vitest";
import { fail, say, shell, write } from "../support/model/replies.js";
import { createWorld, REAL_AGENTS } from "../support/world.js";

test.for(REAL_AGENTS)(
  "%s rides out an outage in the same run, and the task says until when it waits",
  async (agent) => {
    const world = await createWorld({ settings: { timeouts: { outageSeconds: 40 } } });
    world.model.script(shell("echo once >> log.txt"), fail("server"));
    await world.json("new", "Go", "--agent", agent);
    await expect
      .poll(async () => (await world.baton("list")).stdout)
      .toMatch(/waits for its model service, and resumes at/);
    world.model.script(write("a.txt", "a\n"), say("Done."));
    const task = await world.wait();
    expect(task).toMatchObject({ state: "ready", wakeAt: null, runs: [{ changedFiles: ["a.txt", "log.txt"] }] });
    expect(world.model.requests.at(-1).text).toMatch(/Go[\s\S]*Carry on/);
  },
);

test.for(REAL_AGENTS)("%s fails at once on an unknown model, and is not told to try later", async (agent) => {
  const world = await createWorld();
  world.model.script(fail("no-model"));
  const { failure } = await world.json("new", "Go", "--agent", agent, "--wait");
  expect(failure.message).toMatch(/--model|baton providers|models\.default/);
  expect(failure.message).not.toMatch(/later/);
  expect((await world.baton("log", 1)).stdout).not.toContain("The run waits");
});
