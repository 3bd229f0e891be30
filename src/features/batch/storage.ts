import { defineCollection } from "../../store/collections.js";

export interface Batch {
  repo: string;
  name: string;
  /** The list's file. */
  source?: string;
  /** Its tasks, each by a digest of its item. */
  tasks: Record<string, number>;
}

/** By number. */
export const BATCHES = defineCollection<Batch>({ topic: "batch", subject: (_key, { repo }) => ({ repo }) });
