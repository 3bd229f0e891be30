import { expect, test } from "vitest";
import { SPEC_SECTIONS } from "../../src/features/specs/document.js";
import { say, shell, write } from "../support/model/replies.js";
import { createWorld, REAL_AGENTS } from "../support/world.js";

const spec = (goal, check = "grep -q right a.txt") =>
  SPEC_SECTIONS.map(
    (title) =>
      `## ${title}\n${{ Goal: goal, "Done when": `- \`${check}\`\n- \`a.txt\` reads well` }[title] ?? "None."}`,
  ).join("\n\n");

test.for(REAL_AGENTS)("%s drafts a spec read-only, and the approved revision binds the work", async (agent) => {
  const world = await createWorld();
  const { model, json, baton } = world;
  model.script(
    write("early.txt", "x\n"),
    shell("touch early2.txt"),
    say(spec("Write a")),
    say(spec("Write a, briefly")),
  );
  expect(await json("new", "Add a", "--spec", "--agent", agent, "--mode", "full-access", "--wait")).toMatchObject({
    state: "needs_you",
    requests: [{ kind: "spec", revision: { number: 1, checks: ["grep -q right a.txt"], missingSections: [] } }],
    runs: [{ role: "plan", changedFiles: [], checks: [] }],
  });
  expect((await baton("accept", 1)).code).toBe(1);

  await json("spec", 1, "clarify", "keep it brief", "--wait");
  expect(model.requests.at(-1).text).toContain("keep it brief");
  expect((await json("spec", 1, "diff")).diff).toContain("-Write a\n+Write a, briefly");
  expect(await baton("spec", 1, "approve", "--revision", 1)).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("now at revision 2"),
  });

  model.script(write("a.txt", "wrong\n"), say("Wrote it."), write("a.txt", "right\n"), say("Fixed."));
  const { state, runs } = await json("spec", 1, "approve", "--revision", 2, "--wait");
  expect([state, runs.map(({ role }) => role)]).toEqual(["ready", ["plan", "plan", "work", "repair"]]);
  for (const run of [3, 4]) expect((await json("open", 1, "--run", run)).brief).toContain(spec("Write a, briefly"));
  expect(await json("spec", 1, "status")).toMatchObject({ status: "approved", approved: 2 });
});

test("an edit makes a revision that counts only once it is approved", async () => {
  const world = await createWorld();
  const { json, baton } = world;
  await world.scripted(
    `grep -q "is approved" "$1" && touch a.txt || printf '%s' '${spec("First", "test -e a.txt")}'`,
    "--spec",
  );
  await json("allow", 1);
  expect((await world.wait()).runs[1].checks).toMatchObject([{ command: "test -e a.txt", passed: true }]);

  await world.start(["spec", 1, "edit"], { env: { EDITOR: "sed -i s/First/Second/" } });
  expect(await json("spec", 1, "show")).toMatchObject({
    number: 2,
    author: "tester",
    approved: false,
    text: expect.stringContaining("Second"),
  });
  await world.start(["spec", 1, "edit", "-"], { input: `\ufeff${spec("Third", "true").replaceAll("\n", "\r\n")}` });
  expect(await world.open()).toMatchObject({
    spec: { status: "unapproved", approved: 1 },
    requests: [{ revision: { number: 3, checks: ["true"] } }],
  });
  expect((await baton("open", 1)).stdout).toMatch(/Approving adds the check: true[\s\S]*approve --revision 3/);
  expect(await json("reject", 1)).toMatchObject({ state: "failed" });
  expect((await baton("spec", 1, "show", "--revision", 9)).stderr).toContain("has no revision 9");
});
