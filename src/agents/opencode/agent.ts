import { basename } from "node:path";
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

export const openCodeDefinition: AgentDefinition = {
  servicePrefixes: ["OPENCODE", "OPENROUTER"],
  credentialFiles: [".local/share/opencode/auth.json"],
  fromManifest(manifest) {
    if (manifest.transport !== "acp" || basename(manifest.command[0] ?? "") !== "opencode") return undefined;
    return {
      ...acpAgent({ ...manifest, env: { ...ALWAYS_ASK, ...manifest.env } }, "opencode auth login"),
      feed: "https://api.github.com/repos/anomalyco/opencode/releases",
    };
  },
};
