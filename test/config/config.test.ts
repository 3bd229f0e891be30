import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { AGENT_FACTS } from "../../src/agents/facts.js";
import { readProjectDocuments } from "../../src/config/documents.js";
import { proposeChecks } from "../../src/config/init.js";
import { loadConfiguration } from "../../src/config/load.js";
import { homePaths } from "../../src/system/paths.js";
import { writeFiles } from "../support/files.js";
import { scratchFolder } from "../support/scratch.js";

function load(files) {
  const folder = scratchFolder();
  writeFiles(folder, files);
  return {
    ...loadConfiguration({
      agentFacts: AGENT_FACTS,
      home: homePaths({ BATON_HOME: folder }),
      root: join(folder, "repo"),
    }),
    root: "",
    signInFolder: "",
  };
}

test("a file as people save it reads like a clean one", () => {
  const clean = load({ "config.json": '{"checks":["a"]}' });
  expect(load({ "config.json": '\ufeff// mine\r\n\r\n{\r\n  "checks": ["a",], /* more */\r\n}\r\n' })).toEqual(clean);
  expect(load({ "config.json": "\n" })).toEqual(load({}));
});

test.for([
  ['{\r\n"Checks": []}', 'config.json:2: Unknown key "Checks". Did you mean "checks"?'],
  ['{"timeouts": {\n\n"idle_seconds": 1}}', ':3: Unknown key "idle_seconds". Did you mean "idleSeconds"?'],
  ['{\n"checks": "npm test"}', ':2: "checks": expected array, received string'],
  ['{"maxParallel": 0}', '"maxParallel": Too small'],
  ['{"mode": "ask",\n"mode": "active"}', ':2: "mode" is set twice'],
  ["{\n“checks”: []}", ":2: This is not valid JSON: invalid symbol at “checks” (character U+201C)"],
  [Buffer.from("\ufeff{}", "utf16le"), "is not UTF-8 text"],
])("%j is refused with its cause", ([content, message]) => {
  expect(() => load({ "config.json": content })).toThrow(message);
});

test("the project's file is laid over the user's, key by key", () => {
  const { settings, parallel } = load({
    "config.json": '{"maxParallel": 2, "timeouts": {"runSeconds": 5, "idleSeconds": 6}}',
    "repo/.baton/config.json": '{"maxParallel": 9, "timeouts": {"idleSeconds": 7}}',
  });
  expect(settings.timeouts).toMatchObject({ runSeconds: 5, idleSeconds: 7 });
  expect(parallel).toEqual({ total: 2, repo: 9 });
});

test.for([
  ["observe", "observe"],
  ["full-access", undefined],
])("an untrusted project's mode %s gives %s", ([mode, effective]) => {
  expect(load({ "repo/.baton/config.json": JSON.stringify({ mode }) }).settings.mode).toBe(effective);
});

test("each manifest stands or falls alone", () => {
  const manifest = (more) => JSON.stringify({ id: "a", transport: "command", command: ["a"], ...more });
  const { manifests, problems } = load({
    "agents/1.JSON": manifest(),
    "agents/2.json": manifest(),
    "agents/3.json": manifest({ id: "codex" }),
    "agents/4.json": manifest({ id: "b", command: "b --go" }),
    "agents/5.json": manifest({ id: "c", command: ["c", "{promt}"] }),
  });
  expect(manifests.map(({ id }) => id)).toEqual(["a"]);
  expect(problems).toEqual(
    ["already has the id", "Baton's own", "array of arguments", "placeholders"].map((text) =>
      expect.stringContaining(text),
    ),
  );
});

test("a project document that links to a secret is not read", () => {
  const root = scratchFolder();
  writeFiles(root, { ".env": "KEY=1", ".baton/project.md": "" });
  symlinkSync("../.env", join(root, ".baton/rules.md"));
  expect(() => readProjectDocuments(root)).toThrow("will not send");
});

test.for([
  [
    { "package.json": '\ufeff{"scripts":{"lint":"a","test":"b"}}', "pnpm-lock.yaml": "" },
    ["pnpm run lint", "pnpm test"],
  ],
  [{ "package.json": '{"scripts":{"test":"echo \\"Error: no test specified\\""}}' }, []],
  [{ "pyproject.toml": "[tool.pytest]", "go.mod": "" }, ["go test ./...", "python3 -m pytest"]],
  [{ "pytest.ini": "", "uv.lock": "" }, ["uv run pytest"]],
  [{ "pytest.ini": "", "uv.lock": "", ".venv/pyvenv.cfg": "home = /usr/bin\nuv = 0.9.0\n" }, ["uv run pytest"]],
  [{ "pytest.ini": "", "uv.lock": "", ".venv/pyvenv.cfg": "home = /usr/bin\n" }, ["python3 -m pytest"]],
  [{ "pytest.ini": "", "uv.lock": "", "venv/pyvenv.cfg": "home = /usr/bin\n" }, ["python3 -m pytest"]],
  [{ Makefile: "all:\r\ntest: all\r\n" }, ["make test"]],
])("%j suggests %j", ([files, checks]) => {
  const root = scratchFolder();
  writeFiles(root, files);
  expect(proposeChecks(root).checks).toEqual(checks);
});
