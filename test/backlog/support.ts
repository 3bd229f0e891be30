import { createApp } from "../support/app.js";
import { git } from "../support/files.js";

/** Its agent runs the last line of its brief that has "DO: ", and resolves a conflict by keeping both sides. */
const AGENT = `cp "$1" "$BRIEFS/$BATON_TASK"
if grep -rlq '^<<<<<<<' . --exclude=.git; then sed -i '/^[<=>]\\{7\\}/d' *.txt; else sed -n 's/.*DO: //p' "$1" | grep -v 'subtask\\|^$' | { [ "$(grep -c 'person said' "$1")" = 0 ] && head -1 || tail -1; } | sh; fi
printf 'I did task %s.\\n\\n## Commit message\\nTask %s\\n' $BATON_TASK $BATON_TASK`;

export async function createBacklog({ files = { "a.txt": "a\n" }, settings } = {}) {
  const app = await createApp({ files, settings });
  app.env.BRIEFS = app.folder;
  app.shellAgent(AGENT);
  const start = (command, input = {}) => app.call("new", { request: `DO: ${command}`, agent: "script", ...input });
  return {
    ...app,
    start,
    finish: async (...args) => app.wait((await start(...args)).id),
    settle: (...tasks) => app.call("wait-many", { tasks }),
    log: () => git(app.repo, "log", "--reverse", "--format=%s").split("\n").slice(1),
    briefOf: (task) => app.read(String(task), app.folder),
  };
}
