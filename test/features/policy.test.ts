import { expect, test } from "vitest";
import { createApp } from "../support/app.js";
import { git, writeFiles } from "../support/files.js";
import { say, shell } from "../support/scripted-agent.js";

test("a request is allowed for good, refused with a reason, or judged again in a new mode, and the audit says so", async () => {
  const { agent, call, callAndWait } = await createApp();
  agent.script(shell("touch a"), shell("mkdir b"), shell("ln -s a c"), say("Done."));
  await callAndWait("new", { request: "Work", mode: "ask" });
  expect((await call("allow", { task: 1, always: true })).savedRules).toMatchObject([
    { kind: "write", pattern: "./a" },
    { kind: "command", pattern: "touch *" },
  ]);
  await call("wait", { task: 1 });
  await callAndWait("reject", { task: 1, reason: "No folders" });
  expect(agent.heard[1]).toContain("No folders");
  expect((await callAndWait("mode", { task: 1, mode: "full-access" })).runs[0].changedFiles).toEqual(["a", "c"]);
  expect((await call("audit", { task: 1 })).map(({ text }) => text)).toContain("Set the mode to full-access");
  expect(await call("verify-audit")).toMatchObject({ intact: true });
});

test("a saved rule decides until it is forgotten", async () => {
  const { call } = await createApp();
  const decision = async () => (await call("check-policy", { command: "ls" })).decision;
  await call("save-rule", { command: "ls", decision: "deny" });
  expect([await decision(), (await call("policy")).rules]).toMatchObject(["deny", [{ pattern: "ls" }]]);
  await call("forget-rule", { command: "ls" });
  expect(await decision()).toBe("allow");
});

test("project settings that run code wait for trust in exactly what was shown", async () => {
  const files = { "package.json": '{"scripts":{"test":"true"}}' };
  const { call, refusal, repo } = await createApp({ files });
  expect((await call("init")).checks).toEqual(["npm test"]);
  const { digest } = await call("review-trust");
  writeFiles(repo, { ".baton/config.json": '{"checks":["make"]}' });
  expect(await refusal("trust", { digest })).toContain("changed while you read them");
  await call("trust", { digest: (await call("review-trust")).digest });
  expect(await call("repo-info")).toMatchObject({ checks: ["make"], trusted: true });
});

test.for([
  ["installed packages", "node_modules/left/index.js", {}, null],
  ["only a tool's cache", "node_modules/.cache/file", {}, "npm ci"],
  ["packages that are not to be copied", "node_modules/left/index.js", { dependencies: { copy: false } }, "npm ci"],
])("init proposes a setup only if tasks get no copy of the packages: %s", async ([, file, settings, setup]) => {
  const files = { "package.json": "{}", "package-lock.json": "{}", ".gitignore": "node_modules/\n" };
  const { call, repo, read, warnings } = await createApp({ files, settings });
  writeFiles(repo, { [file]: "" });
  expect(await call("init")).toMatchObject({ setup });
  expect(JSON.parse(read(".baton/config.json")).setup ?? null).toBe(setup);
  expect(warnings).toEqual([]);
});

test("a secret in the uncommitted changes is found, and stops a commit", async () => {
  const { call, refusal, repo } = await createApp();
  const key = `ghp_${"a1".repeat(18)}`;
  writeFiles(repo, { "key.txt": `${key}\n` });
  expect((await call("scan")).leaks).toMatchObject([{ path: "key.txt", line: 1 }]);
  expect([(await call("changes")).diff.includes(key), (await call("raw-changes")).diff.includes(key)]).toEqual([
    false,
    true,
  ]);
  expect(await refusal("commit", { message: "Add" })).toContain("Nothing was committed");
  writeFiles(repo, { "key.txt": "none\n" });
  await call("branch", { name: "my work" });
  await call("commit", { message: "Add" });
  expect(git(repo, "log", "-1", "--format=%s", "my-work")).toBe("Add");
  expect((await call("install-scan-hook")).path).toMatch(/hooks\/pre-push$/);
});

test("a saved rule that will not decide says which rule wins, and how to change that", async () => {
  const { call, type } = await createApp({ settings: { permissions: { write_file: "ask" } }, sandbox: true });
  const allow = async (subject) => (await call("save-rule", { ...subject, decision: "allow" })).overridden;
  expect(await allow({ command: "rm -rf dist" })).toBeUndefined();
  expect(await allow({ command: "git push *" })).toMatch(/still be asked about.*pushes.*--mode full-access/);
  expect(await allow({ write: "src/**" })).toMatch(/user rule asks.*write_file.*your own settings file/);
  expect(await type("/allow write_file")).toMatch(/Saved.*still be asked about.*your own settings file/);
  await call("save-rule", { host: "*.example.com", decision: "deny" });
  expect(await allow({ host: "a.example.com" })).toContain("baton policy forget --host '*.example.com'");
});

test("Claude Code's rules are offered, shown, and saved only on request", async () => {
  const { call, env, repo, warnings } = await createApp();
  const permissions = {
    allow: ["Bash(make test:*)", "WebFetch(domain:docs.rs)", "mcp__docs", "Agent(Explore)"],
    deny: ["Read(//etc/keys/**)"],
  };
  writeFiles(env.HOME, { ".claude/settings.json": `\ufeff${JSON.stringify({ model: "opus", permissions })}\r\n` });
  writeFiles(repo, { ".claude/settings.local.json": '{"permissions":{"ask":["Edit(/db/**)"],"allow":["mcp__docs"]}}' });
  const decide = async (subject) => (await call("check-policy", { ...subject, mode: "ask" })).decision;
  await call("policy");
  expect(warnings).toEqual([expect.stringMatching(/5 rules.*baton policy import/)]);
  expect(await call("import-rules")).toMatchObject({ saved: false, skipped: ["allow Agent(Explore)"] });
  expect(await decide({ command: "make test unit" })).toBe("ask");

  await call("import-rules", { yes: true });
  const subjects = [
    { command: "make test unit" },
    { fetch: "https://docs.rs/a" },
    { tool: "mcp__docs__find" },
    { read: "/etc/keys/a" },
  ];
  expect(await Promise.all(subjects.map(decide))).toEqual(["allow", "allow", "allow", "deny"]);
  expect((await call("check-policy", { write: "db/1.sql" })).decision).toBe("ask");
  expect((await call("import-rules")).rules).toEqual([]);
});

test("a run keeps its rules while the settings file has a mistake, and takes the new ones once it is mended", async () => {
  const denying = (pattern) => ({ rules: [{ decision: "deny", command: pattern }] });
  const { agent, env, settings, call, callAndWait } = await createApp({ settings: denying("touch a"), sandbox: true });
  agent.script(
    () => {
      writeFiles(env.BATON_HOME, { "config.json": '{"policy": ' });
      return [shell("touch a"), shell("touch b")];
    },
    () => {
      settings(denying("touch c"));
      return [shell("touch c"), shell("touch a"), say("Done.")];
    },
  );
  expect(await callAndWait("new", { request: "Go" })).toMatchObject({ runs: [{ changedFiles: ["a", "b"] }] });
  expect(agent.heard.map((text) => text.includes("touch"))).toEqual([true, false, true, false]);
  const { events } = await call("events", { task: 1 });
  expect(events.filter(({ text }) => text?.includes("have a mistake"))).toMatchObject([
    { text: expect.stringContaining("config.json:1") },
  ]);
});
