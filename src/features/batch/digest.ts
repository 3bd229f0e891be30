import { BATON } from "../../core/events.js";
import { dollars } from "../../core/format.js";
import { costOf, sumCosts } from "../../core/reducer.js";
import { stateOf, type Task } from "../../core/task.js";
import type { Alert } from "../../core/view.js";
import type { Store } from "../../store/store.js";
import { hasLanded } from "../order/flow.js";
import { currentEvidence } from "../queue/flow.js";
import type { Digest } from "./actions.js";
import { BATCHES } from "./storage.js";

const REASON_CHARS = 200;

function whyWaiting(task: Task): string {
  const { requests, failure, warnings, order, pullRequest, next } = task;
  const state = stateOf(task);
  const objections = currentEvidence(task)?.objections.join(" ");
  const reason =
    requests[0]?.summary ??
    failure?.message ??
    (next?.isHeld ? `It waits for task ${order?.waitingFor.join(", ")}.` : undefined) ??
    (state === "in_review" ? `It is in review: ${pullRequest?.url}` : undefined);
  if (reason) return reason.replace(/\s+/g, " ").slice(0, REASON_CHARS);
  if (state !== "ready") return "It is still at work.";
  const standing = order?.on ? `It is stacked on task ${order.on}.` : "It is ready for you to accept.";
  return warnings.landing ?? (objections || standing);
}

export function digestOf(store: Store, batch: number): Digest | undefined {
  const { name = "", tasks: ids } = store.collection(BATCHES).get(batch) ?? {};
  if (!ids) return undefined;
  const tasks = Object.values(ids)
    .sort((a, b) => a - b)
    .flatMap((id) => store.tasks.find(id) ?? []);
  const landed = tasks.filter(hasLanded).flatMap(({ id, title, ending, autoLand }) => {
    const provesNothing = autoLand?.evidence?.newTests?.withoutChange === "passed";
    const remark = provesNothing ? "Its new tests pass without the change too." : null;
    return ending?.how === "accepted" ? { id, title, commit: ending.commit ?? null, remark } : [];
  });
  return {
    batch,
    name,
    landed,
    costUsd: sumCosts(tasks.map(costOf)),
    waiting: tasks.flatMap((it) =>
      it.ending ? [] : { id: it.id, title: it.title, state: stateOf(it), reason: whyWaiting(it) },
    ),
    closed: tasks.flatMap((it) => (it.ending && !hasLanded(it) ? it.id : [])),
  };
}

export function describeDigest({ name, landed, waiting, closed, costUsd }: Digest): Alert {
  const counts = [
    `${landed.length} landed`,
    `${waiting.length} waiting`,
    closed.length > 0 && `${closed.length} closed`,
    dollars(costUsd),
  ];
  const sections = Object.entries({
    Waiting: waiting.map(({ id, title, reason }) => `  ${id}  ${title}\n      ${reason}`),
    Landed: landed.map(({ id, title, remark }) => `  ${id}  ${title}${remark ? `\n      ${remark}` : ""}`),
  });
  return {
    title: `${name}: ${counts.filter(Boolean).join(", ")}`,
    body: sections.flatMap(([heading, lines]) => (lines.length > 0 ? [heading, ...lines].join("\n") : [])).join("\n\n"),
  };
}

/** A batch is announced once, when the last of its tasks that could go on has given up its slot. */
export function announceIfAtRest(store: Store, before: Task, { id, batch, hasSlot, failure }: Task): void {
  const gaveUpSlot = before.hasSlot && !hasSlot;
  if (!batch || !gaveUpSlot || failure?.kind === "stopped" || store.tasks.isAnyActive("$.batch.id", batch.id)) return;
  const digest = digestOf(store, batch.id);
  if (digest) store.tasks.append(id, BATON, [{ type: "batch.rested", digest: describeDigest(digest) }]);
}
