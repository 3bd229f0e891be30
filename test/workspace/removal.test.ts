import { existsSync, watch } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { planWorktree } from "../../src/workspace/branches.js";
import { checkoutOf } from "../../src/workspace/git.js";
import { removeWorktree } from "../../src/workspace/removal.js";
import { findRepository } from "../../src/workspace/repository.js";
import { ensureWorktree } from "../../src/workspace/worktree.js";
import { createRepository, git, writeFiles } from "../support/files.js";
import { scratchFolder } from "../support/scratch.js";

test("git forgets a worktree before its git folder is deleted, so that a crash leaves no damaged one", async () => {
  const folder = scratchFolder();
  const repo = createRepository(join(folder, "repo"));
  const [repository, base] = [await findRepository(repo), git(repo, "rev-parse", "HEAD")];
  const worktree = planWorktree({ repository, base, target: "main", folder, key: "1-abcd", title: "Work" });
  const { gitDir } = checkoutOf(worktree);
  await ensureWorktree(worktree);

  const deleted = [];
  const watcher = watch(gitDir, (_event, name) => deleted.push(name));
  onTestFinished(() => watcher.close());
  await removeWorktree(worktree);
  await expect.poll(() => deleted).toContain("HEAD");
  expect(deleted.filter((name) => ["gitdir", "HEAD"].includes(name))).toEqual(["gitdir", "HEAD"]);

  // As a crash just after those two would leave it.
  writeFiles(gitDir, { commondir: "../..\n" });
  expect(() => git(repo, "fsck")).not.toThrow();
  expect([await removeWorktree(worktree), existsSync(gitDir)]).toEqual([{ kept: [] }, false]);
});
