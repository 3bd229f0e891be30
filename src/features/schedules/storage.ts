import { defineCollection } from "../../store/collections.js";
import type { TaskOptions } from "../tasks/new-task.js";

export interface Schedule {
  cron: string;
  timezone: string;
  request: string;
  options: TaskOptions;
  repo: string;
  cwd: string;
  configFile?: string;
  /** When it is next due. Null while it is paused. */
  nextAt: number | null;
  lastTask: number | null;
  /** Why its last firing started nothing. */
  problem: string | null;
}

/** By number. */
export const SCHEDULES = defineCollection<Schedule>({ topic: "schedule", subject: (_key, { repo }) => ({ repo }) });
