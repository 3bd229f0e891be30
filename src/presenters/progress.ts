import { listFiles, plural } from "../core/format.js";
import type { TaskSummary } from "../core/view.js";
import { describePullRequest } from "../features/pull-requests/state.js";

const WITHOUT_CHANGE = {
  failed: "fail without the rest of the change, as they should",
  passed: "pass without the rest of the change too, so they do not prove it",
  unknown: "could not be judged without the rest of the change, since the checks already fail there",
};

const tasksNamed = (ids: number[]): string =>
  `${ids.length === 1 ? "task" : "tasks"} ${listFiles(ids.map(String), 10)}`;

function describeSubtasks({ subtasks }: TaskSummary): string | false {
  const counts = new Map<string, number>();
  for (const { state } of subtasks.filter((it) => !it.hasLanded)) {
    const label = state === "done" ? "closed" : state.replace("_", " ");
    counts.set(label, (counts.get(label) ?? 0) + 1);
  }
  const landed = `${subtasks.filter((it) => it.hasLanded).length} of ${plural(subtasks.length, "subtask")} landed`;
  return subtasks.length > 0 && [landed, ...[...counts].map(([label, count]) => `${count} ${label}`)].join(" · ");
}

/** What is happening to a task beyond its state, in a line for each thing. The last is the one to show if only one fits. */
export function progressOf(task: TaskSummary): string[] {
  const { state, waitingFor, on, conflictsWith, conflictsWithBranch, target, queueRank, evidence } = task;
  if (state === "done") return [];
  const conflicts = [conflictsWithBranch && target, conflictsWith.length > 0 && tasksNamed(conflictsWith)].filter(
    Boolean,
  );
  const lines = [
    on !== null && !waitingFor.includes(on) && `It is stacked on task ${on}.`,
    evidence?.newTests && `Its new tests ${WITHOUT_CHANGE[evidence.newTests.withoutChange]}.`,
    describeSubtasks(task),
    waitingFor.length > 0 && `It waits for ${tasksNamed(waitingFor)}.`,
    queueRank !== null && "It is in the landing queue.",
    conflicts.length > 0 && `It conflicts with ${conflicts.join(" and ")}.`,
    state === "ready" && evidence?.objections.length
      ? `It did not land by itself. ${evidence.objections.join(" ")}`
      : false,
  ];
  return [...lines.filter((it) => typeof it === "string"), ...describePullRequest(task)];
}
