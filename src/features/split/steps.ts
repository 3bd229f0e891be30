import type { Configuration } from "../../config/load.js";
import { BATON, type TaskEvent } from "../../core/events.js";
import { continuation, queue, STEP_DROPPED } from "../../core/lifecycle.js";
import { labelOf } from "../../core/participant.js";
import { type Task, workingFolder } from "../../core/task.js";
import type { Worktree } from "../../core/workspace.js";
import { runChecks } from "../../engine/checks/checks.js";
import { failureOfChecks } from "../../engine/checks/failures.js";
import { withReadyCheckout } from "../../engine/files/setup.js";
import { followRename } from "../../engine/files/target.js";
import { openSandbox } from "../../engine/sandbox/sandbox.js";
import type { StepContext, StepResult } from "../../engine/worker/step-context.js";
import { treeOf } from "../../workspace/merge.js";
import { cleanUpWorkspace } from "../accept/cleanup.js";
import { nextBatchId, prepareBatch } from "../batch/create.js";
import type { Batch } from "../batch/storage.js";
import { branchAfter } from "../order/base.js";
import { changePublishing } from "../pull-requests/flow.js";
import { changeAutoLand } from "../queue/flow.js";
import { checksIn } from "../specs/document.js";
import { approvedRevision } from "../specs/flow.js";
import type { NewTask } from "../tasks/create.js";
import { openSubtasks } from "./flow.js";
import { subtasksIn } from "./subtasks.js";

/** A subtask has its parent's options, but no budget of its own. */
function inheritedOptions(parent: Task): Omit<NewTask, "text"> {
  const { id, choices, checks, configFile, reviewer, autoLand, publishing, attachments, folder, repo } = parent;
  return {
    parent: id,
    checks,
    configFile,
    mode: choices.mode,
    agent: choices.agent,
    maxSteps: choices.maxSteps,
    model: choices.model ?? undefined,
    effort: choices.effort ?? undefined,
    node: choices.node ?? undefined,
    cwd: workingFolder({ workspace: { kind: "folder", path: repo }, folder }),
    review: reviewer ? labelOf(reviewer) : undefined,
    attachments: attachments.map(({ path }) => path),
    events: () => [
      ...(autoLand ? [changeAutoLand({})] : []),
      ...(publishing ? [changePublishing({ whenChecked: true, draft: publishing.draft })] : []),
    ],
  };
}

async function startSubtasks(ctx: StepContext): Promise<StepResult> {
  const { app, journal, signal } = ctx;
  const parent = journal.task();
  const command = { app, signal, actor: parent.isRemote ? { ...BATON, kind: "remote" as const } : BATON };
  const start = { target: (parent.workspace as Worktree).target, ...(await branchAfter(ctx, [])) };
  const create = await prepareBatch(command, {
    find: (): [number, Batch] => [nextBatchId(command), { repo: parent.repo, name: parent.title, tasks: {} }],
    items: subtasksIn(parent),
    options: { ...inheritedOptions(parent), start },
    background: `It is one subtask of task ${parent.id}. Other agents do the rest, so do only this one. The whole is:\n\n<spec>\n${approvedRevision(parent.spec)?.text}\n</spec>`,
  });
  app.store.db.write(() => {
    create();
    journal.append(STEP_DROPPED);
  });
  return () => [];
}

/** After a stop, or with a higher budget, the subtasks that were cut off go on. */
function resumeSubtasks({ app: { store }, journal }: StepContext): StepResult {
  const parent = journal.task();
  const said = parent.inputs
    .slice(parent.runs.at(-1)?.briefed.inputs)
    .flatMap((it) => (it.type === "message" ? it.text : []));
  store.db.write(() => {
    for (const id of openSubtasks(parent))
      store.tasks.update(id, BATON, (task) => {
        const unheard = said.filter((text) => !task.inputs.some((it) => it.type === "note" && it.text === text));
        const notes = unheard.map((text): TaskEvent => ({ type: "note.added", text }));
        return task.failure && task.requests.length === 0 ? [...notes, queue(continuation(task))] : notes;
      });
  });
  return (task) => (openSubtasks(task).length > 0 ? [STEP_DROPPED] : []);
}

/** The spec's own checks are for the whole, so they run on the branch once every part is there. */
async function finish(ctx: StepContext, { settings }: Configuration): Promise<StepResult> {
  const { app, journal } = ctx;
  const task = journal.task();
  const hasLanded = task.subtasks.some((it) => it.hasLanded);
  const checks = checksIn(approvedRevision(task.spec)?.text ?? "").map((command) => ({ command, folder: task.folder }));
  if (hasLanded && checks.length > 0) {
    const subtasks = task.subtasks.map(({ id }) => app.store.tasks.get(id));
    const { base } = await branchAfter(ctx, subtasks);
    const tree = await treeOf((task.workspace as Worktree).repository, base);
    const sandbox = await openSandbox(ctx, settings);
    const results = await withReadyCheckout(ctx, settings, { purpose: "merged" }, async (checkOut) =>
      runChecks(ctx, settings, checks, { workspace: await checkOut(tree, base), tree, sandbox }),
    );
    const failure = failureOfChecks(task, results);
    if (failure) {
      const advice = `Land what is missing with a new task, then check again: baton rerun ${task.id}`;
      const message = `Its subtasks have ended, but the spec is not met. ${failure.message}\n${advice}`;
      return () => [{ type: "task.failed", failure: { ...failure, message } }];
    }
  }
  journal.append({ type: "task.ended", ending: { how: hasLanded ? "accepted" : "closed" } });
  await cleanUpWorkspace(ctx);
  return () => [];
}

export async function split(ctx: StepContext, configuration: Configuration): Promise<StepResult> {
  await followRename(ctx.journal);
  // The step was queued as ordinary work when the spec was approved.
  const task = ctx.journal.update(({ next }) => (next?.role === "split" ? [] : [queue({ role: "split" })]));
  if (task.subtasks.length === 0) return startSubtasks(ctx);
  return openSubtasks(task).length > 0 ? resumeSubtasks(ctx) : finish(ctx, configuration);
}
