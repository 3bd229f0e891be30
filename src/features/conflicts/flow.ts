import type { Flow } from "../../core/flow.js";

export interface Clashes {
  /** The other ready tasks that it conflicts with. */
  tasks: number[];
  /** Its files that conflict with its branch. */
  branch: string[];
}

declare module "../../core/task.js" {
  interface Task {
    clashes: Clashes | null;
  }
}
declare module "../../core/events.js" {
  interface FlowEvents {
    "conflicts.found": { change: Partial<Clashes> };
  }
}
declare module "../../core/view.js" {
  interface TaskSummary {
    conflictsWith: number[];
    conflictsWithBranch: boolean;
  }
}

export const conflictFlow: Flow = {
  initial: { clashes: null },
  apply: {
    "conflicts.found": ({ clashes }, { change }) => ({ clashes: { tasks: [], branch: [], ...clashes, ...change } }),
  },
  summary: ({ clashes }) => ({
    conflictsWith: clashes?.tasks ?? [],
    conflictsWithBranch: (clashes?.branch.length ?? 0) > 0,
  }),
};
