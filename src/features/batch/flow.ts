import type { Flow } from "../../core/flow.js";
import { stateOf } from "../../core/task.js";
import type { Alert } from "../../core/view.js";

export interface BatchName {
  id: number;
  name: string;
}

declare module "../../core/task.js" {
  interface Task {
    batch: BatchName | null;
    /** Of its whole batch, on the task that was the last to come to rest. */
    digest: Alert | null;
  }
}
declare module "../../core/events.js" {
  interface FlowEvents {
    "batch.joined": { batch: BatchName };
    "batch.rested": { digest: Alert };
  }
}
declare module "../../core/view.js" {
  interface TaskSummary {
    batch: BatchName | null;
  }
}

export const batchFlow: Flow = {
  initial: { batch: null, digest: null },
  apply: {
    "batch.joined": (_task, { batch }) => ({ batch }),
    "batch.rested": (_task, { digest }) => ({ digest }),
    "slot.taken": ({ digest }) => (digest ? { digest: null } : {}),
    "pr.changed": ({ digest }, { change }) => (digest && (change.review || change.problem) ? { digest: null } : {}),
  },
  outputEvents: ["batch.rested"],
  // A pull request may wait for days after the batch has come to rest, so it speaks for itself.
  alert: (task) => (task.batch ? (task.digest ?? (stateOf(task) === "in_review" ? undefined : null)) : undefined),
  summary: ({ batch }) => ({ batch }),
};
