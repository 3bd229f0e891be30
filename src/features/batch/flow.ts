import type { Flow } from "../../core/flow.js";
import { stateOf } from "../../core/task.js";
import type { Alert } from "../../core/view.js";

export interface BatchName {
  id: number;
  name: string;
}

/** The list that a task came from, and the key of its item there. A restore rebuilds the batch from these. */
interface BatchItem {
  source?: string;
  key: string;
}

declare module "../../core/task.js" {
  interface Task {
    batch: BatchName | null;
    batchItem?: BatchItem;
    /** Of its whole batch, on the task that was the last to come to rest. */
    digest: Alert | null;
  }
}
declare module "../../core/events.js" {
  interface FlowEvents {
    "batch.joined": { batch: BatchName; item: BatchItem };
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
    "batch.joined": (_task, { batch, item }) => ({ batch, batchItem: item }),
    "batch.rested": (_task, { digest }) => ({ digest }),
    "slot.taken": ({ digest }) => (digest ? { digest: null } : {}),
    "pr.changed": ({ digest }, { change }) => (digest && (change.review || change.problem) ? { digest: null } : {}),
  },
  outputEvents: ["batch.rested"],
  // A pull request may wait for days after the batch has come to rest, so it speaks for itself.
  alert: (task) => (task.batch ? (task.digest ?? (stateOf(task) === "in_review" ? undefined : null)) : undefined),
  summary: ({ batch }) => ({ batch }),
};
