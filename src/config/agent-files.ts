import { readFileSync } from "node:fs";
import { join } from "node:path";
import { statOf } from "../system/paths.js";
import { foldersDownTo } from "./documents.js";

/** The text of the files in which a project gives agents hooks, MCP servers and permissions, by path. */
export type AgentFiles = Record<string, string>;

export function readAgentFiles(root: string, names: string[]): AgentFiles {
  const present = names.filter((name) => statOf(join(root, name))?.isFile());
  return Object.fromEntries(present.map((name) => [name, readFileSync(join(root, name), "utf8")]));
}

/**
 * An agent reads them from its workspace, so the copies there must be the very ones that were trusted.
 * Trust covers only those at the root, and an agent that starts in `cwd` would load those on the way there too.
 */
export function areTrusted(workspace: string, cwd: string, trusted: AgentFiles, names: string[]): boolean {
  const [atRoot = [], ...below] = foldersDownTo(workspace, cwd).map((folder) =>
    Object.entries(readAgentFiles(join(workspace, folder), names)),
  );
  return atRoot.length > 0 && atRoot.every(([name, text]) => trusted[name] === text) && below.flat().length === 0;
}
