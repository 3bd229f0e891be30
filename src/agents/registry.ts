import type { Configuration } from "../config/load.js";
import type { Agent } from "../core/agent.js";
import { acpAgent, deepseekHarness, gemini } from "./acp/agents.js";
import { builtinAgent } from "./builtin/agent.js";
import { claudeCode } from "./claude-code/agent.js";
import { codex } from "./codex/agent.js";
import { commandAgent } from "./command/agent.js";

const ALIASES = new Map([["claude", "claude-code"]]);

/** Every agent, in the fixed order that routing falls back on. */
export function knownAgents(configuration: Configuration): Agent[] {
  const added = configuration.manifests.map((it) => (it.transport === "acp" ? acpAgent(it) : commandAgent(it)));
  return [...configuration.extraAgents, claudeCode, codex, gemini, builtinAgent(configuration), deepseekHarness, ...added];
}

export function findAgent(agents: Agent[], name: string): Agent | undefined {
  const id = ALIASES.get(name.toLowerCase()) ?? name.toLowerCase();
  return agents.find((agent) => agent.id.toLowerCase() === id);
}
