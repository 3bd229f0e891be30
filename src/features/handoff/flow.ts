import { section } from "../../core/brief.js";
import type { Flow } from "../../core/flow.js";
import { listFiles } from "../../core/format.js";
import { queue, requireYesOrNo, withdraw } from "../../core/lifecycle.js";

export interface Bundle {
  version: 1;
  repository: string;
  spec: string;
  done: string[];
  remaining: string[];
  questions: string[];
  risks: string[];
  /** Those that were uncommitted when it was offered. */
  files?: string[];
  conversation?: { agent: string; id: string };
}

/** The worker, when the person offers their own work. */
export const DESK = "the desk";

/** A task that a worker outside Baton began. */
export interface Handoff {
  worker: string;
  status: "busy" | "completed" | "expired";
  /** What it last reported. */
  progress: string | null;
  bundle: Bundle | null;
  taken: boolean;
}

export function describeBundle({ spec, done, remaining, questions, risks, files = [] }: Bundle): string {
  const lists = Object.entries({ Done: done, Remaining: remaining, "Open questions": questions, Risks: risks })
    .filter(([, items]) => items.length > 0)
    .map(([title, items]) => `${title}:\n${items.map((item) => `- ${item}`).join("\n")}`);
  const uncommitted = files.length > 0 ? [`Uncommitted: ${listFiles(files.map((file) => `\`${file}\``))}`] : [];
  return [spec.trim(), ...lists, ...uncommitted].join("\n\n");
}

export function describeWorker({ worker, status, progress, taken }: Handoff): string {
  if (worker === DESK) return "It was handed over from the desk.";
  const standing = {
    busy: `is at work outside Baton${taken ? ", and Baton carries on when it finishes" : ""}`,
    completed: "has finished",
    expired: "let its lease expire, and may or may not still be at work",
  }[status];
  return `${worker} ${standing}.${progress ? ` It last said: ${progress}` : ""}`;
}

declare module "../../core/task.js" {
  interface Task {
    handoff: Handoff | null;
  }
  interface RequestKinds {
    /** An outside worker offers its work, or asks for approval of a step of its own. */
    handoff: { about: "offer" | "approval" };
  }
}
declare module "../../core/events.js" {
  interface FlowEvents {
    "handoff.changed": { change: Partial<Handoff> };
  }
}
declare module "../../core/view.js" {
  interface TaskSummary {
    /** The outside worker that began it. */
    handoff: Handoff | null;
  }
  interface RequestViews {
    handoff: { about: "offer" | "approval"; details: string };
  }
}

const CARRY_ON = "What is done is in the files already. Carry on from there.";
const NEW_HANDOFF: Handoff = { worker: "", status: "busy", progress: null, bundle: null, taken: false };

export const handoffFlow: Flow = {
  initial: { handoff: null },
  apply: { "handoff.changed": ({ handoff }, { change }) => ({ handoff: { ...NEW_HANDOFF, ...handoff, ...change } }) },
  requests: {
    handoff: {
      answer(task, request, answer) {
        requireYesOrNo(task, answer);
        if (request.about !== "offer") return undefined;
        const others = task.requests.filter(({ id }) => id !== request.id).map(withdraw);
        if (answer.type === "reject") return [...others, { type: "task.ended", ending: { how: "closed" } }];
        const start = task.handoff?.status === "busy" ? [] : [...others, queue({ role: "work" })];
        return [{ type: "handoff.changed", change: { taken: true } }, ...start];
      },
      view: ({ handoff }, { about }) => ({
        kind: "handoff",
        about,
        details: about === "offer" && handoff?.bundle ? describeBundle(handoff.bundle) : "",
      }),
    },
  },
  outsideWorker: ({ handoff, runs, next }) =>
    handoff && runs.length === 0 && !next ? { name: handoff.worker, isBusy: handoff.status === "busy" } : undefined,
  brief: ({ handoff }) =>
    handoff?.bundle
      ? { background: section(`Handed over by ${handoff.worker}`, describeBundle(handoff.bundle), CARRY_ON) }
      : {},
  summary: ({ handoff }) => ({ handoff }),
};
