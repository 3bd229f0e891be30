import { isBusy } from "../core/task.js";
import type { RequestView, TaskSummary } from "../core/view.js";

/** What a line that a person has typed to a task comes to. */
export interface Meaning {
  action: "allow" | "reject" | "answer" | "rerun" | "steer";
  input: { task: number; request?: string; always?: boolean; reason?: string; answer?: string; message?: string };
  confirmation: string;
  /** The confirmation says something that the task's own transcript will not. */
  isNews?: boolean;
}

/** These ask for no change to a spec, so they must not have it drafted again. */
const APPROVAL = /^(yes,? please|yep|ok(ay)?|approved?|lgtm|looks good|go( ahead)?|👍)$/u;

/**
 * `shown` is the request that was on the screen as the person typed. Without it no words grant a permission, since
 * they may have been meant for an earlier one. Null says that there was none, so they do not answer a question or
 * approve a spec either.
 */
export function meaningOf(
  { id: task, state, requests }: TaskSummary,
  typed: string,
  shown?: RequestView | null,
): Meaning {
  const request = shown ?? requests[0];
  const steer: Meaning = { action: "steer", input: { task, message: typed }, confirmation: "Sent." };
  if (!request) return !isBusy(state) ? { ...steer, action: "rerun", confirmation: "It goes on." } : steer;

  const target = { task, request: request.id };
  const answer: Meaning = { action: "answer", input: { ...target, answer: typed }, confirmation: "Answered." };
  const stillWaiting = { ...steer, confirmation: "Sent. The task still waits for your permission.", isNews: true };
  const unanswered = { ...stillWaiting, confirmation: "Sent. The task still waits for your answer." };
  if (request.kind === "decision") return shown === null ? unanswered : answer;
  const takesWords = request.kind === "spec" || request.kind === "pull-request";
  if (request.kind !== "spec" && !shown) return takesWords ? answer : stillWaiting;

  const word = typed.trim().toLowerCase().replace(/[.!]$/, "");
  const always = request.kind === "permission" && ["a", "always"].includes(word);
  if (always || ["y", "yes"].includes(word) || (request.kind === "spec" && APPROVAL.test(word)))
    return shown === null ? unanswered : { action: "allow", input: { ...target, always }, confirmation: "Approved." };
  const reject: Meaning = { action: "reject", input: target, confirmation: "Rejected." };
  if (["n", "no"].includes(word)) return shown === null ? unanswered : reject;
  if (request.kind === "permission") return { ...reject, input: { ...target, reason: typed.trim() } };
  return takesWords ? answer : stillWaiting;
}
