import * as z from "zod/mini";
import { Refusal, TaskRefusal, UsageError } from "../../core/errors.js";
import { flowOf } from "../../core/flow.js";
import { isBusy, stateOf, type Task } from "../../core/task.js";
import type { TaskView } from "../../core/view.js";
import { type ActionContext, ANYONE, defineAction, PEOPLE } from "../../engine/actions/action.js";
import { projectRoot } from "../../engine/actions/current-project.js";
import { flag, noVerify, taskId, timeout, toggle, treeId } from "../../engine/actions/fields.js";
import { boolean, describeFlowOutput, numberOrNull, string, strings, taskView } from "../../engine/actions/outputs.js";
import { currentView, watchFor } from "../../engine/actions/task-queries.js";
import { detectManualEdits } from "../../engine/files/manual-edits.js";
import { followRename } from "../../engine/files/target.js";
import { columns, plain, stateLabel } from "../../text/format.js";
import { requireAcceptable, waitForUpkeep } from "../accept/accept.js";
import { lastShownTree } from "../accept/shown-tree.js";
import { refuseIfInReview } from "../pull-requests/flow.js";
import { refuseIfSplit } from "../split/flow.js";
import { TEST_VERDICTS } from "./flow.js";
import { joinQueue } from "./landing.js";

describeFlowOutput(() => {
  const newTests = z.nullable(z.object({ files: strings, withoutChange: z.enum(TEST_VERDICTS) }));
  return {
    summary: {
      land: boolean,
      queueRank: numberOrNull,
      evidence: z.nullable(z.object({ objections: strings, newTests })),
    },
  };
});

async function readyHere(context: ActionContext): Promise<number[]> {
  const [repo, everywhere] = [await projectRoot(context), context.cwd === context.app.home.root];
  const hasChange = (task: Task): boolean => task.workspace.kind === "worktree" && !flowOf(task)?.answersOnly;
  const ready = context.app.store.tasks
    .inStates(["ready"])
    .filter((it) => hasChange(it) && (everywhere || it.repo === repo));
  return ready.map(({ id }) => id).reverse();
}

/** In the order given, except that a stacked task follows the one below it. */
function inLandingOrder({ app }: ActionContext, ids: number[]): number[] {
  const withBelow = (id: number): number[] => {
    const below = app.store.tasks.get(id).order?.on;
    return below && ids.includes(below) ? [...withBelow(below), id] : [id];
  };
  return [...new Set(ids.flatMap(withBelow))];
}

/** Tasks share a queue by their branch's name, so that must be current, as must their files. */
async function refresh(context: ActionContext, id: number): Promise<void> {
  const { tasks } = context.app.store;
  await waitForUpkeep(context, id);
  await detectManualEdits(context, id);
  await followRename({
    task: () => tasks.get(id),
    append: (...events) => tasks.append(id, context.actor, events),
  }).catch((error) => {
    // Its repository has gone, which its own turn reports without holding up the rest.
    if (!(error instanceof Refusal)) throw error;
  });
}

function enqueue({ app, actor }: ActionContext, id: number, options: { tree?: string; noVerify?: boolean }): void {
  const { tasks } = app.store;
  tasks.update(id, actor, (task) => {
    if (task.next?.turn) return [];
    requireAcceptable(task);
    refuseIfInReview(task);
    refuseIfSplit(task);
    const below = task.order?.on ? tasks.get(task.order.on) : undefined;
    if (below && !below.next?.turn) throw new TaskRefusal(id, `is stacked on task ${below.id}, which has not landed.`);
    const tree = options.tree ?? lastShownTree(app, task) ?? task.checkpoint?.tree;
    return joinQueue(app, task, { ...options, tree });
  });
}

const outcome = z.object({ task: taskView, landed: boolean, reason: z.nullable(string) });

function describeOutcome({ ending, target, queueRank }: TaskView): string {
  if (queueRank !== null) return "is in the landing queue";
  return ending?.how === "accepted" && ending.commit
    ? `landed as ${ending.commit.slice(0, 10)} on ${target}`
    : "had nothing to land";
}

