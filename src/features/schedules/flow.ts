import type { Flow } from "../../core/flow.js";
import { queue } from "../../core/lifecycle.js";
import type { Task } from "../../core/task.js";

declare module "../../core/task.js" {
  interface Task {
    /** The schedule that started it. */
    schedule: number | null;
  }
  interface Roles {
    discard: true;
  }
}
declare module "../../core/events.js" {
  interface FlowEvents {
    "schedule.fired": { schedule: number };
  }
}
declare module "../../core/view.js" {
  interface TaskSummary {
    schedule: number | null;
  }
}

/** Once the person has spoken to it, they are waiting for its answer. */
function isUneventful({ runs, checkpoint, inputs, warnings, subtasks }: Task): boolean {
  const hasWorkElsewhere = warnings["left-out"] || warnings["agent-git"];
  const isUnchanged = checkpoint?.tree === runs.find(({ before }) => before)?.before?.tree && !hasWorkElsewhere;
  return checkpoint !== null && isUnchanged && subtasks.length === 0 && !inputs.some(({ type }) => type === "message");
}

export const scheduleFlow: Flow = {
  initial: { schedule: null },
  roles: { discard: { noAgent: true } },
  apply: { "schedule.fired": (_task, { schedule }) => ({ schedule }) },
  whenIdle: (task) => (task.schedule !== null && isUneventful(task) ? [queue({ role: "discard" })] : undefined),
  summary: ({ schedule }) => ({ schedule }),
};
