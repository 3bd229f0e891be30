import type { Flow } from "../../core/flow.js";
import type { Participant } from "../../core/participant.js";
import { isPrimaryRun, type Task } from "../../core/task.js";

export interface ReviewFinding {
  file: string;
  line: number;
  summary: string;
  command: string | null;
  blocking: boolean;
  /** What Baton saw when it tried the command, or why it did not. */
  evidence: string;
}

export interface Review {
  run: number;
  reviewer: string;
  /** Null for a person's own changes. */
  author: string | null;
  findings: ReviewFinding[];
  /** `broke`: the checks got worse, so the author's answer to the findings was taken back. */
  outcome: "passed" | "blocked" | "sent-back" | "fixed" | "unfixed" | "broke";
}

export const REVIEW_OUTCOMES: Record<Review["outcome"], string> = {
  passed: "nothing blocks",
  blocked: "Baton reproduced a fault",
  "sent-back": "sent back to the author",
  fixed: "the author fixed what blocked",
  unfixed: "a fault is still there",
  broke: "the fix made the checks worse, and was taken back",
};

declare module "../../core/task.js" {
  interface Task {
    /** Who is to review the change once its checks pass. */
    reviewer: Participant | null;
    reviews: Review[];
  }
  interface Roles {
    review: true;
  }
}
declare module "../../core/events.js" {
  interface FlowEvents {
    "review.wanted": { reviewer: Participant | null };
    "review.recorded": { review: Review };
  }
}
declare module "../../core/view.js" {
  interface TaskView {
    reviews: Review[];
  }
}

/** Whether the task exists only to review the person's own uncommitted changes. */
const isReviewOnly = ({ reviewer, runs, kind }: Task): boolean =>
  reviewer !== null && kind !== "race" && runs.length > 0 && !runs.some(isPrimaryRun);

export const reviewFlow: Flow = {
  initial: { reviewer: null, reviews: [] },
  roles: { review: { throwaway: true, isolated: true } },
  apply: {
    "review.wanted": (_task, { reviewer }) => ({ reviewer }),
    "review.recorded": ({ reviews }, { review }) => ({
      reviewer: null,
      reviews: [...reviews.filter(({ run }) => run !== review.run), review],
    }),
  },
  outputEvents: ["review.recorded"],
  nextStep: (task) => (isReviewOnly(task) ? { role: "review" } : undefined),
  view: ({ reviews }) => ({ reviews }),
};
