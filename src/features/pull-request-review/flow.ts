import type { Flow } from "../../core/flow.js";
import { plural } from "../../core/format.js";
import { queue, requireYesOrNo } from "../../core/lifecycle.js";
import type { ChoiceView } from "../../core/view.js";
import type { PullRequest } from "../pull-requests/state.js";
import type { ReviewFinding } from "../review/flow.js";

/** The pull request that a task reviews. It is not the task's own, so nothing is pushed to it. */
export interface Reviewed extends Pick<PullRequest, "site" | "project" | "number" | "url" | "head"> {
  /** The review run whose findings the person was last asked about. */
  offered?: number;
  isPosting?: boolean;
}

declare module "../../core/task.js" {
  interface Task {
    reviewed: Reviewed | null;
  }
  interface TaskKinds {
    "pr-review": true;
  }
  interface Roles {
    "pr-post": true;
  }
  interface RequestKinds {
    "post-review": { details: string };
  }
}
declare module "../../core/events.js" {
  interface FlowEvents {
    "pr-review.changed": { change: Partial<Reviewed> };
  }
}
declare module "../../core/view.js" {
  interface RequestViews {
    "post-review": ChoiceView;
  }
}

export function describeFinding({ summary, blocking, command }: ReviewFinding): string {
  return blocking && command ? `${summary}\n\nThis fails because of it:\n\n${command.replace(/^/gm, "    ")}` : summary;
}

export const pullRequestReviewFlow: Flow = {
  kind: "pr-review",
  answersOnly: true,
  initial: { reviewed: null },
  roles: { "pr-post": { noAgent: true } },
  apply: { "pr-review.changed": ({ reviewed }, { change }) => ({ reviewed: { ...reviewed, ...change } as Reviewed }) },
  nextStep: ({ reviewer, reviewed }) =>
    reviewer ? { role: "review" } : reviewed?.isPosting ? { role: "pr-post" } : undefined,
  whenIdle({ reviewed, reviews }, newRequestId) {
    const { run, findings = [] } = reviews.at(-1) ?? {};
    if (!reviewed || !run || run === reviewed.offered || findings.length === 0) return undefined;
    const summary = `Post ${plural(findings.length, "finding")} on ${reviewed.url}`;
    const details = findings.map((it) => `${it.file}:${it.line}: ${describeFinding(it)}`).join("\n\n");
    return [
      { type: "pr-review.changed", change: { offered: run } },
      { type: "request.opened", request: { id: newRequestId(), run, kind: "post-review", summary, details } },
    ];
  },
  requests: {
    "post-review": {
      answer(task, _request, answer) {
        requireYesOrNo(task, answer);
        if (answer.type !== "allow") return [];
        return [{ type: "pr-review.changed", change: { isPosting: true } }, queue({ role: "pr-post" })];
      },
      view: (_task, { details }) => ({
        kind: "post-review",
        title: "Review",
        details,
        allowLabel: "Post them",
        rejectLabel: "Post nothing",
      }),
    },
  },
};
