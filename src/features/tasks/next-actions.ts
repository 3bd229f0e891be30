/** The actions that a task's own buttons can stand for. The presenters choose among them, and Telegram stores them. */
export type NextActionName =
  | "allow"
  | "reject"
  | "answer"
  | "accept"
  | "rerun"
  | "close"
  | "stop"
  | "pr"
  | "pr-sync"
  | "pr-ready"
  | "pr-merge"
  | "accept-many";
