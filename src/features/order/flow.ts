import { TaskRefusal } from "../../core/errors.js";
import type { TaskEvent } from "../../core/events.js";
import type { Flow } from "../../core/flow.js";
import { queue, requireYesOrNo, STOPPED, withdraw } from "../../core/lifecycle.js";
import type { Step, Task } from "../../core/task.js";
import type { ChoiceView } from "../../core/view.js";

/** How a task depends on others. */
export interface Order {
  /** Those that must land before it starts. */
  after: number[];
  /** The task on whose result it works, until that has landed or been given up. */
  on: number | null;
  /** Those of both kinds that it cannot start without yet. */
  waitingFor: number[];
  /** Its first step, until it has started. */
  first: Step | null;
  /** The result of `on` that its files stand on. */
  followed?: string;
  /** Its files are to be moved onto a newer result of this task, or off it. */
  restack?: number | null;
}

declare module "../../core/task.js" {
  interface Task {
    order: Order | null;
    /** The tasks that depend on it. */
    dependents: number[];
  }
  interface Roles {
    start: true;
    restack: true;
  }
  interface RequestKinds {
    dependency: { dependency: number; details: string };
  }
}
declare module "../../core/events.js" {
  interface FlowEvents {
    "order.changed": { change: Partial<Order> };
    "order.depended": { dependent: number };
  }
}
declare module "../../core/view.js" {
  interface TaskSummary {
    waitingFor: number[];
    /** The task that it is stacked on, until that has landed. */
    on: number | null;
  }
  interface RequestViews {
    dependency: ChoiceView;
  }
}

export const changeOrder = (change: Partial<Order>): TaskEvent => ({ type: "order.changed", change });

/** The tasks that it depends on in either way. */
export const dependenciesOf = ({ after, on }: Pick<Order, "after" | "on">): number[] => [
  ...new Set(on === null ? after : [...after, on]),
];

export const startStep = ({ waitingFor }: Pick<Order, "waitingFor">): Step => ({
  role: "start",
  isHeld: waitingFor.length > 0,
});

/** `accept --pr` ends a task with a pull request that may never be merged. */
export function hasLanded({ ending, pullRequest }: Task): boolean {
  return ending?.how === "accepted" && (!ending.pullRequest || pullRequest?.state === "merged");
}

export function refuseIfStacked({ id, order }: Task): void {
  if (order?.on)
    throw new TaskRefusal(id, `is stacked on task ${order.on}, which has not landed. Land that one first.`);
}

function goOnWithout(order: Order, dependency: number, isLastQuestion: boolean): TaskEvent[] {
  const others = (ids: number[]): number[] => ids.filter((it) => it !== dependency);
  const waitingFor = others(order.waitingFor);
  const unstacked = order.on === dependency && { on: null, restack: order.first ? null : dependency };
  const next: Step = order.first ? startStep({ waitingFor }) : { role: "restack" };
  return [
    changeOrder({ after: others(order.after), waitingFor, ...unstacked }),
    { type: "fact.recorded", text: `This task was to build on task ${dependency}, which did not land. Do without it.` },
    ...(isLastQuestion ? [queue(next)] : []),
  ];
}

export const orderFlow: Flow = {
  initial: { order: null, dependents: [] },
  roles: { start: { noAgent: true }, restack: { noAgent: true } },
  apply: {
    "order.changed": ({ order }, { change }) => ({
      order: { after: [], on: null, waitingFor: [], first: null, ...order, ...change },
    }),
    "order.depended": ({ dependents }, { dependent }) => ({ dependents: [...dependents, dependent] }),
  },
  nextStep: ({ order }) => (order?.first ? startStep(order) : undefined),
  whenIdle: ({ order }) => (order?.restack ? [queue({ role: "restack" })] : undefined),
  requests: {
    dependency: {
      answer(task, { id, dependency }, answer) {
        requireYesOrNo(task, answer);
        if (answer.type === "allow") return goOnWithout(task.order as Order, dependency, task.requests.length === 1);
        const failure = { ...STOPPED, message: `It was stopped, since task ${dependency} did not land.` };
        return [...task.requests.filter((it) => it.id !== id).map(withdraw), { type: "task.failed", failure }];
      },
      view: (_task, { details }) => ({
        kind: "dependency",
        title: "Order",
        details,
        allowLabel: "Go on without it",
        rejectLabel: "Stop this task",
      }),
    },
  },
  summary: ({ order, ending }) => ({
    waitingFor: order?.first && !ending ? order.waitingFor : [],
    on: order?.on ?? null,
  }),
};
