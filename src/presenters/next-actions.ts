import type { TaskSummary } from "../core/view.js";

/** One of the two things to do about a task. With `asks`, it needs text from the person, which goes in `field`. */
export interface NextAction {
  label: string;
  action: "allow" | "reject" | "answer" | "accept" | "rerun" | "close" | "stop";
  input: { task: number; request?: string; saveOnly?: boolean; tree?: string };
  asks?: { field: "answer" | "message" | "reason"; prompt: string };
}

/** A key or a tap that comes sooner than this after the moves changed was meant for the old ones. */
export const MISPRESS_MS = 600;

/** It changes whenever a task's moves would do something else. */
export const actionsKey = (task: TaskSummary | undefined): string => JSON.stringify(task && actionsFor(task));

/** A task's primary action and its alternative: the same on every screen. */
export function actionsFor({
  id: task,
  state,
  kind,
  requests: [request],
  obstacle,
  tree,
}: TaskSummary): [NextAction | undefined, NextAction | undefined] {
  const move = (label: string, action: NextAction["action"], asks?: NextAction["asks"], more = {}): NextAction => ({
    label,
    action,
    asks,
    input: { task, request: request?.id, ...more },
  });
  const answer = { field: "answer", prompt: "Your answer" } as const;
  switch (state) {
    case "needs_you":
      if (request?.kind === "decision")
        return [
          move("Answer and continue", "answer", answer),
          move("Record an answer", "answer", answer, { saveOnly: true }),
        ];
      return request?.kind === "permission"
        ? [move("Allow", "allow"), move("Refuse", "reject")]
        : [
            move(request?.kind === "handoff" && request.about === "offer" ? "Take it over" : "Approve", "allow"),
            move("Reject", "reject"),
          ];
    case "ready":
      if (kind === "debate")
        return [move("Follow up", "rerun", { field: "message", prompt: "Your next question" }), move("Close", "close")];
      if (obstacle?.targetMoved) return [move("Have it resolved", "rerun"), move("Close", "close")];
      if (obstacle?.hook) return [move("Have it fixed", "rerun"), move("Close", "close")];
      return [
        move("Accept", "accept", undefined, { tree: tree ?? undefined }),
        move("Send back", "rerun", { field: "message", prompt: "What should change?" }),
      ];
    case "failed":
      return [move("Retry", "rerun"), move("Close", "close")];
    case "queued":
    case "working":
      return [undefined, move("Stop", "stop")];
    case "done":
      return [undefined, undefined];
  }
}

export type NextVerb = "allow" | "reject" | "answer" | "accept" | "rerun" | "close" | "stop" | "log" | "diff";

/** The task's primary action and its alternative: the same on every surface. */
export function nextActions(task: TaskSummary): NextVerb[] {
  switch (task.state) {
    case "needs_you":
      return task.requests[0]?.kind === "decision" ? ["answer", "reject"] : ["allow", "reject"];
    case "ready":
      if (task.kind === "debate") return ["rerun", "close"];
      return task.obstacle?.targetMoved || task.obstacle?.hook ? ["rerun", "close"] : ["accept", "rerun"];
    case "failed":
      return ["rerun", "close"];
    case "queued":
    case "working":
      return ["log", "stop"];
    case "done":
      return [];
  }
}
