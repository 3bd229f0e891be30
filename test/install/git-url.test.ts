import { test } from "vitest";
import { copyOfCheckout, installFrom } from "../support/installing.js";
import { doTheMainJob } from "../support/main-job.js";

test("Baton installed from a git URL does the main job on Codex", async () => {
  const cloned = (folder) => ["--install-links", `git+file://${copyOfCheckout(folder)}`];
  await doTheMainJob(await installFrom(cloned), "codex");
});
