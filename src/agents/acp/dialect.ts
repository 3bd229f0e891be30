import type { Environment, Job } from "../../core/agent.js";
import type { CommandReader } from "./tools.js";

/** What differs from one ACP agent to the next. */
export interface Dialect {
  name: string;
  start(job: Job): { argv: string[]; env?: Environment };
  /** How a person signs in to it. */
  signIn: string;
  /** `start` has passed the model on, so it need not be set through the session. */
  takesModel?: boolean;
  permissions?: "interactive" | "deny" | "approve";
  startSeconds?: number;
  readCommand?: CommandReader;
}
