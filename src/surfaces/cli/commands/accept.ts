import type { TaskView } from "../../../core/view.js";
import { renderAccepted, renderEnding, renderReverted, renderStatus, renderWarnings } from "../../text/task.js";
import { plain, plural } from "../../text/text.js";
import type { CliCommand } from "../command.js";
import { numberArgument, type Session, textArgument } from "../session.js";

async function editMessage(session: Session, task: number | undefined, start?: string): Promise<TaskView> {
  const { editText } = await import("../editor.js");
  const text = start ?? (await session.invoke("open", { task })).commitMessage ?? "";
  return editText(session, `${text}\n`, (message) => session.invoke("message", { task, message }), "COMMIT_EDITMSG");
}

export const acceptCommands: CliCommand[] = [
  {
    usage: "accept <id>",
    summary: "Land the change as one commit on the branch that the task started from",
    example: 'baton accept 4 -m "Retry on 503"',
    options: [
      ["-m, --message <text>", "the commit message, in place of the one that `baton open` shows"],
      ["-e, --edit", "edit the commit message first"],
      ["--no-verify", "skip your git hooks"],
      ["--pr", "push a branch and open a pull request through gh"],
      ["--run <n>", "land this candidate of a race in place of the winner"],
      ["--onto <branch>", "land on this branch"],
      ["--tree <id>", "refuse unless the files are this tree"],
      ["--force", "land it even if checks fail"],
    ],
    async run(session, [id], { message, edit, verify, pr, force, run, onto, tree }) {
      const given = await textArgument(message as string | undefined);
      if (edit) await editMessage(session, numberArgument(id), given);
      const input = {
        task: numberArgument(id),
        message: edit ? undefined : given,
        noVerify: verify === false,
        pr,
        force,
        onto,
        tree,
        run: numberArgument(run),
      };
      session.catchInterrupts();
      const task = await session.invoke("accept", input);
      session.say((paint) => renderWarnings(task, paint));
      session.show(task, renderAccepted);
    },
  },
  {
    usage: "message <id> [text]",
    summary: "Show or set the commit message that accept will use",
    example: 'baton message 4 "fix: retry on 503"',
    options: [["-e, --edit", "open it in your editor"]],
    async run(session, [id, text], { edit }) {
      const [task, message] = [numberArgument(id), await textArgument(text)];
      const view = await (edit
        ? editMessage(session, task, message)
        : message === undefined
          ? session.invoke("open", { task })
          : session.invoke("message", { task, message }));
      session.show(view, ({ commitMessage }) => plain(commitMessage ?? "It ran in place, so accept makes no commit."));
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
    usage: "reopen <id>",
    summary: "Bring a closed task back, with its files",
    example: "baton reopen 4",
    run: async (session, [id]) =>
      session.show(await session.invoke("reopen", { task: numberArgument(id) }), renderStatus),
  },
  {
    usage: "revert <id>",
    summary: "Take an accepted task back with a new commit, and reopen it",
    example: "baton revert 4",
    async run(session, [id]) {
      session.catchInterrupts();
      session.show(await session.invoke("revert", { task: numberArgument(id) }), renderReverted);
    },
  },
  {
    usage: "gc",
    summary: "Remove the worktrees and checkpoints that finished tasks no longer need",
    example: "baton gc",
    options: [["--force", "also delete the files that were kept because no checkpoint holds them"]],
    async run(session, _args, { force }) {
      session.show(await session.invoke("gc", { force }), ({ collected, kept }) =>
        [
          collected.length > 0 ? `Cleaned up after ${plural(collected.length, "task")}.` : "Nothing to clean up.",
          ...kept.map(({ task, reason }) => `Task ${task}: ${plain(reason)}`),
        ].join("\n"),
      );
    },
  },
];
