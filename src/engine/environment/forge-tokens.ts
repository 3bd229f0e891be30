import type { Configuration } from "../../config/load.js";
import type { Settings } from "../../config/settings.js";
import type { Environment } from "../../core/agent.js";
import { tokenVariables, withoutVariables } from "../../forges/sites.js";

/** With a forge's token, an agent or the code that it wrote could push and merge. */
export function withoutForgeTokens(env: Environment, settings: Settings, kept: string[] = []): Environment {
  const shared = [...settings.shareTokens, ...kept];
  const withheld = tokenVariables(settings.forges).filter((name) => !shared.includes(name));
  return withoutVariables(env, withheld);
}

/** An agent keeps a token that its manifest, or one of the person's MCP servers, asks for by name. */
export function environmentForAgent(env: Environment, agent: string, configuration: Configuration): Environment {
  const { settings, manifests } = configuration;
  const inManifest = manifests.find(({ id }) => id === agent)?.sandbox?.keys ?? [];
  const inServers = JSON.stringify(settings.mcpServers).match(/(?<=\$\{)\w+/g) ?? [];
  return withoutForgeTokens(env, settings, [...inManifest, ...inServers]);
}
