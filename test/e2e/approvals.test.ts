import { describe, expect, test } from "vitest";
import { sendSignal } from "../../src/system/process-family.js";
import { isAlive } from "../../src/system/process-table.js";
import { writeFiles } from "../support/files.js";
import { hang, say, shell, tool, write } from "../support/model/replies.js";
import { createWorld, present, REAL_AGENTS } from "../support/world.js";

const COUNT = shell("echo ran >> count.txt");

async function asking(agent, step, settings) {
  const world = await createWorld({ settings });
  // An agent whose worker is killed may get one more request out before it is ended.
  world.model.script(step, hang());
  const task = await world.json("new", "Go", "--agent", agent, "--mode", "ask", "--wait");
  expect(task.state).toBe("needs_you");
  return { world, ...task };
}

async function kill(world, victim) {
  const [{ owner, processes }] = world.claims();
  const victims = { worker: [owner], agent: processes, both: [owner, ...processes] }[victim];
  for (const { pid } of victims.filter(isAlive)) sendSignal(pid, "SIGKILL");
  // No command has settled anything yet: an agent must not outlive its gate.
  if (victim === "worker") await expect.poll(() => isAlive(processes[0])).toBe(false);
  await expect.poll(async () => (await world.open()).runs[0].outcome).toBe("failed");
  await expect.poll(() => processes.filter(isAlive)).toEqual([]);
}

describe.for(REAL_AGENTS)("with %s", (agent) => {
  test.for(agent === "builtin" ? ["both"] : ["worker", "agent", "both"])(
    "a request outlives the %s, and what is approved runs exactly once",
    async (victim) => {
      const { world, requests, workspace } = await asking(agent, COUNT);
      await kill(world, victim);
      expect(await world.open()).toMatchObject({ state: "needs_you", requests });

      world.model.script(COUNT, COUNT, say("Done."));
      await world.json("allow", 1);
      // The model repeats the call twice, and only the second of those asks.
      expect(await world.answerAll("reject")).toMatchObject({ state: "ready", asked: ["Run: echo ran >> count.txt"] });
      expect(world.model.requests.at(-3).text).toContain("The person approved these calls");
      expect(world.read("count.txt", workspace)).toBe("ran\n");
    },
  );

  test("an operation that had started is of unknown outcome, and is not replayed", async () => {
    const slow = shell("echo ran >> count.txt; sleep 600");
    const { world, workspace } = await asking(agent, slow);
    await world.json("allow", 1);
    await expect.poll(() => present(workspace, "count.txt")).toHaveLength(1);
    await kill(world, "both");
    expect(await world.open()).toMatchObject({
      state: "failed",
      warnings: [expect.stringContaining("outcome is unknown")],
    });

    world.model.script(slow);
    expect(await world.json("rerun", 1, "--wait")).toMatchObject({ state: "needs_you" });
    expect(world.model.requests.at(-1).text).toContain("its outcome is unknown");
    expect(world.read("count.txt", workspace)).toBe("ran\n");
  });

  test("a long wait releases the agent, and an approval that is not used expires visibly", async () => {
    const { world } = await asking(agent, COUNT, { timeouts: { releaseSeconds: 1 } });
    await expect.poll(world.claims).toEqual([]);
    expect(await world.open()).toMatchObject({ state: "needs_you", runs: [{ pid: null }] });
    world.model.script(say("I changed my mind."));
    await world.json("allow", 1);
    expect(await world.wait()).toMatchObject({
      state: "ready",
      runs: [{}, { continuity: "resumed", changedFiles: [] }],
    });
    expect((await world.baton("log", 1)).stdout).toContain("The approval r1 expired unused");
  });

  test("an approval asks again if its files have changed since", async () => {
    const { world, workspace } = await asking(agent, shell("cp README.md notes.md"));
    writeFiles(workspace, { "notes.md": "Written by hand meanwhile" });
    await world.json("allow", 1);
    expect((await world.wait()).requests).toMatchObject([{ id: "r2", summary: "Run: cp README.md notes.md" }]);
    expect(await world.baton("allow", 1, "--request", "r1")).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("r1 is not open"),
    });
    expect(world.read("notes.md", workspace)).toBe("Written by hand meanwhile");
    expect((await world.json("close", 1)).requests).toEqual([]);
  });
});

test("of several answers at once, one wins and the others are told", async () => {
  const { world, workspace } = await asking("claude-code", write("a.txt", "a\n"));
  world.model.script(say("Done."));
  const verbs = ["allow", "reject", "allow", "reject"];
  const results = await Promise.all(verbs.map((verb) => world.baton(verb, 1, "--request", "r1")));
  expect(results.map(({ code }) => code).toSorted()).toEqual([0, 1, 1, 1]);
  expect(results.find(({ code }) => code === 1).stderr).toContain("answered already");
  await world.wait();
  expect(present(workspace, "a.txt").length === 1).toBe(verbs[results.findIndex(({ code }) => code === 0)] === "allow");
});

test("a kind of call that Baton does not know asks with its raw input", async () => {
  const input = { description: "Help", prompt: "Go", isolation: "worktree" };
  const { requests } = await asking("claude-code", tool("Agent", input));
  expect(requests).toMatchObject([{ kind: "permission", operations: [{ type: "tool", name: "Agent", input }] }]);
});
