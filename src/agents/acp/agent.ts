import type { Manifest } from "../../config/manifests.js";
import type { Agent, Environment, Job } from "../../core/agent.js";
import { commandAgent, fillIn } from "../command/agent.js";
import type { CommandReader } from "./calls.js";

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

export function acpRunner(dialect: Dialect): Agent["run"] {
  return async (job, host) => (await import("./session.js")).runAcp(dialect, job, host);
}

/** Any program that speaks the Agent Client Protocol. */
export function acpAgent(manifest: Manifest, signIn = `${manifest.command[0]}, to sign in`): Agent {
  const { id, displayName: name = id, command, env, permissions, startSeconds } = manifest;
  return {
    ...commandAgent(manifest),
    kind: "acp",
    guard: "partial",
    can: { resume: true, steer: false, images: true, usage: false, sandbox: false },
    run: acpRunner({
      name,
      permissions,
      startSeconds,
      signIn,
      takesModel: command.some((argument) => argument.includes("{model}")),
      start: (job) => ({ argv: fillIn(command, job), env }),
    }),
  };
}
