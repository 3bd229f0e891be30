import { appendFileSync, mkdirSync } from "node:fs";
import { expect, test } from "vitest";
import manifest from "../../package.json" with { type: "json" };
import { logError, logFile } from "../../src/engine/app.js";
import { homePaths } from "../../src/system/paths.js";
import { createApp } from "../support/app.js";
import { writeFiles } from "../support/files.js";
import { say, shell, write } from "../support/model/replies.js";

const KEY = `sk-ant-${"planted1".repeat(4)}`;

const SETTINGS = {
  mode: "ask",
  repairRounds: 0,
  checks: ["echo planted-check; false"],
  setup: "true planted-setup",
  sandbox: { checks: false, allowedHosts: ["planted.example"] },
  mcpServers: { planted: { url: "http://127.0.0.1:1/planted", headers: { planted: "planted-header" } } },
  scripts: { planted: "planted" },
  nodes: { url: "nats://hub:planted@127.0.0.1:1" },
};

test("a bug report says what happened, and holds no key, path, command or text of a task", async () => {
  const { env, agent, call, callAndWait, repo } = await createApp({ settings: SETTINGS });
  writeFiles(env.BATON_HOME, { ".env": `ANTHROPIC_API_KEY=${KEY}\nGITEA_TOKEN=planted\n` });
  agent.script(write("planted.txt", "planted"), say("planted answer"));
  await callAndWait("new", { request: `planted request ${KEY}`, mode: "active" });
  await call("note", { task: 1, note: "planted note" });
  agent.script(shell("rm -r planted"));
  await callAndWait("new", { request: "planted again" });

  const error = Object.assign(new TypeError(""), { code: "ENOENT", path: "planted" });
  error.stack = `TypeError: planted ${KEY}\n    at planted (src/planted.ts:1:1)\n    at save (baton:src/store/tasks.ts:7:3)`;
  logError(homePaths(env), error);
  logError(homePaths(env), "planted");
  appendFileSync(logFile(homePaths(env), "hub"), "telegram: planted\nplantedError: x\n  code: 'planted'\n");

  const report = await call("bug-report");
  for (const secret of ["planted", repo, env.BATON_HOME]) expect(JSON.stringify(report)).not.toContain(secret);
  expect(report).toMatchObject({
    versions: { baton: manifest.version, node: process.version, git: expect.stringMatching(/\d\.\d/) },
    findings: expect.arrayContaining(["store: ok", "codex: warning"]),
    settings: { mode: "ask", repairRounds: 0, setup: "(set)", scripts: "(1 set)", sandbox: { checks: false } },
    counts: { failed: 1, needs_you: 1 },
    logs: {
      baton: [
        expect.stringMatching(/Z TypeError$/),
        "at baton:src/store/tasks.ts:7:3",
        "code: 'ENOENT'",
        expect.stringMatching(/Z$/),
      ],
      hub: [],
    },
  });
  expect(report.tasks.toSorted((a, b) => a.id - b.id)).toMatchObject([
    { state: "failed", failure: "checks", runs: [{ role: "work", agent: "alpha", checksPassed: [false] }] },
    { state: "needs_you", requests: ["permission"], events: expect.stringContaining("request.opened") },
  ]);
});

test("a bug report can be had while the settings are broken", async () => {
  const { env, call } = await createApp();
  writeFiles(env.BATON_HOME, { "config.json": '{ "mode": planted' });
  const report = await call("bug-report");
  expect(report.findings).toContain("settings: problem");
  expect(JSON.stringify(report)).not.toContain("planted");
});

test("a log that can't be read does not cost the rest of the report", async () => {
  const { env, call } = await createApp();
  mkdirSync(logFile(homePaths(env), "hub"), { recursive: true });
  expect((await call("bug-report")).logs).toEqual({ baton: [], hub: ["The log can't be read: EISDIR"] });
});
