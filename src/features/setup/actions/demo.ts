import { mkdtempSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod/mini";
import { defineAction, LOCAL_ONLY } from "../../../engine/actions/action.js";
import { taskView } from "../../../engine/actions/outputs.js";
import { currentView } from "../../../engine/actions/task-queries.js";
import { DEMO_FILES } from "../../../models/demo.js";
import { DEMO_MODEL } from "../../../models/providers.js";
import { realFolder } from "../../../system/paths.js";
import { BATON_IDENTITY, git } from "../../../workspace/git.js";
import { createTask } from "../../tasks/create.js";

export const demo = defineAction({
  name: "demo",
  summary: "Watch a sample task go through Baton, with a scripted model and no key",
  input: z.object({}),
  output: taskView,
  access: LOCAL_ONLY,
  command: { usage: "demo", help: { group: "Start work", example: "baton demo" } },
  async run(_input, context) {
    const root = mkdtempSync(join(realFolder(join(context.app.home.root, "demos")), "slugs-"));
    for (const [name, content] of Object.entries(DEMO_FILES)) writeFileSync(join(root, name), content);
    const steps = [
      ["init", "--initial-branch=main"],
      ["config", "user.name", BATON_IDENTITY.GIT_AUTHOR_NAME],
      ["config", "user.email", BATON_IDENTITY.GIT_AUTHOR_EMAIL],
      ["config", "commit.gpgSign", "false"],
      ["add", "."],
      ["commit", "-m", "Add slug()"],
    ];
    for (const step of steps) await git({ root }, step);
    const { task } = await createTask(context, {
      text: "Make the slug test pass (demo, scripted model)",
      cwd: root,
      agent: "builtin",
      model: DEMO_MODEL,
      mode: "active",
      checks: ["node slug.test.mjs"],
    });
    return currentView(context, task.id);
  },
});
