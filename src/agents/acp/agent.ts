import type { Manifest } from "../../config/manifests.js";
import type { Agent } from "../../core/agent.js";
import { commandAgent, fillIn } from "../command/agent.js";
import type { Dialect } from "./dialect.js";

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
