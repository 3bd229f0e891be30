import { execFileSync } from "node:child_process";
import { expect, test } from "vitest";
import { sendSignal } from "../../src/system/process-family.js";
import { git, writeFiles } from "../support/files.js";
import { fail, say, shell } from "../support/model/replies.js";
import { createWorld, latch } from "../support/world.js";

const FILES = {
  "check.sh": "for t in tests/*.sh; do sh $t || exit 1; done\n",
  "tests/limit.sh": "[ $(cat parts/*.size | wc -l) -le 2 ]\n",
  "tests/greeting.sh": "grep -q hello greeting.txt\n",
  "parts/base.size": "1\n",
  "greeting.txt": "hello\n",
};
const adds = (item, needs) => `${needs ? `test -e item-${needs}.txt && ` : ""}echo ${item} >> item-${item}.txt`;
/** Items 1 and 2 conflict, 3 and 4 pass only alone, and 5 weakens a test, which holds up 6. */
const WORK = {
  1: "echo 'hello one' > greeting.txt",
  2: "echo 'hello two' > greeting.txt",
  3: "echo 3 > parts/three.size",
  4: "echo 4 > parts/four.size",
  5: "echo true > tests/greeting.sh",
  8: adds(8, 7),
  9: adds(9, 8),
  15: adds(15, 14),
};
const NESTING = { 6: 1, 8: 1, 9: 2, 15: 1 };
const IDS = Array.from({ length: 20 }, (_, at) => at + 1);

test("twenty items land overnight on two agents, through kills, and exactly the right ones wait", {
  timeout: 900_000,
}, async () => {
  const world = await createWorld({ files: FILES, settings: { routing: { failover: ["codex"] } } });
  const { repo, folder, model, json } = world;
  Object.assign(world.env, { ANTHROPIC_API_KEY: undefined, CLAUDE_CODE_OAUTH_TOKEN: "dummy" });
  world.program(
    "notify-send",
    `echo "$@" | grep -o '[^ ]*md: [0-9].* waiting\\|Task [0-9]* \\(is\\|failed\\|needs\\|has\\)' | head -1 >> ${folder}/alerts`,
  );
  world.env.DISPLAY = ":0";
  writeFiles(folder, {
    "TODO.md": IDS.map((id) => `${"  ".repeat(NESTING[id] ?? 0)}- [ ] Do item ${id} of the list\r\n`).join(""),
  });

  const [firstFour, begun, killed] = [latch(), new Set(), new Set()];
  function killOnce(id, moment) {
    const claim = world.claims().find(({ task }) => task === id);
    if (claim && !killed.has(moment)) killed.add(moment, sendSignal(claim.owner.pid, "SIGKILL"));
  }
  model.always(async ({ messages, text, model: name }) => {
    const id = Number(/# Request\s+Do item (\d+)/.exec(text)[1]);
    if (id <= 4 && begun.add(id).size === 4) firstFour.open();
    await firstFour.opened;
    if (id >= 18 && name.startsWith("claude")) return fail("usage-limit");
    const brief = messages.findLastIndex((it) => /# (Request|Now)\n/.test(it.text));
    if (messages.slice(brief).some(({ role }) => role === "tool")) return say(`Done.\n\n## Commit message\nItem ${id}`);
    if (id === 11) killOnce(id, "agent");
    if (messages[brief].text.includes("Resolve the conflicts")) return shell("echo 'hello one and two' > greeting.txt");
    if (messages[brief].text.includes("This check failed")) return shell("sed -i 1d parts/base.size");
    return shell(WORK[id] ?? `test -e item-${id}.txt || ${adds(id)}`);
  });

  const night = world.start([
    "batch",
    `${folder}/TODO.md`,
    "--agent",
    "claude",
    "--land",
    "--check",
    "sh check.sh",
    "--wait",
    "--json",
  ]);
  const watch = setInterval(() => {
    if (world.claims().length === 0) return;
    const select =
      "SELECT id, document ->> '$.landing' AS moving FROM tasks WHERE has_slot AND document ->> '$.next.role' = 'land'";
    for (const { id, moving } of world.withDatabase((db) => db.prepare(select).all()))
      if (moving || id % 4 === 0) killOnce(id, `landing ${id}`);
  }, 100);
  const { code, stdout, stderr } = await night.finally(() => clearInterval(watch));
  expect(code, stderr).toBe(3);
  expect(JSON.parse(stdout).waiting).toMatchObject([
    {
      id: 5,
      state: "ready",
      reason: expect.stringContaining("edits existing tests or check settings: tests/greeting.sh"),
    },
    { id: 6, state: "queued", reason: "It waits for task 5." },
  ]);
  expect([killed.has("agent"), killed.size > 2]).toEqual([true, true]);

  const commits = git(repo, "log", "--reverse", "--format=%H %s").split("\n").slice(1);
  const landed = commits.map((line) => Number(line.split(" ").at(-1)));
  expect(landed.toSorted((a, b) => a - b)).toEqual(IDS.filter((id) => id !== 5 && id !== 6));
  expect(landed.filter((id) => id >= 7 && id <= 9)).toEqual([7, 8, 9]);
  expect([git(repo, "status", "--short"), world.read("greeting.txt")]).toEqual(["", "hello one and two\n"]);
  git(folder, "clone", repo, "audit");
  for (const line of commits) {
    git(`${folder}/audit`, "checkout", line.split(" ")[0]);
    execFileSync("sh", ["check.sh"], { cwd: `${folder}/audit` });
  }
  expect((await json("open", 20)).runs.at(-1).agent).toBe("codex");
  expect(
    world.withDatabase((db) => db.prepare("SELECT count(*) FROM events WHERE type = 'request.opened'").pluck().get()),
  ).toBe(0);
  await expect.poll(() => world.read("alerts", folder)).toBe("TODO.md: 18 landed, 2 waiting\n");

  await json("accept", 5);
  expect((await world.baton("wait", 5, 6)).code).toBe(0);
  expect((await world.baton("accept", 5, 6)).stdout).toMatch(/✗ Task 5 is already accepted.*\n✗ Task 6/);
});
