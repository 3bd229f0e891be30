import { perTask } from "../../store/collections.js";

export interface ReviewProgress {
  /** The last two runs after which the person looked at the change, oldest first. */
  runs: number[];
  viewed: { path: string; version: string }[];
}

/** Not events, since reading a change is no part of a task's history and must not move it in the inbox. */
export const REVIEW_PROGRESS = perTask<ReviewProgress>("review progress");
