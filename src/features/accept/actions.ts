import * as z from "zod/mini";
import { editCommitMessage } from "../../core/commit-message.js";
import { answerRequest, pickRequest } from "../../core/lifecycle.js";
import { defineAction, LOCAL_ONLY, PEOPLE } from "../../engine/actions/action.js";
import { runNumber, taskId, text } from "../../engine/actions/fields.js";
import { pathsFromRoot } from "../../engine/actions/paths.js";
import { currentView } from "../../engine/actions/task-queries.js";
import { updateOpenTask } from "../../engine/actions/task-updates.js";
import { rewindTask } from "../rewind/rewind.js";
import { acceptTask } from "./accept.js";
import { closeTask, collectGarbage } from "./cleanup.js";
import type { LandedPart } from "./part.js";
import { reopenTask, revertTask } from "./reopen.js";

export const rewind = defineAction({
  summary: "Put the files back as a run left them",
  input: z.object({ task: taskId, run: z.union([runNumber, z.literal("undo")], "must be given: --run N, or --undo") }),
  callers: PEOPLE,
  async run({ task, run }, context) {
    await rewindTask(context, task, run);
    return currentView(context, task);
  },
});

export const accept = defineAction({
  summary: "Land the change as one commit, or take a handoff that is on offer",
  input: z.object({
    task: taskId,
    message: z.optional(text),
    run: z.optional(runNumber),
    pr: z.optional(z.boolean()),
    force: z.optional(z.boolean()),
    noVerify: z.optional(z.boolean()),
    onto: z.optional(text),
    paths: z.optional(z.array(text)),
    tree: z.optional(
      z
        .string()
        .check(
          z.trim(),
          z.toLowerCase(),
          z.regex(/^[0-9a-f]{7,64}$/, "must be a tree's id, as `baton open --json` gives it"),
        ),
    ),
  }),
  callers: PEOPLE,
  async run({ task, paths: given = [], ...options }, context) {
    const { tasks } = context.app.store;
    const { requests, workspace, repo } = tasks.get(task);
    const offer = requests.find((it) => it.kind === "handoff" && it.about === "offer");
    const paths = pathsFromRoot(given, [workspace.path, repo], context);
    let part: LandedPart | undefined;
    if (offer && paths.length === 0)
      tasks.update(task, context.actor, (it) => answerRequest(it, pickRequest(it, offer.id), { type: "allow" }));
    else part = await acceptTask(context, task, { ...options, paths });
    return { ...currentView(context, task), ...(part && { part }) };
  },
});

export const message = defineAction({
  summary: "Set the message that accept will commit with",
  input: z.object({ task: taskId, message: text }),
  callers: PEOPLE,
  run: ({ task, message }, context) => updateOpenTask(context, task, (it) => editCommitMessage(it, message)),
});

export const close = defineAction({
  summary: "Put a task away without landing it",
  input: z.object({ task: taskId }),
  callers: PEOPLE,
  async run({ task }, context) {
    await closeTask(context, task);
    return currentView(context, task);
  },
});

export const reopen = defineAction({
  summary: "Bring a closed task back, with its files",
  input: z.object({ task: taskId }),
  callers: PEOPLE,
  async run({ task }, context) {
    await reopenTask(context, task);
    return currentView(context, task);
  },
});

export const revert = defineAction({
  summary: "Take an accepted task back with a new commit, and reopen it",
  input: z.object({ task: taskId }),
  callers: PEOPLE,
  async run({ task }, context) {
    const revertedBy = await revertTask(context, task);
    return { ...currentView(context, task), revertedBy };
  },
});

export const gc = defineAction({
  summary: "Remove what finished tasks no longer need",
  input: z.object({ force: z.optional(z.boolean()) }),
  callers: LOCAL_ONLY,
  run: (input, context) => collectGarbage(context, input),
});
