import { join } from "node:path";
import { test } from "vitest";
import { ROOT } from "../support/environment.js";
import { installFrom } from "../support/installing.js";
import { doTheMainJob } from "../support/main-job.js";

test("Baton installed from a tarball does the main job on Claude Code", async () => {
  const packed = (folder, npm) => [
    join(folder, npm(ROOT, "pack", "--silent", "--pack-destination", folder).trim().split("\n").at(-1)),
  ];
  await doTheMainJob(await installFrom(packed), "claude-code");
});
