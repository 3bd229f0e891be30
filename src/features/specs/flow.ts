import { section } from "../../core/brief.js";
import type { TaskEvent } from "../../core/events.js";
import type { BriefParts, Flow } from "../../core/flow.js";
import { queue } from "../../core/lifecycle.js";
import type { Answer, Input, Run, Task } from "../../core/task.js";
import { checksIn, missingSections, SPEC_INSTRUCTIONS } from "./document.js";

export interface Revision {
  number: number;
  /** Markdown, as it was written. */
  text: string;
  author: string;
}

export interface Spec {
  revisions: Revision[];
  /** The revision in force. A newer one has no effect until it is approved in its turn. */
  approved: number | null;
  /** An agent has been asked for a revision, and has not delivered it yet. */
  wanted: boolean;
}

const NO_SPEC: Spec = { revisions: [], approved: null, wanted: false };

export function approvedRevision(spec: Spec | null): Revision | undefined {
  return spec?.revisions.find(({ number }) => number === spec.approved);
}

export function awaitsApproval(spec: Spec | null): boolean {
  return spec !== null && (spec.wanted || spec.approved !== spec.revisions.at(-1)?.number);
}

export interface RevisionView extends Revision {
  approved: boolean;
  /** The commands under "Done when". */
  checks: string[];
  missingSections: string[];
}

export interface SpecView {
  status: "drafting" | "unapproved" | "approved";
  revision: number | null;
  approved: number | null;
}

declare module "../../core/task.js" {
  interface Task {
    /** Set from the moment that one is asked for. */
    spec: Spec | null;
  }
  interface Roles {
    plan: true;
  }
  interface RequestKinds {
    spec: { revision: number };
  }
}
declare module "../../core/events.js" {
  interface FlowEvents {
    "spec.revised": { revision: Revision };
    "spec.approved": { revision: number };
    "spec.cleared": object;
  }
}
declare module "../../core/view.js" {
  interface TaskSummary {
    spec: SpecView | null;
  }
  interface RequestViews {
    spec: { revision: RevisionView };
  }
}

/** With `requireSpec`, a task that may write needs an approved spec first. */
export function lacksRequiredSpec({ spec, choices }: Pick<Task, "spec" | "choices">, requireSpec: boolean): boolean {
  return requireSpec && choices.mode !== "observe" && !spec?.approved;
}

/** Adds a revision, and asks for its approval. */
export function reviseSpec(task: Task, written: Omit<Revision, "number">, id: string): TaskEvent[] {
  const number = (task.spec?.revisions.length ?? 0) + 1;
  const summary = `Approve revision ${number} of the spec`;
  return [
    { type: "spec.revised", revision: { ...written, number } },
    { type: "request.opened", request: { id, run: task.runs.length, kind: "spec", summary, revision: number } },
  ];
}

export function viewSpec({ spec, next, runs }: Task): SpecView | null {
  if (!spec) return null;
  const isDrafting = next?.role === "plan" || runs.some((run) => run.role === "plan" && run.outcome === null);
  const status = isDrafting ? "drafting" : awaitsApproval(spec) ? "unapproved" : "approved";
  return { status, revision: spec.revisions.at(-1)?.number ?? null, approved: spec.approved };
}

export function viewRevision({ spec }: Task, revision: Revision): RevisionView {
  const { number, text } = revision;
  return {
    ...revision,
    approved: spec?.approved === number,
    checks: checksIn(text),
    missingSections: missingSections(text),
  };
}

const change = ({ spec }: Task, fields: Partial<Spec>): Partial<Task> => ({ spec: { ...NO_SPEC, ...spec, ...fields } });

function feedback({ requests, inputs }: Task, id: string, answer: Answer): Partial<Task> {
  const request = requests.find((it) => it.id === id);
  if (request?.kind !== "spec" || answer.type === "allow") return {};
  const input: Input =
    answer.type === "answer"
      ? { type: "message", text: answer.text }
      : { type: "refusal", request: id, summary: request.summary, reason: answer.reason };
  return { inputs: [...inputs, input] };
}

function brief({ spec }: Task, run: Run, previous: Run | undefined): BriefParts {
  if (run.role === "plan")
    return { standing: section("The spec so far", spec?.revisions.at(-1)?.text ?? ""), instruction: SPEC_INSTRUCTIONS };
  const approved = approvedRevision(spec);
  const start = spec
    ? "The spec is approved. Do the work that it describes."
    : "There is no spec any more. Do the work.";
  return {
    standing:
      approved && section(`The approved spec (revision ${approved.number})`, `<spec>\n${approved.text}\n</spec>`),
    instruction: (previous?.role === "plan" || previous?.isPlan) && run.role !== "repair" ? start : undefined,
  };
}

export const specFlow: Flow = {
  initial: { spec: null },
  // A planning run's answer is the spec, which every brief holds already.
  roles: { plan: { primary: true, readOnly: true, summary: "worked on the spec" } },
  apply: {
    "step.queued": (task, { step }) => (step.role === "plan" ? change(task, { wanted: true }) : {}),
    "request.answered": (task, { id, answer }) => feedback(task, id, answer),
    "spec.revised": (task, { revision }) => ({
      ...change(task, { revisions: [...(task.spec?.revisions ?? []), revision], wanted: false }),
      failure: null,
    }),
    "spec.approved": (task, { revision }) => change(task, { approved: revision, wanted: false }),
    "spec.cleared": () => ({ spec: null }),
  },
  nextStep: ({ spec }) => (awaitsApproval(spec) ? { role: "plan" } : undefined),
  requests: {
    spec: {
      answer(_task, { revision }, answer) {
        if (answer.type === "allow") return [{ type: "spec.approved", revision }, queue({ role: "work" })];
        if (answer.type === "answer" || answer.reason) return [queue({ role: "plan" })];
        return [{ type: "task.failed", failure: { kind: "stopped", message: "Its spec was rejected." } }];
      },
      view: (task, { revision }) => ({
        kind: "spec",
        revision: viewRevision(task, task.spec?.revisions[revision - 1] as Revision),
      }),
    },
  },
  checks: ({ spec }) => checksIn(approvedRevision(spec)?.text ?? ""),
  brief,
  summary: (task) => ({ spec: viewSpec(task) }),
};
