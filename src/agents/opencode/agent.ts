import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import type { Environment } from "../../core/agent.js";
import { acpAgent } from "../acp/agent.js";
import type { AgentDefinition } from "../definition.js";

/** Left alone, OpenCode writes unasked and loads a project's plugins. Its sub-agents' requests would never arrive. */
const ALWAYS_ASK = {
  OPENCODE_PERMISSION: JSON.stringify({
    "*": "ask",
    read: "ask",
    edit: "ask",
    bash: "ask",
    todowrite: "allow",
    task: "deny",
  }),
  OPENCODE_DISABLE_PROJECT_CONFIG: "1",
};

/** It does not start until it has made these, and the sandbox keeps its settings read-only. */
function prepareSettingsFolder({ XDG_CONFIG_HOME, HOME = "/" }: Environment): void {
  const folder = join(XDG_CONFIG_HOME ?? join(HOME, ".config"), "opencode");
  mkdirSync(folder, { recursive: true });
  if (!existsSync(join(folder, ".gitignore"))) writeFileSync(join(folder, ".gitignore"), "node_modules\n");
}

export const openCodeDefinition: AgentDefinition = {
  servicePrefixes: ["OPENCODE", "OPENROUTER"],
  credentialFiles: [".local/share/opencode/auth.json"],
  fromManifest(manifest) {
    if (manifest.transport !== "acp" || basename(manifest.command[0] ?? "") !== "opencode") return undefined;
    const agent = acpAgent({ ...manifest, env: { ...ALWAYS_ASK, ...manifest.env } }, "opencode auth login");
    return {
      ...agent,
      run(job, host) {
        if (job.sandbox) prepareSettingsFolder(job.env);
        return agent.run(job, host);
      },
      feed: "https://api.github.com/repos/anomalyco/opencode/releases",
    };
  },
};
