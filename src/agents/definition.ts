import type { Configuration } from "../config/load.js";
import type { Manifest } from "../config/manifests.js";
import type { Agent, Environment } from "../core/agent.js";
import type { Rule } from "../core/rule.js";

/**
 * What the rest of Baton must know about an agent's program, whether or not a task uses it.
 * Paths are relative to the project, unless a field says otherwise. A prefix is given without its underscore.
 */
export interface AgentFacts {
  /** Its id, then its aliases. No manifest can take one of these. */
  names: string[];
  /** Prefixes of the program's own variables. Their paths stay as they are in a worktree. */
  ownPrefixes: string[];
  /** Prefixes of its model vendors' variables. Keys with these, or its own, are withheld from checks. */
  vendorPrefixes: string[];
  /** Prefixes of other variables that choose its model service. A project's checks may need these too. */
  servicePrefixes: string[];
  /** Variables that name a path which goes away with the user's login. */
  temporaryPaths: string[];
  /** Keys that may be taken from a trusted project's .env. */
  projectKeys: string[];
  /** Where a project gives it hooks, MCP servers or permissions. They need trust, and a write near them asks. */
  settingsFiles: string[];
  /** The instruction files that it reads by itself. If there are none, Baton puts the project's in the brief. */
  instructionFiles: string[];
  /** Where it keeps its sign-in, relative to the home folder. The gate and the sandbox keep these from agents. */
  credentialFiles: string[];
  /** The words with which it signs its work, longest first. A race's judge is not shown them. */
  signatures: string[];
}

/** How one of several accounts is chosen for a program. */
export interface AccountFacts {
  /** Names the folder of its sign-in and settings. */
  folderVariable: string;
  /** Each of these takes the place of a subscription. */
  keyVariables: string[];
  /** Each of these is a subscription's sign-in. */
  signInVariables: string[];
}

/** Each folder here exports one of these, and registry.ts lists it. */
export interface AgentDefinition extends Partial<AgentFacts> {
  accounts?: AccountFacts;
  /** Left out for a program that only a manifest can start. */
  create?(configuration: Configuration): Agent;
  /** The permission rules in its own settings, as Baton's, and those that have no equal. */
  readRules?(root: string, env: Environment): { rules: Rule[]; skipped: string[] };
  /** The agent for a manifest that starts this program, or undefined for any other manifest. */
  fromManifest?(manifest: Manifest): Agent | undefined;
}
