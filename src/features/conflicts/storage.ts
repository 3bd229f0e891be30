import { defineCollection, perTask } from "../../store/collections.js";

/** A branch that ready tasks are to land on. */
export interface WatchedBranch {
  repo: string;
  commonDir: string;
  target: string;
  /** Counts the changes to its ready tasks. */
  version: number;
  /** The version and the state of its ref when they were last compared. */
  compared?: string;
}

/** What has been compared of a ready task. */
export interface Compared {
  tip: string;
  /** Null if there are too many to keep. */
  paths: string[] | null;
}

export const WATCHED_BRANCHES = defineCollection<WatchedBranch>({
  topic: "watched-branch",
  subject: (_key, { repo }) => ({ repo }),
});
export const COMPARED = perTask<Compared>("compared");