function describeRefusal({ id, obstacle }: TaskView, reason: string): string {
  if (reason.startsWith(`Task ${id} `)) return reason;
  return `Task ${id}: ${reason}${obstacle ? `\n  To have its agent put that right: baton rerun ${id}` : ""}`;
}

export const acceptMany = defineAction({
  name: "accept-many",
  summary: "Land all ready tasks, or several named ones, each checked on top of those before it",
  input: z.object({
    tasks: z._default(z.array(taskId), []),
    ready: flag("--ready", "land every ready task of this repository", toggle),
    noVerify,
    /** By task: the files that the person saw. */
    trees: z.optional(z.record(z.string(), treeId)),
    /** Returns once they are in the queue. */
    detach: toggle,
  }),
  output: z.array(outcome),
  access: PEOPLE,
  command: { usage: "accept --ready" },
  async run({ tasks: named, ready, noVerify, trees, detach }, context) {
    const { db, tasks } = context.app.store;
    if (named.length === 0 && !ready) throw new UsageError("Name the tasks to land, or give --ready.");
    const ids = inLandingOrder(context, [...named, ...(ready ? await readyHere(context) : [])]);
    for (const id of ids) await refresh(context, id);
    const refusals = new Map<number, string>();
    db.write(() => {
      for (const id of ids) {
        try {
          enqueue(context, id, { noVerify, tree: trees?.[id] });
        } catch (error) {
          if (!(error instanceof Refusal)) throw error;
          refusals.set(id, error.message);
        }
      }
    });
    const isOver = (id: number): boolean =>
      refusals.has(id) || !(tasks.get(id).next?.turn || (tasks.get(id).ending && tasks.get(id).hasSlot));
    if (!detach) await watchFor(context, () => ids.every(isOver));
    return ids.map((id) => {
      const { ending, warnings, failure, next } = tasks.get(id);
      const landed = !refusals.has(id) && ending?.how === "accepted";
      const reason = refusals.get(id) ?? warnings.landing ?? failure?.message ?? "It left the queue.";
      return { task: currentView(context, id), landed, reason: landed || next?.turn ? null : reason };
    });
  },
  text: (outcomes, paint) =>
    outcomes
      .map(({ task, reason }) =>
        reason
          ? `${paint("red", "✗")} ${describeRefusal(task, plain(reason))}`
          : `${paint("green", "✓")} Task ${task.id} ${describeOutcome(task)}`,
      )
      .join("\n") || "No task is ready here.",
  failed: (outcomes) => outcomes.some(({ reason }) => reason !== null),
});

export const waitForMany = defineAction({
  name: "wait-many",
  summary: "Wait until none of these tasks can go on by itself",
  input: z.object({ tasks: z.array(taskId).check(z.minLength(1, "are missing")), timeout }),
  output: z.array(z.intersection(taskView, z.object({ isBlocked: boolean }))),
  access: ANYONE,
  readOnly: true,
  async run({ tasks: ids, timeout }, context) {
    const { tasks } = context.app.store;
    /** It waits for a task that in turn waits for the person. One that is in review may land at any time. */
    function isBlocked(id: number, known = new Map<number, boolean>()): boolean {
      const { next, order } = tasks.get(id);
      const needsPerson = (it: number): boolean => ["ready", "failed", "needs_you"].includes(stateOf(tasks.get(it)));
      const awaited = next?.isHeld && order ? order.waitingFor.filter((it) => tasks.find(it)) : [];
      const holdsUp = (it: number): boolean => needsPerson(it) || isBlocked(it, known);
      if (!known.has(id)) known.set(id, awaited.some(holdsUp));
      return known.get(id) as boolean;
    }
    await watchFor(context, () => ids.every((id) => !isBusy(stateOf(tasks.get(id))) || isBlocked(id)), timeout);
    return ids.map((id) => ({ ...currentView(context, id), isBlocked: isBlocked(id) }));
  },
  text: (tasks, paint) =>
    columns(tasks.map(({ id, state, title }) => [paint("bold", String(id)), stateLabel(state, paint), title])),
});
