import type { TaskSummary } from "../core/view.js";
import { isMergeable } from "../features/pull-requests/state.js";
import type { NextActionName } from "../features/tasks/next-actions.js";

/** One of the two things to do about a task. With `asks`, it needs text from the person, which goes in `field`. */
export interface NextAction {
  label: string;
  action: NextActionName;
  input: {
    task: number;
    request?: string;
    saveOnly?: boolean;
    tree?: string;
    head?: string;
    tasks?: number[];
    detach?: boolean;
  };
  asks?: { field: "answer" | "message" | "reason"; prompt: string };
}

/** A key or a tap that comes sooner than this after the actions changed was meant for the old ones. */
export const MISPRESS_MS = 600;

/** It changes whenever a task's actions would do something else. */
export const actionsKey = (task: TaskSummary | undefined): string => JSON.stringify(task && actionsFor(task));

/** A task's primary action and its alternative: the same on every screen. */
export function actionsFor({
  id: task,
  state,
  answersOnly,
  requests: [request],
  obstacle,
  tree,
  pullRequest,
  subtasks,
}: TaskSummary): [NextAction | undefined, NextAction | undefined] {
  const offer = (label: string, action: NextAction["action"], asks?: NextAction["asks"], more = {}): NextAction => ({
    label,
    action,
    asks,
    input: { task, request: request?.id, ...more },
  });
  const answer = { field: "answer", prompt: "Your answer" } as const;
  const close = offer("Close", "close");
  const sendBack = offer("Send back", "rerun", { field: "message", prompt: "What should change?" });
  switch (state) {
    case "needs_you":
      if (request?.kind === "decision")
        return [
          offer("Answer and continue", "answer", answer),
          offer("Record an answer", "answer", answer, { saveOnly: true }),
        ];
      if (request && "allowLabel" in request)
        return [offer(request.allowLabel, "allow"), offer(request.rejectLabel, "reject")];
      return request?.kind === "permission"
        ? [offer("Allow", "allow"), offer("Refuse", "reject")]
        : [
            offer(request?.kind === "handoff" && request.about === "offer" ? "Take it over" : "Approve", "allow"),
            offer("Reject", "reject"),
          ];
    case "ready":
      if (subtasks.length > 0) {
        const tasks = subtasks.flatMap((it) => (it.state === "ready" ? it.id : []));
        const primary =
          tasks.length > 0
            ? offer("Accept the ready subtasks", "accept-many", undefined, { tasks, detach: true })
            : offer("Retry", "rerun");
        return [primary, close];
      }
      if (answersOnly) return [offer("Follow up", "rerun", { field: "message", prompt: "Your next question" }), close];
      if (obstacle?.targetMoved) return [offer("Have it resolved", "rerun"), close];
      if (obstacle?.hook) return [offer("Have it fixed", "rerun"), close];
      return [offer("Accept", "accept", undefined, { tree: tree ?? undefined }), sendBack];
    case "in_review":
      if (pullRequest?.unpushed) return [offer("Push", "pr", undefined, { tree: tree ?? undefined }), sendBack];
      if (pullRequest?.state === "draft") return [offer("Mark as ready", "pr-ready"), sendBack];
      if (pullRequest && isMergeable(pullRequest) && pullRequest.merging !== "queued")
        return [offer("Merge", "pr-merge", undefined, { head: pullRequest.head }), sendBack];
      return [offer("Check now", "pr-sync"), sendBack];
    case "failed":
      return [offer("Retry", "rerun"), close];
    case "queued":
    case "working":
      return [undefined, offer("Stop", "stop")];
    case "done":
      return [undefined, undefined];
  }
}
