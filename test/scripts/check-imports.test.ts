import { spawnSync } from "node:child_process";
import { join } from "node:path";
import { expect, test } from "vitest";
import { ROOT } from "../support/environment.js";
import { writeFiles } from "../support/files.js";
import { scratchFolder } from "../support/scratch.js";

test.for([
  ["engine/a.ts", 'import { b } from "../store/b.js";', 0],
  ["store/a.ts", 'import type { b } from "../config/b.js";', 1],
  ["agents/codex/a.ts", 'await import("../../engine/b.js");', 1],
  ["core/a.ts", 'import fs from "node:fs";', 1],
])("%s with %s exits %i", ([file, source, status]) => {
  const src = scratchFolder();
  writeFiles(src, { [file]: source });
  expect(spawnSync(process.execPath, [join(ROOT, "scripts/check-imports.js"), src]).status).toBe(status);
});
