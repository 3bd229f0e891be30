import { renderAccepted, renderEnding, renderWarnings } from "../../text/task.js";
import { plain, plural } from "../../text/text.js";
import type { CliCommand } from "../command.js";
import { numberArgument, textArgument } from "../session.js";

export const finishingCommands: CliCommand[] = [
  {
    usage: "accept <id>",
    summary: "Land the change as one commit on the branch that the task started from",
    example: 'baton accept 4 -m "Retry on 503"',
    options: [
      ["-m, --message <text>", "the commit message; the task's title by default"],
      ["--pr", "push a branch and open a pull request through gh"],
      ["--run <n>", "land this candidate of a race in place of the winner"],
      ["--force", "land it even if checks fail"],
    ],
    async run(session, [id], { message, pr, force, run }) {
      const input = {
        task: numberArgument(id),
        message: await textArgument(message as string | undefined),
        pr,
        force,
        run: numberArgument(run),
      };
      session.catchInterrupts();
      const task = await session.invoke("accept", input);
      session.say((paint) => renderWarnings(task, paint));
      session.show(task, renderAccepted);
    },
  },
  {
    usage: "close <id>",
    alias: "drop",
    summary: "Put a task away without landing it; a ref keeps its work",
    example: "baton close 4",
    async run(session, [id]) {
      const task = await session.invoke("close", { task: numberArgument(id) });
      session.say((paint) => renderWarnings({ ...task, checkEdits: [] }, paint));
      session.show(task, renderEnding);
    },
  },
  {
    usage: "gc",
    summary: "Remove the worktrees and checkpoints that finished tasks no longer need",
    example: "baton gc",
    async run(session) {
      session.show(await session.invoke("gc", {}), ({ collected, kept }) =>
        [
          collected.length > 0 ? `Cleaned up after ${plural(collected.length, "task")}.` : "Nothing to clean up.",
          ...kept.map(({ task, reason }) => `Task ${task}: ${plain(reason)}`),
        ].join("\n"),
      );
    },
  },
];
