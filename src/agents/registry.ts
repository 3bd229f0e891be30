import type { Configuration } from "../config/load.js";
import type { Manifest } from "../config/manifests.js";
import type { Agent } from "../core/agent.js";
import { withAccount } from "./accounts.js";
import { acpAgent } from "./acp/agent.js";
import { builtinDefinition } from "./builtin/agent.js";
import { claudeCodeDefinition } from "./claude-code/agent.js";
import { codexDefinition } from "./codex/agent.js";
import { commandAgent } from "./command/agent.js";
import { deepseekHarnessDefinition } from "./deepseek-harness/agent.js";
import type { AgentDefinition } from "./definition.js";
import { geminiDefinition } from "./gemini/agent.js";
import { openCodeDefinition } from "./opencode/agent.js";

/** In the order that routing falls back on. */
export const DEFINITIONS: AgentDefinition[] = [
  claudeCodeDefinition,
  codexDefinition,
  geminiDefinition,
  builtinDefinition,
  deepseekHarnessDefinition,
  openCodeDefinition,
];

export function findDefinition(name: string): AgentDefinition | undefined {
  return DEFINITIONS.find(({ names }) => names?.includes(name.toLowerCase()));
}

/** The agent itself, then its further accounts. An entry under its own name is about the usual one. */
function accountsOf(agent: Agent, definition: AgentDefinition, { settings }: Configuration): Agent[] {
  const { accounts: facts } = definition;
  if (!facts) return [agent];
  const entries = Object.entries(settings.accounts);
  const usual = entries.find(([id]) => findDefinition(id) === definition)?.[1];
  const further = entries.filter(
    ([id, account]) => findDefinition(account.agent ?? "") === definition && !findDefinition(id),
  );
  return [
    usual ? withAccount(agent, agent.id, usual, facts) : agent,
    ...further.map(([id, account]) => withAccount(agent, id, account, facts)),
  ];
}

function manifestAgent(manifest: Manifest): Agent {
  const [known] = DEFINITIONS.flatMap((definition) => definition.fromManifest?.(manifest) ?? []);
  return known ?? (manifest.transport === "acp" ? acpAgent(manifest) : commandAgent(manifest));
}

/** Baton's own agents, then those of the manifests. */
export function knownAgents(configuration: Configuration): Agent[] {
  const shipped = DEFINITIONS.flatMap((definition) => {
    const agent = definition.create?.(configuration);
    return agent ? accountsOf(agent, definition, configuration) : [];
  });
  return [...configuration.extraAgents, ...shipped, ...configuration.manifests.map(manifestAgent)];
}

export function findAgent(agents: Agent[], name: string): Agent | undefined {
  const id = findDefinition(name)?.names?.[0] ?? name.toLowerCase();
  return agents.find((agent) => agent.id.toLowerCase() === id);
}
