import { chmodSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { ProjectInstructions } from "../../src/config/instructions.js";
import { settingsFile } from "../../src/config/settings.js";
import { writeFiles } from "../support/files.js";
import { scratchFolder } from "../support/scratch.js";

function namesFor(files) {
  const root = scratchFolder();
  writeFiles(root, files);
  const instructions = new ProjectInstructions({ root, fileNames: ["CLAUDE.md"], warn: expect.unreachable });
  return [instructions.atStart(root), instructions.forFile(join(root, "api/a.ts"))].map((it) =>
    it.map(({ name }) => name),
  );
}

test.for([
  [' "*.ts"', true],
  [" api/", true],
  [" /api/**", true],
  [" **/*.{js,ts}, web/**", true],
  ["\r\n  - web/**\r\n  - **/*.ts", true],
  [' ["web/**", "!web/gen/**"]', false],
  [' ["api/**", "!*.ts"]', false],
])("a rule with paths:%j applies to api/a.ts: %s", ([paths, applies]) => {
  const name = ".claude/rules/r.md";
  expect(namesFor({ [name]: `---\npaths:${paths}\n---\nRule` })).toEqual([[], applies ? [name] : []]);
});

test("an instruction file that appears during a run is found", () => {
  const root = scratchFolder();
  const instructions = new ProjectInstructions({ root, fileNames: ["CLAUDE.md"], warn: expect.unreachable });
  // The folder's listing is kept only once the folder has been left alone for a while.
  vi.useFakeTimers({ toFake: ["Date"], now: Date.now() + 60_000 });
  onTestFinished(() => void vi.useRealTimers());
  const listedAt = statSync(root).ctimeMs;
  expect(instructions.atStart(root)).toEqual([]);
  writeFiles(root, { "CLAUDE.md": "Rule" });
  while (statSync(root).ctimeMs === listedAt) chmodSync(root, 0o700);
  expect(instructions.forFile(join(root, "a.ts"))).toEqual([{ name: "CLAUDE.md", text: "Rule" }]);
});

test("imports are found as Claude Code finds them, and a subfolder has a .claude of its own", () => {
  const others = ["a.md", "b.md", "c.md", "api/.claude/CLAUDE.md", "api/.claude/rules/r.md"];
  const files = {
    "CLAUDE.md": "**@a.md** @b.md#part <!-- @c.md -->",
    ...Object.fromEntries(others.map((it) => [it, it])),
  };
  expect(namesFor(files)).toEqual([["CLAUDE.md", "a.md", "b.md"], others.slice(3)]);
});

test.for([
  [{ work: { agent: "claude", configDir: "~/w" }, codex: { billing: "key" } }, true],
  [{ work: { configDir: "~/w" } }, false],
  [{ codex: { agent: "claude-code" } }, false],
  [{ auto: { agent: "codex" } }, false],
])("accounts %j are valid: %s", ([accounts, isValid]) =>
  expect(settingsFile.safeParse({ accounts }).success).toBe(isValid),
);
