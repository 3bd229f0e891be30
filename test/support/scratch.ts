import { mkdtempSync, realpathSync } from "node:fs";
import { rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { onTestFinished } from "vitest";

/** A folder that is removed when the current test ends. */
export function scratchFolder(whenFinished = onTestFinished) {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), "baton-test-")));
  // A worker that is exiting may still add a file. Unlike `rmSync`, `rm` lists the folder again when it retries.
  whenFinished(() => rm(folder, { recursive: true, force: true, maxRetries: 10 }));
  return folder;
}
