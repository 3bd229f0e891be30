import { join } from "node:path";
import { parse } from "jsonc-parser";
import type { Agent } from "../core/agent.js";
import { UsageError } from "../core/errors.js";
import type { Hook } from "../core/hook.js";
import { isStricter } from "../core/mode.js";
import type { Capability } from "../core/pack.js";
import type { Rule } from "../core/rule.js";
import type { HomePaths } from "../system/paths.js";
import { readJsonFile } from "./json-file.js";
import { type Manifest, readManifests } from "./manifests.js";
import { capabilitiesOf, readPacks } from "./packs.js";
import { parallelLimits } from "./parallel.js";
import { layerSettings, mcpFile, mcpFileEntry, type Settings, settingsFile } from "./settings.js";
import { readEnvFile } from "./text-file.js";
import {
  type AgentFileNames,
  type AgentFiles,
  compareTrust,
  hooksOf,
  isScriptSkill,
  NOTHING_TRUSTED,
  readProject,
  readProjectKeys,
  rulesOf,
  type TrustItem,
  type TrustSnapshot,
} from "./trust.js";

export interface Configuration {
  root: string;
  settings: Settings;
  /** Holds the tokens of the MCP servers that the user has signed in to. */
  signInFolder: string;
  /** From .env files. They serve Baton itself, and never enter the environment of a program. */
  keys: Record<string, string>;
  hooks: Hook[];
  /** Those that are just as they were trusted. */
  scriptSkills: string[];
  switches: Switches;
  rules: Rule[];
  /** As they were trusted. */
  agentFiles: AgentFiles;
  /** The names of the files in which a project instructs any of the agents. */
  instructionFiles: string[];
  manifests: Manifest[];
  extraAgents: Agent[];
  capabilities: Capability[];
  /** Manifests and packs that did not load. */
  problems: string[];
  /** Those of them that are about packs. */
  packProblems: string[];
  /** How the project's settings differ from what was trusted. None of this has any effect yet. */
  untrusted: TrustItem[];
  parallel: { total: number; repo: number };
}

/** What this user has turned on or off in one repository. */
export interface Switches {
  skills?: Record<string, boolean>;
  mcp?: Record<string, boolean>;
}

export interface Sources {
  home: HomePaths;
  agentFacts: AgentFileNames;
  /** Replaces the user's settings file. */
  configFile?: string;
  root: string;
  trusted?: TrustSnapshot;
  savedRules?: Rule[];
  switches?: Switches;
  extraAgents?: Agent[];
}

const MCP_FILE = ".mcp.json";

function serversIn(text: string | undefined): { servers: Settings["mcpServers"]; problems: string[] } {
  const { data, error } = mcpFile.safeParse(text ? parse(text.trim()) : {});
  const problems = error ? [`${MCP_FILE} is left out: it holds no "mcpServers" object.`] : [];
  const servers = Object.entries(data?.mcpServers ?? {}).flatMap(([name, entry]) => {
    const { data: server, error: flaw } = mcpFileEntry.safeParse(entry);
    const place = flaw?.issues[0]?.path.join(".") || "its start";
    if (flaw) problems.push(`"${name}" of ${MCP_FILE} is left out: it is not valid at ${place}.`);
    return server && !server.disabled ? [[name, server] as const] : [];
  });
  return { servers: Object.fromEntries(servers), problems };
}

export function loadConfiguration(sources: Sources): Configuration {
  const { home, agentFacts, configFile, root } = sources;
  const { trusted = NOTHING_TRUSTED, savedRules = [], switches = {}, extraAgents = [] } = sources;
  const userFile = readJsonFile(configFile ?? home.config, settingsFile);
  if (configFile && !userFile) throw new UsageError(`The settings file ${configFile} does not exist.`);
  const user = userFile ?? {};
  const own = readManifests(home.agents, agentFacts.names);
  const packs = readPacks(home.root);
  const project = readProject(root, agentFacts);

  const settings = layerSettings(user, project.harmless, trusted.settings);
  const shared = serversIn(trusted.agentFiles[MCP_FILE]);
  settings.mcpServers = { ...shared.servers, ...settings.mcpServers };
  const { mode } = project.guarded.settings;
  if (mode && !isStricter(settings.mode ?? "ask", mode)) settings.mode = mode;
  if (user.requireSpec) settings.requireSpec = true;
  for (const [provider, limit] of Object.entries(user.costLimits ?? {})) {
    settings.costLimits[provider] = Math.min(limit, settings.costLimits[provider] ?? limit);
  }

  // A script runs from its own place, so that what it loads is found. One that has changed does not run.
  const scripts = Object.keys(trusted.scripts).filter(
    (path) => trusted.scripts[path] === project.guarded.scripts[path],
  );
  const projectIds = trusted.manifests.map(({ id }) => id.toLowerCase());
  const projectKeys = trusted.keys.length > 0 ? readProjectKeys(root, trusted.keys) : {};
  return {
    root,
    signInFolder: join(home.private, "mcp"),
    settings,
    switches,
    extraAgents,
    keys: { ...projectKeys, ...readEnvFile(home.root) },
    hooks: hooksOf(root, scripts, [user, trusted.settings]),
    scriptSkills: scripts.filter(isScriptSkill),
    rules: [...rulesOf(user, "user"), ...project.tighteningRules, ...trusted.rules, ...savedRules],
    agentFiles: trusted.agentFiles,
    instructionFiles: agentFacts.instructionFiles,
    manifests: [...trusted.manifests, ...own.found.filter(({ id }) => !projectIds.includes(id.toLowerCase()))],
    // The user has the last word on what needs their approval.
    capabilities: capabilitiesOf([...trusted.packs, ...packs.found]),
    packProblems: [...packs.problems, ...project.packProblems],
    problems: [...own.problems, ...packs.problems, ...project.problems, ...shared.problems],
    untrusted: compareTrust(project.guarded, trusted).filter(
      ({ status, kind, value }) => status !== "trusted" && !(kind === "mode" && value === settings.mode),
    ),
    parallel: parallelLimits(user, project.harmless),
  };
}
