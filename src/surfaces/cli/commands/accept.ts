import type { TaskView } from "../../../core/view.js";
import type { LandedPart } from "../../../features/accept/part.js";
import { renderAccepted, renderEnding, renderReverted, renderStatus, renderWarnings } from "../../text/task.js";
import { plain, plural } from "../../text/text.js";
import type { CliCommand } from "../command.js";
import { splitAtDashes } from "../paths.js";
import { numberArgument, type Session, textArgument } from "../session.js";

async function editMessage<T>(
  session: Session,
  task: number | undefined,
  start: string | undefined,
  use: (message: string) => Promise<T>,
): Promise<T> {
  const { editText } = await import("../editor.js");
  const text = start ?? (await session.invoke("open", { task })).commitMessage ?? "";
  return editText(session, `${text}\n`, use, "COMMIT_EDITMSG");
}

function saveMessage(session: Session, task: number | undefined): (message: string) => Promise<TaskView> {
  return (message) => session.invoke("message", { task, message });
}

function renderPart(id: number, { branch, commit, files, forced }: LandedPart): string {
  const accepted = `Accepted ${plural(files.length, "file")}${forced ? " with --force" : ""}`;
  return plain(`${accepted}: ${commit.slice(0, 10)} is on ${branch}. Task ${id} keeps the rest: baton diff ${id}`);
}

export const acceptCommands: CliCommand[] = [
  {
    usage: "accept <id> [paths...]",
    summary: "Land the change as one commit on the branch that the task started from; with -- PATH…, only those paths",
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
    async run(session, args, { message, edit, verify, pr, force, run, onto, tree }) {
      const split = splitAtDashes("accept", args);
      // As in `baton accept -- 4`.
      const [id, ...paths] = split.id === undefined ? split.paths : [split.id, ...split.paths];
      const input = {
        task: numberArgument(id),
        noVerify: verify === false,
        pr,
        force,
        onto,
        tree,
        run: numberArgument(run),
        paths,
      };
      async function accept(message?: string): Promise<void> {
        session.catchInterrupts();
        const task = await session.invoke("accept", { ...input, message });
        session.say((paint) => renderWarnings(task, paint));
        session.show(task, (it) => (it.part ? renderPart(it.id, it.part) : renderAccepted(it)));
      }
      const given = await textArgument(message as string | undefined);
      if (!edit) return accept(given);
      // The task's own message stays for the rest of its change.
      if (paths.length > 0) return editMessage(session, input.task, given, accept);
      await editMessage(session, input.task, given, saveMessage(session, input.task));
      await accept();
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
        ? editMessage(session, task, message, saveMessage(session, task))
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
