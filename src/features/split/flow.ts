import { section } from "../../core/brief.js";
import { TaskRefusal } from "../../core/errors.js";
import type { Flow } from "../../core/flow.js";
import type { Task, TaskState } from "../../core/task.js";
import { awaitsApproval } from "../specs/flow.js";

export interface Subtask {
  id: number;
  title: string;
  state: TaskState;
  /** It waits for another task. */
  isHeld: boolean;
  hasLanded: boolean;
}

declare module "../../core/task.js" {
  interface Task {
    /** How its children stand. */
    subtasks: Subtask[];
  }
  interface TaskKinds {
    split: true;
  }
  interface Roles {
    split: true;
  }
}
declare module "../../core/events.js" {
  interface FlowEvents {
    "subtask.changed": { subtask: Subtask };
  }
}
declare module "../../core/view.js" {
  interface TaskSummary {
    subtasks: Subtask[];
  }
}

const INSTRUCTIONS = `The work is to be split among several agents, so end the spec with one more section, "## Subtasks". It is a numbered list with no nesting. Each item is one change that can land by itself, described so that an agent with only that item and this spec can do it. Where one needs others to have landed first, end its first line like this: (after 1, 2)`;

export const openSubtasks = ({ subtasks }: Task): number[] =>
  subtasks.flatMap(({ id, state }) => (state === "done" ? [] : id));

export function refuseIfSplit(task: Task): void {
  const open = openSubtasks(task);
  if (open.length > 0)
    throw new TaskRefusal(task.id, `lands through its subtasks. Run: baton accept ${open.join(" ")}`);
}

export const splitFlow: Flow = {
  kind: "split",
  answersOnly: true,
  initial: { subtasks: [] },
  roles: { split: { noAgent: true } },
  apply: {
    "subtask.changed"({ subtasks: before }, { subtask }) {
      const subtasks = [...before.filter(({ id }) => id !== subtask.id), subtask].sort((a, b) => a.id - b.id);
      return { subtasks, children: subtasks.map(({ id }) => id) };
    },
  },
  // Until it has started, the order among tasks decides.
  nextStep: ({ spec, order }) => (order?.first ? undefined : { role: awaitsApproval(spec) ? "plan" : "split" }),
  restingState: ({ subtasks }) =>
    subtasks.some(({ state, isHeld }) => state === "working" || (state === "queued" && !isHeld))
      ? "working"
      : undefined,
  // The digest of its subtasks speaks for it.
  alert: ({ subtasks, failure }) => (subtasks.length > 0 && !failure ? null : undefined),
  brief: ({ kind }, { role }) =>
    kind === "split" && role === "plan" ? { standing: section("Subtasks", INSTRUCTIONS) } : {},
  summary: ({ subtasks }) => ({ subtasks }),
};
