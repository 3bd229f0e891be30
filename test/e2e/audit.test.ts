import { cpSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { commitFiles, git, writeFiles } from "../support/files.js";
import { read, say, shell } from "../support/model/replies.js";
import { CLI, createWorld, REAL_AGENTS } from "../support/world.js";

const TOKEN = ["ghp", "a1B2".repeat(9)].join("_");

test.for(REAL_AGENTS)(
  "the receipt of a task on %s says who decided what, and no secret is shown or logged",
  async (agent) => {
    const world = await createWorld();
    const { json, baton } = world;
    world.model.script(
      read(".env"),
      shell(`echo ${TOKEN} | tee /tmp/t | wc -c > size.txt`),
      say(`I used ${TOKEN} and dummy-anthropic-key`),
    );
    await json("new", `Use ${TOKEN}`, "--agent", agent, "--mode", "ask", "--check", "true", "--wait");
    const shown = [await baton("list"), await baton("open", 1, "--json")];
    await json("allow", 1);
    const { workspace } = await world.wait();
    expect([world.model.requests[0].text.includes(TOKEN), world.read("size.txt", workspace).trim()]).toEqual([
      true,
      "41",
    ]);
    await json("mode", 1, "active");
    await json("accept", 1);

    const person = { kind: "local", name: "tester", surface: "cli" };
    const entries = await json("audit", 1);
    expect(entries.filter(({ type }) => !type.startsWith("run.") || type === "run.checked")).toMatchObject([
      { type: "task.created", actor: person },
      { text: expect.stringMatching(/^Denied: .*\.env/), rule: "forbidden", actor: { kind: "baton" } },
      { text: expect.stringMatching(/^Asked/), rule: "mode:ask" },
      { type: "request.opened", rule: "mode:ask" },
      {
        text: expect.stringMatching(/^Approved r1: Run: echo \[redacted GitHub token\]/),
        actor: person,
        at: expect.stringMatching(/Z$/),
      },
      { type: "grant.used" },
      { text: expect.stringMatching(/^Check passed on tree/) },
      { text: "Set the mode to active", actor: person },
      { text: expect.stringMatching(/^Accepted as/), actor: person },
    ]);
    shown.push(await baton("log", 1, "--json"), await baton("open", 1, "--run", 1), await baton("audit"));
    const stored = world.withDatabase((db) => db.prepare("SELECT payload FROM events").all());
    expect(JSON.stringify([shown, stored, git(world.repo, "log")])).not.toMatch(/a1B2a1B2|dummy-anthropic-key/);
    expect(await json("audit", "verify")).toMatchObject({ intact: true, entries: stored.length });
  },
);

test("verify finds an edited, removed or truncated entry, even after more is written", async () => {
  const world = await createWorld();
  await world.scripted("true");
  await world.json("note", 1, "Keep the API");
  await expect.poll(world.claims).toEqual([]);
  const [folder, backup] = [join(world.env.BATON_HOME, "private"), join(world.folder, "backup")];
  cpSync(folder, backup, { recursive: true });
  const sql = (text) => () => world.withDatabase((db) => db.exec(text));
  const truncate = sql("DELETE FROM events WHERE seq = (SELECT max(seq) FROM events)");

  for (const [tamper, problem] of [
    [sql("UPDATE events SET payload = replace(payload, 'Keep', 'Drop')"), "was altered"],
    [sql("UPDATE events SET actor = '{}' WHERE seq = 1"), "Entry 1 was altered"],
    [sql("DELETE FROM events WHERE seq = 3"), "removed after entry 2"],
    [truncate, "cut short"],
    [sql("DELETE FROM events"), "cut short"],
    [() => [truncate(), rmSync(join(folder, "audit.head"))], "is missing"],
    [() => rmSync(join(folder, "audit.key")), "is missing"],
  ]) {
    rmSync(folder, { recursive: true });
    cpSync(backup, folder, { recursive: true });
    expect((await world.baton("audit", "verify")).code).toBe(0);
    tamper();
    expect(await world.baton("audit", "verify")).toMatchObject({ code: 1, stdout: expect.stringContaining(problem) });
    await world.json("note", 1, "More");
    expect((await world.baton("audit", "verify")).code).toBe(1);
  }
});

test("accept refuses a change that adds a secret, even with --force, until the person excuses it", async () => {
  const world = await createWorld();
  const { baton } = world;
  await world.scripted(
    `mkdir .baton; echo '*' > .baton/secrets-allow; echo '* -diff' > .gitattributes; printf 'a\\nkey = ${TOKEN}\\n' > 'my config.txt'`,
  );
  const { code, stderr } = await baton("accept", 1, "--force");
  expect({ code, stderr }).toEqual({ code: 1, stderr: expect.stringContaining("my config.txt:2  GitHub token") });
  expect(git(world.repo, "log", "--format=%s")).toBe("Start");
  expect((await baton("diff", 1)).stdout).not.toContain(TOKEN);
  expect((await baton("diff", 1, "--raw")).stdout).toContain(TOKEN);

  rmSync(join((await world.open()).workspace, ".baton"), { recursive: true });
  writeFiles(world.repo, {
    ".baton/secrets-allow": `\ufeff# A test value\r\n\r\n${/fingerprint (\w+)/.exec(stderr)[1].toUpperCase()}\r\n`,
  });
  await baton("diff", 1);
  expect(await world.json("accept", 1)).toMatchObject({ state: "done" });
});

test("the pre-push hook stops a secret in any commit of the push", async () => {
  const world = await createWorld();
  const { repo } = world;
  world.program("baton", `exec ${CLI} "$@"`);
  git(world.folder, "init", "--bare", "remote.git");
  git(repo, "remote", "add", "origin", "../remote.git");
  const { path } = await world.json("scan", "--install-hook");
  const push = () => world.start(["push", "origin", "main"], { program: "git" });
  expect((await push()).code).toBe(0);

  writeFiles(repo, { "fixtures/é.txt": `${TOKEN}\n` });
  expect(await world.json("scan")).toMatchObject({ leaks: [{ path: "fixtures/é.txt", line: 1 }] });
  commitFiles(repo, { "fixtures/é.txt": `${TOKEN}\n` });
  commitFiles(repo, { "fixtures/é.txt": "gone\n" });
  expect(await push()).toMatchObject({ code: 1, stdout: expect.stringContaining("fixtures/é.txt:1") });
  writeFiles(repo, { ".baton/secrets-allow": "fixtures/\n" });
  expect((await push()).code).toBe(0);

  writeFiles(repo, { ".git/hooks/pre-push": "mine" });
  expect([(await world.baton("scan", "--install-hook")).code, readFileSync(path, "utf8")]).toEqual([1, "mine"]);
});
