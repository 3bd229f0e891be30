import type { Configuration } from "../config/load.js";
import { isSecretName } from "../core/secrets.js";
import type { ExtensionRuntime, ExtraTool } from "./extension.js";
import type { McpConnection } from "./mcp.js";
import { loadSkills, type Skill } from "./skills.js";

export interface Extensions {
  skills: Skill[];
  tools: ExtraTool[];
  problems: string[];
  close(): Promise<unknown>;
}

export function extensionRuntimeFor(
  { settings, keys, signInFolder }: Configuration,
  place: Omit<ExtensionRuntime, "timeoutMs">,
): ExtensionRuntime {
  const secrets = Object.entries(keys).filter(([name]) => isSecretName(name));
  return {
    ...place,
    signInFolder,
    env: { ...Object.fromEntries(secrets), ...place.env },
    timeoutMs: settings.timeouts.extensionSeconds * 1000,
  };
}

export async function connectServers(
  { settings, switches }: Configuration,
  runtime: ExtensionRuntime,
): Promise<McpConnection[]> {
  const wanted = Object.entries(settings.mcpServers).filter(([name]) => switches.mcp?.[name] !== false);
  if (wanted.length === 0) return [];
  const { connectMcp } = await import("./mcp.js");
  return Promise.all(wanted.map(([name, server]) => connectMcp(name, server, runtime)));
}

/** Starts what adds to the built-in agent. Whatever fails is named in `problems`, and the rest still works. */
export async function openExtensions(
  configuration: Configuration,
  place: Omit<ExtensionRuntime, "timeoutMs">,
): Promise<Extensions> {
  const runtime = extensionRuntimeFor(configuration, place);
  const [skills, servers] = await Promise.all([
    loadSkills(configuration, runtime),
    connectServers(configuration, runtime),
  ]);
  const all = [...skills, ...servers];
  return {
    skills,
    // A provider refuses two tools of one name.
    tools: [...new Map(all.flatMap(({ tools }) => tools).map((tool) => [tool.name, tool])).values()],
    problems: all.flatMap(({ problem }) => problem ?? []),
    close: () => Promise.allSettled(servers.map(({ close }) => close())),
  };
}
