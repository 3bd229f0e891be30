import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import which from "which";
import { createApp } from "../support/app.js";
import { writeFiles } from "../support/files.js";

const GIT = which.sync("git");

test("looking at a task while another process lands it and removes its files is no error", async () => {
  const { folder, call, shellTask, program, warnings } = await createApp();
  await shellTask("echo a > a.txt");
  const [hold, held] = [join(folder, "hold"), join(folder, "held")];
  program(
    "git",
    `if mv ${hold} ${held} 2> /dev/null; then while [ -e ${held} ]; do sleep 0.05; done; fi; exec ${GIT} "$@"`,
  );
  writeFiles(folder, { hold: "" });
  const looking = call("open", { task: 1 });
  await expect.poll(() => existsSync(held)).toBe(true);
  await call("accept", { task: 1 });
  rmSync(held);
  await looking;
  expect(warnings).toEqual([]);
});
