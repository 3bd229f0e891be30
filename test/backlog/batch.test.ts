import { join } from "node:path";
import { expect, test } from "vitest";
import { renderInbox } from "../../src/surfaces/text/inbox.js";
import { unpainted } from "../../src/text/format.js";
import { writeFiles } from "../support/files.js";
import { say, spend, write } from "../support/scripted-agent.js";
import { createBacklog } from "./support.js";

test("a list is started once, in its order, and ends in one digest", async () => {
  const { call, settle, open, log } = await createBacklog();
  const list =
    "# Tonight\r\n- [ ] DO: echo > x.txt\r\n  - [ ] DO: cp x.txt y.txt\r\n- [x] DO: false\r\n- [ ] DO: true\r\n";
  const batch = (text, more) =>
    call("batch", { list: text, file: "/TODO.md", agent: "script", land: true, checks: ["true"], ...more });
  expect((await batch(list, { dryRun: true })).items.map(({ status }) => status)).toEqual([
    "planned",
    "planned",
    "done",
    "planned",
  ]);
  expect((await batch(list)).items).toMatchObject([{ task: 1 }, { task: 2, after: [0] }, { task: null }, { task: 3 }]);
  const tasks = await settle(1, 2, 3);
  await expect
    .poll(async () => (await Promise.all([1, 2, 3].map(open))).flatMap(({ alert }) => alert ?? []))
    .toEqual([
      {
        title: "TODO.md: 2 landed, 1 waiting, cost unknown",
        body: expect.stringMatching(/^Waiting\n {2}3 .*\n +It changes nothing\.\n\nLanded\n {2}1 /),
      },
    ]);
  expect([log(), tasks[2].batch]).toEqual([["Task 1", "Task 2"], { id: 1, name: "TODO.md" }]);

  expect((await batch(`${list}* DO: echo > z.txt`)).items.map(({ status }) => status)).toEqual([
    "existing",
    "existing",
    "done",
    "existing",
    "created",
  ]);
  await settle(4);
  expect((await call("digest")).landed.map(({ id }) => id)).toEqual([1, 2, 4]);
  expect(renderInbox(await call("list"), unpainted)).toMatch(/^TODO\.md\n3 +ready.*\n +It did not land by itself/);
});

test("the list's own file is not named as uncommitted work", async () => {
  const { call, repo, settle, warnings } = await createBacklog();
  const batch = (list) => call("batch", { list, file: join(repo, "TODO.md"), agent: "script", checks: ["true"] });
  const uncommitted = () => warnings.filter((it) => it.includes("uncommitted"));
  writeFiles(repo, { "TODO.md": "- DO: true" });
  await batch("- DO: true");
  expect(uncommitted()).toEqual([]);
  writeFiles(repo, { "a.txt": "edited\n" });
  await batch("- DO: echo");
  expect(uncommitted()).toEqual([expect.stringContaining("(a.txt)")]);
  await settle(1, 2);
});

test("--split makes subtasks from the approved spec, which share one budget and are checked as a whole", async () => {
  const { agent, call, callAndWait, refusal, wait, open, read } = await createBacklog({ settings: { maxParallel: 1 } });
  const spec = (order) =>
    `## Goal\nTwo files\n\n## Done when\n- \`test -e y.txt\`\n\n## Subtasks\n1. Add x${order}\n2. Add y (after 1)\n`;
  agent.script(spend(1), say(spec(" (after 2)")));
  await callAndWait("new", {
    request: "Add both",
    agent: "alpha",
    split: true,
    land: true,
    checks: ["true"],
    budget: 2.5,
  });
  expect(agent.jobs[0].prompt).toContain("## Subtasks");
  expect(await refusal("allow", { task: 1 })).toContain("wait for each other");
  await call("edit-spec", { task: 1, text: spec("") });

  agent.script(write("x.txt", ""), spend(1), say("Added x."), spend(1), say("Cut off."));
  const paused = await callAndWait("approve-spec", { task: 1 });
  expect(paused).toMatchObject({
    state: "ready",
    subtasks: [
      { id: 2, hasLanded: true },
      { id: 3, state: "failed" },
    ],
  });
  expect(await open(3)).toMatchObject({
    parent: 1,
    failure: { kind: "budget", message: expect.stringContaining("baton rerun 1 --budget") },
  });
  expect(await refusal("accept", { task: 1 })).toContain("lands through its subtasks");

  agent.script(write("y.txt", "y"), say("Added y."));
  await call("rerun", { task: 1, budget: 9 });
  expect(await wait(1)).toMatchObject({ state: "done", ending: { how: "accepted" } });
  expect(read("y.txt")).toBe("y");
  expect(agent.jobs[1].prompt).toMatch(/# Request\n\nAdd x\n[\s\S]*Two files/);
});
