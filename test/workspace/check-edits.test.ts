import { join } from "node:path";
import { expect, test } from "vitest";
import { checkEdits } from "../../src/workspace/check-edits.js";
import { findRepository } from "../../src/workspace/repository.js";
import { createRepository, git, writeFiles } from "../support/files.js";
import { scratchFolder } from "../support/scratch.js";

test("a file that a check reaches through package scripts counts as part of the check", async () => {
  const scripts = {
    pretest: "./lint.sh main.js",
    test: "npm run unit",
    unit: "sh tools/run.sh",
    start: "node main.js",
  };
  const files = (text) => ({ "lint.sh": text, "tools/run.sh": text, "main.js": text });
  const manifest = { "package.json": JSON.stringify({ scripts }) };
  const root = createRepository(join(scratchFolder(), "repo"), { ...manifest, ...files("before\n") });
  writeFiles(root, files("after\n"));
  git(root, "commit", "-am", "Edit");
  const editsFor = async (check) => checkEdits(await findRepository(root), "HEAD~", "HEAD", [check]);
  expect(await editsFor("npm test")).toEqual(["lint.sh", "tools/run.sh"]);
  expect(await editsFor("cargo test")).toEqual([]);
});
