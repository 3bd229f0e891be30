import type { TaskEvent } from "../../core/events.js";
import type { Failure } from "../../core/failure.js";
import type { Flow } from "../../core/flow.js";
import { continuation, queue } from "../../core/lifecycle.js";
import type { Participant } from "../../core/participant.js";
import { isIdle, isOwnRun, type Task } from "../../core/task.js";

/** What the change's own tests do without the rest of it. `unknown`: the checks fail there with no new test, too. */
export const TEST_VERDICTS = ["failed", "passed", "unknown"] as const;

export interface Evidence {
  tree: string;
  /** Why it does not land by itself. */
  objections: string[];
  newTests: { files: string[]; withoutChange: (typeof TEST_VERDICTS)[number] } | null;
}

/** Of a task that is to land by itself. */
export interface AutoLand {
  /** Its files have changed since the evidence was last weighed. */
  isDue: boolean;
  /** How often the queue has sent it back to its agent. */
  rounds: number;
  evidence: Evidence | null;
  /** Who reviews each new version of the change. */
  reviewer?: Participant;
}

declare module "../../core/task.js" {
  interface Task {
    autoLand: AutoLand | null;
    /** How often it has gone on by itself after its worker died. */
    resumed: number;
    /** In the queue: a commit with the files that the branch will have after its turn, if all goes as expected. */
    expected: { commit: string; tree: string } | null;
  }
  interface Roles {
    weigh: true;
    land: true;
  }
  interface Step {
    /** `failure` is the one that the task had as it joined the queue, and has again if it does not land. */
    landing?: { tree?: string; noVerify?: boolean; isAuto?: boolean; failure?: Failure };
  }
}
declare module "../../core/events.js" {
  interface FlowEvents {
    "auto-land.changed": { change: Partial<AutoLand> };
    "task.resumed": object;
    "landing.expected": { commit: string; tree: string };
  }
}
declare module "../../core/view.js" {
  interface TaskSummary {
    /** It lands by itself if the evidence is good. */
    land: boolean;
    evidence: Omit<Evidence, "tree"> | null;
    /** In the landing queue, where the lowest number lands first. */
    queueRank: number | null;
  }
}

const MAX_RESUMES = 3;

export const changeAutoLand = (change: Partial<AutoLand>): TaskEvent => ({ type: "auto-land.changed", change });

/** It is at rest only until the task below it has landed. */
export const landsAfterBelow = (task: Task): boolean => Boolean(task.autoLand && task.order?.on) && isIdle(task);

const withAutoLand = ({ autoLand }: Task, change: Partial<AutoLand>): Partial<Task> =>
  autoLand ? { autoLand: { ...autoLand, ...change } } : {};

/** Drops the reason why it last left the queue. */
function withoutLandingWarning({ warnings: { landing, ...warnings } }: Task): Partial<Task> {
  return landing ? { warnings } : {};
}

export function currentEvidence({ autoLand, checkpoint }: Task): Omit<Evidence, "tree"> | null {
  const { tree, ...evidence } = autoLand?.evidence ?? {};
  return tree && tree === checkpoint?.tree ? (evidence as Omit<Evidence, "tree">) : null;
}

export const queueFlow: Flow = {
  initial: { autoLand: null, expected: null, resumed: 0 },
  roles: { weigh: { noAgent: true }, land: { noAgent: true } },
  apply: {
    "auto-land.changed": ({ autoLand }, { change }) => ({
      autoLand: { isDue: false, rounds: 0, evidence: null, ...autoLand, ...change },
    }),
    "landing.expected": (_task, { commit, tree }) => ({ expected: { commit, tree } }),
    "task.resumed": ({ resumed }) => ({ resumed: resumed + 1 }),
    "step.queued": ({ expected }) => (expected ? { expected: null } : {}),
    "review.recorded": (task) => (task.reviewer ? withAutoLand(task, { reviewer: task.reviewer }) : {}),
    "run.started": ({ reviewer, autoLand }, { role }) =>
      role === "work" && !reviewer && autoLand?.reviewer ? { reviewer: autoLand.reviewer } : {},
    "run.ended": (task, { run }) => {
      const ended = task.runs[run - 1];
      if (!ended || !isOwnRun(task, ended)) return {};
      return { ...withoutLandingWarning(task), ...withAutoLand(task, { isDue: true }) };
    },
    "task.ended": withoutLandingWarning,
    "workspace.merged": (task) => withAutoLand(task, { isDue: true }),
    "message.sent": (task) => withAutoLand(task, { rounds: 0 }),
    // Whoever takes a landing back does not want it made again.
    "task.reopened": () => ({ autoLand: null }),
  },
  whenIdle: ({ autoLand, pullRequest, kind }) =>
    autoLand?.isDue && !pullRequest && kind !== "split" ? [queue({ role: "weigh" })] : undefined,
  // Nobody is there to rerun it.
  whenFailed(task) {
    const { autoLand, batch, schedule, failure, resumed } = task;
    const isUnattended = autoLand || batch || schedule !== null;
    if (!isUnattended || failure?.kind !== "interrupted" || resumed === MAX_RESUMES) return undefined;
    return [{ type: "task.resumed" }, queue(continuation(task))];
  },
  alert: ({ id, title, autoLand, ending }) =>
    autoLand && ending?.how === "accepted" ? { title: `Task ${id} has landed`, body: title } : undefined,
  summary: (task) => ({
    land: task.autoLand !== null,
    evidence: currentEvidence(task),
    queueRank: task.next?.turn?.rank ?? null,
  }),
};
