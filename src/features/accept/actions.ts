import * as z from "zod/mini";
import { editCommitMessage } from "../../core/commit-message.js";
import { plural } from "../../core/format.js";
import { answerRequest, pickRequest } from "../../core/lifecycle.js";
import { defineAction, LOCAL_ONLY, PEOPLE } from "../../engine/actions/action.js";
import { flag, noVerify, optionalText, runNumber, taskId, text, toggle, treeId } from "../../engine/actions/fields.js";
import { boolean, number, string, stringOrNull, strings, taskView, taskWith } from "../../engine/actions/outputs.js";
import { pathsFromRoot } from "../../engine/actions/paths.js";
import { currentView } from "../../engine/actions/task-queries.js";
import { updateOpenTask } from "../../engine/actions/task-updates.js";
import { plain } from "../../text/format.js";
import { refuseIfStacked } from "../order/flow.js";
import { openPullRequestOf, refuseIfInReview } from "../pull-requests/flow.js";
import { openSubtasks, refuseIfSplit } from "../split/flow.js";
import { acceptTask } from "./accept.js";
import { closeTask, collectGarbage } from "./cleanup.js";
import type { LandedPart } from "./part.js";
import { reopenTask, revertTask } from "./reopen.js";
import { renderAccepted, renderEnding, renderReverted } from "./text.js";

export const accept = defineAction({
  name: "accept",
  summary: "Land the change as one commit, or accept a handoff",
  input: z.object({
    task: taskId,
    message: flag(
      "-m, --message <text>",
      "the commit message, in place of the one that `baton open` shows",
      optionalText,
    ),
    noVerify,
    pr: flag("--pr", "push a branch and open a pull request, which the task then does not follow", toggle),
    run: flag("--run <n>", "land this candidate of a race in place of the winner", z.optional(runNumber)),
    onto: flag("--onto <branch>", "land on this branch", optionalText),
    force: flag("--force", "land it even if checks fail", toggle),
    paths: z.optional(z.array(text)),
    tree: flag("--tree <id>", "refuse unless the files are this tree", z.optional(treeId)),
  }),
  output: taskWith({ part: z.optional(z.object({ branch: string, commit: string, files: strings, forced: boolean })) }),
  access: PEOPLE,
  command: {
    usage: "accept <task> [paths...]",
    help: {
      group: "Finish",
      example: 'baton accept 4 -m "Retry on 503"',
      summary:
        "Land the change as one commit on its branch; with -- PATH…, only those paths; with several ids, each in turn",
    },
    aliases: ["merge"],
    flags: [{ spec: "-e, --edit", help: "edit the commit message first" }],
  },
  async run({ task, paths: given = [], ...options }, context) {
    const { tasks } = context.app.store;
    const { requests, workspace, repo } = tasks.get(task);
    const offer = requests.find((it) => it.kind === "handoff" && it.about === "offer");
    const paths = pathsFromRoot(given, [workspace.path, repo], context);
    let part: LandedPart | undefined;
    if (offer && paths.length === 0)
      tasks.update(task, context.actor, (it) => answerRequest(it, pickRequest(it, offer.id), { type: "allow" }));
    else if (options.pr)
      await (await import("../pull-requests/publish.js")).openPullRequest(context, task, { ...options, paths });
    else {
      refuseIfInReview(tasks.get(task));
      refuseIfStacked(tasks.get(task));
      refuseIfSplit(tasks.get(task));
      part = await acceptTask(context, task, { ...options, paths });
    }
    return { ...currentView(context, task), ...(part && { part }) };
  },
  text: renderAccepted,
});

export const message = defineAction({
  name: "message",
  summary: "Set the message that accept will commit with",
  input: z.object({ task: taskId, message: text }),
  output: taskView,
  access: PEOPLE,
  command: {
    usage: "message <task> [message|-]",
    help: {
      group: "Finish",
      example: 'baton message 4 "fix: retry on 503"',
      summary: "Show or set the commit message that accept will use",
    },
    flags: [{ spec: "-e, --edit", help: "open it in your editor" }],
  },
  run: ({ task, message }, context) => updateOpenTask(context, task, (it) => editCommitMessage(it, message)),
  text: ({ commitMessage }) => plain(commitMessage ?? "It ran in place, so accept makes no commit."),
});

export const close = defineAction({
  name: "close",
  summary: "Close a task without landing it; a ref keeps its work",
  input: z.object({ task: taskId }),
  output: taskView,
  access: PEOPLE,
  command: {
    usage: "close <task>",
    help: { group: "Finish", example: "baton close 4" },
    aliases: ["drop"],
    slash: ["close"],
  },
  async run({ task }, context) {
    const subtasks = openSubtasks(context.app.store.tasks.get(task));
    for (const id of [task, ...subtasks.toReversed()]) await closeTask(context, id);
    if (subtasks.length > 0) context.warn(`Its subtasks are closed too: ${subtasks.join(", ")}.`);
    const left = openPullRequestOf(context.app.store.tasks.get(task));
    if (left) context.warn(`Its pull request is still open, and Baton no longer follows it: ${left.url}`);
    return currentView(context, task);
  },
  text: renderEnding,
});

export const reopen = defineAction({
  name: "reopen",
  summary: "Bring a closed task back, with its files",
  input: z.object({ task: taskId }),
  output: taskView,
  access: PEOPLE,
  command: { usage: "reopen <task>", help: { group: "Finish", example: "baton reopen 4" }, slash: ["reopen"] },
  async run({ task }, context) {
    await reopenTask(context, task);
    return currentView(context, task);
  },
});

export const revert = defineAction({
  name: "revert",
  summary: "Take an accepted task back with a new commit, and reopen it",
  input: z.object({ task: taskId }),
  output: taskWith({
    revertedBy: stringOrNull,
    revertedPart: z.optional(z.object({ branch: string, files: strings })),
  }),
  access: PEOPLE,
  command: {
    usage: "revert <task>",
    help: { group: "Finish", example: "baton revert 4" },
    interruptible: true,
    slash: ["revert"],
  },
  async run({ task }, context) {
    const reverted = await revertTask(context, task);
    return { ...currentView(context, task), ...reverted };
  },
  text: renderReverted,
});

export const gc = defineAction({
  name: "gc",
  summary: "Remove the worktrees and checkpoints that finished tasks no longer need",
  input: z.object({
    force: flag("--force", "also delete the files that were kept because no checkpoint holds them", toggle),
  }),
  output: z.object({ collected: z.array(number), kept: z.array(z.object({ task: number, reason: string })) }),
  access: LOCAL_ONLY,
  command: { usage: "gc", help: { group: "Finish", example: "baton gc" } },
  run: (input, context) => collectGarbage(context, input),
  text: ({ collected, kept }) =>
    [
      collected.length > 0 ? `Cleaned up after ${plural(collected.length, "task")}.` : "Nothing to clean up.",
      ...kept.map(({ task, reason }) => `Task ${task}: ${plain(reason)}`),
    ].join("\n"),
});
