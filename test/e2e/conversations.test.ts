import { existsSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { writeFiles } from "../support/files.js";
import { ask, fail, say, shell, tool, write } from "../support/model/replies.js";
import { createWorld, latch, REAL_AGENTS } from "../support/world.js";

const DECISION = "## Needs human decision\nREQUIRED: yes\nQUESTION: Keep the old format?";

describe.for(REAL_AGENTS)("with %s", (agent) => {
  test("a question and a refusal are answered within one run, and the desktop hears", async () => {
    const world = await createWorld();
    const { model, json, baton } = world;
    const heard = join(world.folder, "heard");
    world.program("notify-send", `echo "$@" >> ${heard}`);
    model.script(ask("Which store?", ["SQLite", "Files"]), shell("touch a.txt"), say("Understood."));

    const { requests } = await json("new", "Add a cache", "--agent", agent, "--mode", "ask", "--wait");
    expect(requests).toMatchObject([{ kind: "decision", summary: "Which store?", options: ["SQLite", "Files"] }]);
    expect((await baton("allow", 1)).stderr).toContain("asks a question");
    await json("answer", 1, "Redis, please");
    await world.wait();
    expect((await baton("allow", 1, "--request", requests[0].id)).code).toBe(1);
    await json("reject", 1, "no new files");

    expect(await world.wait()).toMatchObject({
      state: "ready",
      runs: [{ changedFiles: [], costUsd: expect.any(Number) }],
    });
    expect(model.requests.at(-1).text).toMatch(/Redis, please[\s\S]*no new files/);
    await expect
      .poll(() => readFileSync(heard, "utf8"))
      .toMatch(/needs you Which store[\s\S]*Run: touch a.txt[\s\S]*is ready/);
  });

  test("the decision block opens a request, and the answer resumes the conversation", async () => {
    const world = await createWorld();
    const { model, json } = world;
    model.script(say(`I looked.\n\n${DECISION}`), say("Kept it."));
    expect((await world.baton("new", "Migrate", "--agent", agent, "--wait")).code).toBe(3);
    await json("note", 1, "Keep the public API");
    expect(await json("answer", 1, "Yes, keep it", "--save-only")).toMatchObject({ state: "ready", runs: [{}] });
    await json("rerun", 1, "--wait");

    const { brief, continuity } = await json("open", 1, "--run", 2);
    expect(continuity).toBe("resumed");
    expect(brief).toMatch(/Keep the public API[\s\S]*Keep the old format\?[\s\S]*Yes, keep it/);
    expect(model.requests[1].text).toContain(brief);
  });

  test("a steer reaches the run that is under way", async () => {
    const world = await createWorld();
    const held = latch();
    world.model.script(() => held.opened.then(() => shell("sleep 1")), say("Looked in backoff.ts."));
    await world.json("new", "Find the bug", "--agent", agent, "--mode", "full-access");
    await expect.poll(() => world.model.requests.length).toBe(1);
    await world.json("steer", 1, "it is in backoff.ts");
    held.open();
    expect(await world.wait()).toMatchObject({ state: "ready", runs: [{ result: "Looked in backoff.ts." }] });
    expect(world.model.requests[1].text).toContain("it is in backoff.ts");
  });

  test("a lost conversation starts afresh with the whole brief, and says so", async () => {
    const world = await createWorld();
    world.model.script(write("a.txt", "a\n"), say("Wrote a."), say("Carried on."));
    await world.json("new", "Write the letters", "--agent", agent, "--wait");
    for (const path of [".claude/projects", ".codex/sessions"])
      rmSync(join(world.env.HOME, path), { recursive: true, force: true });
    world.withDatabase((db) => db.exec("DELETE FROM conversations"));
    const { runs } = await world.json("rerun", 1, "Now b", "--wait");
    expect(runs[1]).toMatchObject({ continuity: "briefed", outcome: "succeeded" });
    expect(world.model.requests.at(-1).text).toMatch(/Write the letters[\s\S]*Now b[\s\S]*a\.txt[\s\S]*Wrote a\./);
    expect((await world.baton("log", 1)).stdout).toContain("no longer has the earlier conversation");
  });

  test("a bad key fails the task as auth, with the next step", async () => {
    const world = await createWorld();
    world.model.script(fail("auth"));
    const { code, stdout } = await world.baton("new", "Go", "--agent", agent, "--wait");
    expect({ code, stdout }).toEqual({
      code: 1,
      stdout: expect.stringMatching(/Failed: auth[\s\S]*(login|Check ANTHROPIC_API_KEY)/),
    });
  });
});

test("the brief holds the project's documents, the request as written and the attachments", async () => {
  const world = await createWorld({ files: { "CLAUDE.md": "Always use tabs." } });
  const { model, repo } = world;
  await world.json("init");
  writeFiles(repo, { ".baton/rules.md": "\ufeff# Rules\r\n\r\nNo new packages.\r\n", "trace.log": "boom" });
  model.script(say("Seen."));
  const request = "  Fix *this*:\n\n\t$(touch x) `y` 日本語\n";
  await world.start(["new", "-", "--attach", "trace.log", "--wait"], { input: request });

  const { brief, routing } = await world.json("open", 1, "--run", 1);
  expect(brief).toContain(request);
  expect(brief).toContain("# Rules\n\nNo new packages.");
  expect(brief).not.toContain("knowledge.md");
  expect(readFileSync(/trace\.log: (.+)/.exec(brief)[1], "utf8")).toBe("boom");
  expect(routing).toContain("default order");
  expect(model.requests[0].text).toContain(brief);
  expect(model.requests[0].system).toContain("Always use tabs.");
});

test("`baton run` works in place and prints as it goes; with nobody to ask it exits 3 and can be continued", async () => {
  const world = await createWorld();
  const edit = write("a.txt", "a\n");
  world.model.script([say("Starting."), edit], edit, say("Wrote it."));
  const { code, stdout } = await world.baton("run", "Write a");
  expect({ code, stdout }).toEqual({ code: 3, stdout: expect.stringMatching(/Starting\.\n.*Write: a.txt[\s\S]*\+a/) });
  await world.json("allow", 1);
  expect(await world.wait()).toMatchObject({ state: "ready", mode: "ask", workspace: world.repo });
  expect(world.read("a.txt")).toBe("a\n");
});

test("Claude Code's sub-agents pass the gate, and a background command gets to report", async () => {
  const world = await createWorld();
  const delegate = tool("Agent", {
    description: "Look",
    prompt: "Make the file",
    subagent_type: "general-purpose",
    run_in_background: false,
  });
  const background = tool("Bash", { command: "sleep 2", run_in_background: true });
  world.model.script(
    delegate,
    shell("touch sub.txt"),
    say("I could not."),
    background,
    say("Waiting."),
    say("All done."),
  );
  const { requests, workspace } = await world.json("new", "Delegate", "--mode", "ask", "--wait");
  expect(requests).toMatchObject([{ summary: "Run: touch sub.txt" }]);
  await world.json("reject", 1);
  while ((await world.wait()).state === "needs_you") await world.json("allow", 1);
  expect(await world.open()).toMatchObject({ state: "ready", runs: [{ result: "All done." }] });
  expect(existsSync(join(workspace, "sub.txt"))).toBe(false);
});

test("a message for an agent that cannot be steered gets a run of its own", async () => {
  const world = await createWorld();
  world.scriptAgent('touch started; until test -e go; do sleep 0.05; done; grep -c "use tabs" "$1" || true');
  const { workspace } = await world.json("new", "Format", "--agent", "script");
  await expect.poll(() => existsSync(join(workspace, "started"))).toBe(true);
  await world.json("steer", 1, "use tabs");
  writeFiles(workspace, { go: "" });
  expect((await world.wait()).runs.map(({ result }) => result)).toEqual(["0", "1"]);
});

test("a huge line is dropped with a notice, a split character is whole, and escape codes do not reach the terminal", async () => {
  const world = await createWorld();
  const script = String.raw`head -c 40000000 /dev/zero | tr '\0' x; echo; printf '\346\227'; sleep 0.2; printf '\245\033[2Jok'`;
  expect((await world.scripted(script)).runs[0]).toMatchObject({ result: "日\u001b[2Jok", costUsd: null });
  const { stdout } = await world.baton("log", 1);
  expect(stdout).toMatch(/A line of 38 MB from the agent was dropped[\s\S]*日ok/);
});

test("log --follow --json prints each event as a line until the task is at rest", async () => {
  const world = await createWorld();
  world.scriptAgent("echo one; sleep 0.5; echo two");
  await world.json("new", "Count", "--agent", "script");
  const { stdout } = await world.baton("log", 1, "--follow", "--json");
  const events = stdout
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
  expect(events[0].type).toBe("task.created");
  expect(events).toContainEqual(expect.objectContaining({ type: "run.reported", result: "one\ntwo" }));
});
