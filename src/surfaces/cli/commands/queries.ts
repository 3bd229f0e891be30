import { follow, type Update } from "../../../engine/actions/follow.js";
import { listTasks } from "../../../engine/actions/task-queries.js";
import { renderInbox } from "../../text/inbox.js";
import { logRenderer } from "../../text/log.js";
import { renderCosts } from "../../text/resources.js";
import { renderNext, renderRun, renderStatus, renderTask } from "../../text/task.js";
import { type CliCommand, EXIT_FOR_STATE } from "../command.js";
import { numberArgument } from "../session.js";
import { diffCommand } from "./diff.js";

export const queryCommands: CliCommand[] = [
  {
    usage: "list",
    alias: "ls",
    summary: "List open tasks, those that need you first",
    example: "baton list --state ready",
    options: [
      ["--all", "finished tasks too"],
      ["--state <state>", "needs_you, failed, ready, working, queued or done"],
    ],
    async run(session, _args, { all, state }) {
      const filter = { all: all === true, state: state as string | undefined, folder: session.folder };
      const tasks = await listTasks(session.context, filter);
      session.show(tasks, renderInbox);
      if (tasks.length > 0 || session.json) return;
      session.say(() =>
        state ? "No task is in that state." : 'No open tasks. Start one: baton new "what you want done"',
      );
    },
  },
  {
    usage: "open <id>",
    summary: "Show a task, or one run with the exact brief that it was sent",
    example: "baton open 4 --run 2",
    options: [["--run <n>", "show this run"]],
    async run(session, [id], options) {
      const [task, run] = [numberArgument(id), numberArgument(options.run)];
      if (run === undefined) session.show(await session.invoke("open", { task }), renderTask);
      else session.show(await session.invoke("open-run", { task, run }), renderRun);
    },
  },
  {
    usage: "log <id>",
    summary: "Show what has happened in a task",
    example: "baton log 4 --follow",
    options: [["-f, --follow", "keep printing until the task needs you, fails or is ready"]],
    async run(session, [id], options) {
      const { id: task } = await session.invoke("open", { task: numberArgument(id) });
      const live = options.follow === true;
      const render = logRenderer(session.paint);
      const collected: Update[] = [];
      await follow(session.context, { task, cursor: { event: 0, draft: 0 }, live }, (update) => {
        if (session.json && !live) collected.push(update);
        else process.stdout.write(session.json ? `${JSON.stringify(update)}\n` : render(update));
      });
      if (session.json && !live) session.show(collected, () => "");
      if (session.json || !live) return;
      const settled = await session.invoke("open", { task });
      session.say((paint) => renderNext(settled, paint));
    },
  },
  diffCommand,
  {
    usage: "costs [id]",
    summary: "Sum tokens and dollars, or those of one task by run; `costs reset` starts afresh",
    example: "baton costs --days 7",
    options: [["--days <n>", "how far back; 30 by default"]],
    async run(session, [id], { days }) {
      if (id === "reset")
        return session.show(
          await session.invoke("reset-costs", {}),
          () => "The sums start from now. Limits still count the whole month.",
        );
      session.show(
        await session.invoke("costs", { task: numberArgument(id), days: numberArgument(days) }),
        renderCosts,
      );
    },
  },
  {
    usage: "wait <id>",
    summary: "Wait until a task needs you (exit 3), fails (1) or is ready (0)",
    example: "baton wait 4 --timeout 600",
    options: [["--timeout <seconds>", "give up after this long (exit 4)"]],
    async run(session, [id], options) {
      const timeout = numberArgument(options.timeout);
      const task = await session.invoke("wait", { task: numberArgument(id), timeout });
      session.show(task, renderStatus);
      return EXIT_FOR_STATE[task.state];
    },
  },
];
