import type { Switches } from "../config/load.js";
import type { TrustSnapshot } from "../config/trust.js";
import type { Environment, UsageWindow } from "../core/agent.js";
import type { Rule } from "../core/rule.js";
import { defineCollection, perInstallation, perRepository, perTask } from "../store/collections.js";
import type { ProcessId } from "../system/process-table.js";
import type { PolicySnapshot } from "./gate/policy-snapshot.js";

export interface RateLimit {
  until: number;
  /** Whether the service stated `until`. */
  stated: boolean;
}

// An export leaves behind whatever grants something, so that a file cannot.
export const TRUSTED = perRepository<TrustSnapshot>("trust", null);
export const SAVED_RULES = perRepository<Rule[]>("rules", null);
export const SWITCHES = perRepository<Switches>("switches", null);
/** Pack actions that need only one approval in a repository, and have had it. */
export const APPROVED_ONCE = perRepository<string[]>("approved", null);
/** The tool variables of the person's last command there, for tasks that are made from elsewhere. */
export const TOOLCHAIN = perRepository<Environment>("toolchain", null);

/** Remembered facts, by key. They go into every brief. */
export const FACTS = perRepository<Record<string, string>>("memory", {
  loadSchema: async () => (await import("./actions/fields.js")).textByKey,
  merge: (own, imported) => ({ ...imported, ...own }),
  notice: "The file's remembered facts were added, and every agent is told them. See them with: baton memory",
});

/** By account. */
export const RATE_LIMITS = perInstallation<RateLimit>("limit");
/** By agent. */
export const USAGE_WINDOWS = perInstallation<UsageWindow[]>("windows");
/** On a node, by assignment: the policy that came with the run. */
export const POLICY_SNAPSHOTS = perInstallation<PolicySnapshot>("snapshot");

/** By call: the last lines of the commands that are running now. */
export const COMMAND_OUTPUT = perTask<Record<string, string>>("command-output");
/** The process that is showing a task. */
export const VIEWERS = perTask<ProcessId>("on-screen");
/** By folder: what was last sent from a composer there. */
export const TYPED_HISTORY = defineCollection<string[]>({ topic: "typed", subject: (folder) => ({ folder }) });

export interface HubRecord {
  process: ProcessId;
  port: number;
  /** The version, then when it was built or installed. */
  build: string;
  configFile?: string;
  /** What is wrong with a part of it, such as the bot. */
  problems: Record<string, string>;
}

export const HUB = perInstallation<HubRecord>("hub");
/** By channel: the last event that it has been notified of. */
export const NOTIFIED_UP_TO = perInstallation<number>("cursor");

/** The log's position when a task was imported. The person is told only of what happens to it after that. */
export const IMPORTED_UP_TO = perTask<number>("imported-up-to");
