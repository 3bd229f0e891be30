import { existsSync } from "node:fs";
import { Refusal } from "../../core/errors.js";
import type { TaskEvent } from "../../core/events.js";
import { activeRun, OPEN_STATES, type Run, TASK_STATES, type Task } from "../../core/task.js";
import type { CommandContext } from "../../engine/worker/task-lock.js";
import type { Store } from "../../store/store.js";
import type { TaskRecord } from "../../store/task-records.js";
import type { ProcessId } from "../../system/process-table.js";
import { resolveRevision } from "../../workspace/git.js";
import { registerRepository } from "../repos/registry.js";

export type Records = Map<number, TaskRecord | undefined>;

/** Never alive, so its claim is recovered like that of any worker that has died. */
const NOBODY: ProcessId = { pid: 0, started: "", boot: "" };

export function refuseIfAnotherHome({ tasks }: Store, records: Records): void {
  for (const [id, record] of records) {
    const createdAt = tasks.find(id)?.createdAt;
    if (createdAt === undefined || !record?.task || createdAt === record.task.createdAt) continue;
    throw new Refusal(
      `The backup is of another home folder: its task ${id} is not this one's. To open it, point BATON_HOME at an empty folder.`,
    );
  }
}

/** Brings the tasks of a backup up to what has happened since, and adds those that it lacks. */
export async function catchUpTasks(
  command: CommandContext,
  records: Records,
): Promise<{ recovered: number[]; updated: number[] }> {
  const { app, actor } = command;
  const { db, tasks, claims } = app.store;
  const [recovered, updated]: [number[], number[]] = [[], []];
  for (const task of tasks.inStates(OPEN_STATES)) {
    const ending = records.get(task.id)?.task ? [] : await endingFromGit(task);
    if (ending.length === 0) continue;
    tasks.append(task.id, actor, ending);
    updated.push(task.id);
  }

  db.write(() => {
    for (const claim of claims.all()) claims.release(claim);
    for (const [id, record] of records) {
      const [known, latest] = [tasks.find(id), record?.task];
      if (!latest || (known && !isNewer(latest, known))) continue;
      catchUp(command, latest, known);
      (known ? updated : recovered).push(id);
    }
    for (const task of tasks.inStates(TASK_STATES)) releaseWork(command, task);
  });
  return { recovered, updated: updated.sort((a, b) => a - b) };
}

const isNewer = (latest: Task, known: Task): boolean =>
  latest.updatedAt >= known.updatedAt && JSON.stringify(latest) !== JSON.stringify(known);

function catchUp({ app, actor }: CommandContext, latest: Task, known: Task | undefined): void {
  const { tasks, edits, drafts } = app.store;
  if (!known) registerRepository(app, latest.repo);
  // The built-in agent's conversation was in the database, so its next run is briefed afresh.
  const runs = latest.runs.map((run) => (run.agent === "builtin" ? { ...run, conversation: null } : run));
  tasks.reinstate({ ...latest, runs }, actor);
  if (!known) for (const feature of Object.values(app.features)) feature.onTaskRecovered?.(app.store, latest);
  edits.clear(latest.id);
  for (const run of runs) {
    drafts.take(latest.id, run.number);
    addSpending(app.store, latest, run, known?.runs[run.number - 1]);
  }
  const text = "The store was restored. This task is as it was last recorded, but its log since the backup is lost.";
  tasks.append(latest.id, actor, [{ type: "trace.notice", text }]);
}

/** Monthly limits must count what was spent after the backup. */
function addSpending({ spending }: Store, { id, repo }: Task, run: Run, known: Run | undefined): void {
  const [now, before] = [run.usage, known?.usage];
  if (!now || JSON.stringify(now) === JSON.stringify(before)) return;
  const usage = {
    inputTokens: now.inputTokens - (before?.inputTokens ?? 0),
    cachedTokens: now.cachedTokens - (before?.cachedTokens ?? 0),
    outputTokens: now.outputTokens - (before?.outputTokens ?? 0),
    costUsd: now.costUsd === null ? null : now.costUsd - (before?.costUsd ?? 0),
  };
  const expense = { repo, task: id, run: run.number, agent: run.agent, model: run.model ?? undefined, usage };
  spending.add(expense, run.endedAt ?? run.startedAt);
}

/** For a task with no record. A worktree that has given way to a final checkpoint shows that it ended, but not how. */
async function endingFromGit(task: Task): Promise<TaskEvent[]> {
  const { workspace } = task;
  if (workspace.kind !== "worktree" || existsSync(workspace.path) || !existsSync(workspace.repository.root)) return [];
  const ref = `refs/baton/${workspace.key}/final`;
  const [commit, tree] = await Promise.all(
    [ref, `${ref}^{tree}`].map((it) => resolveRevision(workspace.repository, it)),
  );
  if (!commit || !tree) return [];
  const failure = { kind: "interrupted", message: "The store was restored." } as const;
  const unfinished = task.runs.filter(({ outcome }) => outcome === null);
  return [
    ...unfinished.map(({ number }): TaskEvent => ({ type: "run.ended", run: number, failure })),
    { type: "trace.notice", text: "It was accepted or closed after the backup. Only the branch's history says which." },
    { type: "workspace.kept", checkpoint: { ref, commit, tree } },
    { type: "workspace.removed" },
    { type: "task.ended", ending: { how: "closed" } },
  ];
}

/** Nothing works on any task now. One that had not begun goes back in the queue. */
function releaseWork({ app, actor }: CommandContext, task: Task): void {
  const { tasks, claims } = app.store;
  if (activeRun(task) || (task.stopping && task.next)) claims.take(task.id, "work", NOBODY);
  else if (task.landing) claims.take(task.id, "accept", NOBODY);
  else if (task.hasSlot || task.stopping)
    tasks.append(task.id, actor, [{ type: "task.restored", state: { hasSlot: false, stopping: false } }]);
}
