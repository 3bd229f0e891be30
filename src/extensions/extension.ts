import type { Environment } from "../core/agent.js";

/** Where and how long a hook, a skill or an MCP server runs. */
export interface ExtensionRuntime {
  cwd: string;
  /** Baton's own. Each extension gets it without the secrets. */
  env: Environment;
  signal: AbortSignal;
  timeoutMs: number;
  /** Where MCP servers' tokens are kept. */
  signInFolder?: string;
  track(pid: number): void;
}

export interface ExtraTool {
  name: string;
  description: string;
  /** A JSON Schema. */
  parameters: object;
  call(input: Record<string, unknown>): Promise<string>;
}

/** Within what every vendor takes as a tool's name. */
export function toolName(...words: string[]): string {
  return words
    .join("_")
    .replace(/[^\w-]/g, "_")
    .slice(0, 64);
}
