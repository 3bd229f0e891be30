import { defineCollection } from "../../store/collections.js";

/** An outside worker's hold. It has no task until it has something to show. */
export interface Lease {
  worker: string;
  repo: string;
  title: string;
  leaseSeconds: number;
  expiresAt: number;
  /** Of the last event that was taken. */
  sequence: number;
  task?: number;
}

export const LEASES = defineCollection<Lease>({
  topic: "binding",
  subject: (_id, { repo, task }) => ({ folder: repo, task }),
});
/** By a bundle's digest: the task that it made, so that sending it again makes no second one. */
export const BUNDLE_TASKS = defineCollection<number>({ topic: "bundle", subject: (_digest, task) => ({ task }) });
