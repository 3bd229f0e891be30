import { existsSync } from "node:fs";
import { join } from "node:path";
import type { JobSandbox } from "../../core/agent.js";
import { isInside } from "../paths.js";

/** Where a file tool, which runs outside the sandbox, finds what a confined command knows by this path. */
export function inSandboxTemp(path: string, temp: JobSandbox["temp"]): string {
  if (!temp || !path.startsWith("/tmp/") || temp.except.some((folder) => isInside(path, folder))) return path;
  const own = join(temp.folder, path.slice("/tmp/".length));
  // A file that only the real /tmp has is one that the person, or the agent's own program, put there.
  return existsSync(path) && !existsSync(own) ? path : own;
}
