import type { AgentFacts } from "./definition.js";
import { DEFINITIONS } from "./registry.js";

// The build replaces this module with the value of AGENT_FACTS, so that a command need not load the agents.

const all = (field: keyof AgentFacts): string[] => [...new Set(DEFINITIONS.flatMap((it) => it[field] ?? []))];

/** Each fact, gathered from all agents. The layers below this one are handed what they need of it. */
export const AGENT_FACTS: AgentFacts & { folderVariables: string[] } = {
  folderVariables: DEFINITIONS.flatMap(({ accounts }) => accounts?.folderVariable ?? []),
  names: all("names"),
  ownPrefixes: all("ownPrefixes"),
  vendorPrefixes: all("vendorPrefixes"),
  servicePrefixes: all("servicePrefixes"),
  temporaryPaths: all("temporaryPaths"),
  projectKeys: all("projectKeys"),
  settingsFiles: all("settingsFiles"),
  instructionFiles: all("instructionFiles"),
  credentialFiles: all("credentialFiles"),
  signatures: all("signatures"),
};
