import type { Ecosystem } from "../core/hosts.js";
import type { Mode } from "../core/mode.js";
import type { Capability } from "../core/pack.js";
import type { Rule } from "../core/rule.js";

/** The two things that the policy needs to know about the disk. They are passed in, so that it stays pure. */
export interface Files {
  /** Where a link points, or undefined if the path is no link. */
  readLink(path: string): string | undefined;
  /** The names in a folder, or none if it is no folder. */
  list(folder: string): string[];
}

export interface SandboxFacts {
  allowedHosts: string[];
  /** The files are the task's own, with a git folder of the agent's own. A checkpoint can undo what happens to them. */
  isWorktree?: boolean;
  /** The branch that the agent is on, if only its own git folder has it. */
  privateBranch?: string;
  /** The agent's whole process is inside, so nothing of it can run outside. */
  holdsAgent?: boolean;
  registries?(ecosystem: Ecosystem): string[];
}

/** Everything that a decision depends on, apart from the operation. Paths are absolute, with links resolved. */
export interface PolicyContext {
  mode: Mode;
  rules: Rule[];
  workspace: string;
  /** The main checkout. */
  repo: string;
  home: string;
  batonHome: string;
  /** Set if commands can be confined. */
  sandbox?: SandboxFacts;
  /** Credential files that the person shares with agents. */
  shared?: string[];
  /** The folders besides the workspace that an agent's file tools may write: its sandbox's temporary ones. */
  temp?: string[];
  checks: string[];
  /** Hosts and tools that the person has approved in this task. */
  approved: string[];
  /** Files in the workspace that must not be read. */
  secrets: string[];
  /** Where a project keeps the agents' settings, relative to its root. */
  agentSettings: string[];
  /** Where the agents keep their sign-ins, relative to a home folder. */
  agentCredentials: string[];
  files: Files;
  capabilities?: Capability[];
  /** The capability that the task exists to carry out. */
  acting?: string;
  /** Whether the task was set going from away. */
  isRemote?: boolean;
}
