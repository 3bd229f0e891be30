import { mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import which from "which";
import { writeFiles } from "./files.js";

export const ROOT = fileURLToPath(new URL("../..", import.meta.url));

/** All that a test's PATH holds besides the pinned agents, so that an agent on this machine can never be found. */
const SYSTEM_PROGRAMS =
  `sh bash env git npm cat ls cp mv rm mkdir touch echo printf sleep true false test grep sed head tail wc
  dirname basename readlink uname id ln mktemp chmod setsid tee tr sort find which bwrap socat rg openssl`.split(/\s+/);

export function pinnedProgram(name) {
  const found = which.sync(name, { path: join(ROOT, "test/programs/node_modules/.bin"), nothrow: true });
  if (!found) throw new Error(`The pinned ${name} is missing. npm test installs it.`);
  return found;
}

const codexSettings = (modelUrl) => `model_provider = "scripted"
check_for_update_on_startup = false
[analytics]
enabled = false
[features]
plugins = false
apps = false
[model_providers.scripted]
name = "scripted"
base_url = "${modelUrl}/v1"
env_key = "SCRIPTED_KEY"
wire_api = "responses"
`;

const GEMINI_SETTINGS = {
  security: { auth: { selectedType: "gemini-api-key" } },
  privacy: { usageStatisticsEnabled: false },
  telemetry: { enabled: false },
  general: { enableAutoUpdate: false, enableAutoUpdateNotification: false, maxAttempts: 1 },
  model: { name: "gemini-2.5-flash" },
};

/** Spares each start of OpenCode about two seconds of CPU. */
const SHORT_LIVED_BUN = { BUN_JSC_useFTLJIT: "0", BUN_JSC_useConcurrentGC: "0", BUN_JSC_numberOfGCMarkers: "1" };

/** An environment built from nothing: scratch folders, dummy keys, no telemetry, and the scripted model. */
export function agentEnvironment(folder, modelUrl, agents = ["claude", "codex"]) {
  const [home, bin, temp] = ["home", "bin", "tmp"].map((name) => join(folder, name));
  for (const path of [home, bin, temp]) mkdirSync(path, { recursive: true });
  symlinkSync(process.execPath, join(bin, "node"));
  for (const name of agents) symlinkSync(pinnedProgram(name), join(bin, name));
  for (const name of SYSTEM_PROGRAMS) {
    const found = which.sync(name, { nothrow: true });
    if (found) symlinkSync(found, join(bin, name));
  }
  writeFiles(home, {
    ".codex/config.toml": codexSettings(modelUrl),
    ".gemini/settings.json": JSON.stringify(GEMINI_SETTINGS),
  });
  return {
    PATH: bin,
    HOME: home,
    USER: "tester",
    SHELL: join(bin, "bash"),
    BATON_HOME: join(folder, "baton"),
    TMPDIR: temp,
    XDG_RUNTIME_DIR: temp,
    GIT_CONFIG_NOSYSTEM: "1",
    npm_config_update_notifier: "false",
    ANTHROPIC_BASE_URL: modelUrl,
    ANTHROPIC_API_KEY: "dummy-anthropic-key",
    CLAUDE_CODE_TMPDIR: temp,
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
    DISABLE_TELEMETRY: "1",
    DISABLE_AUTOUPDATER: "1",
    OPENAI_BASE_URL: `${modelUrl}/v1`,
    GOOGLE_GEMINI_BASE_URL: modelUrl,
    OLLAMA_HOST: modelUrl,
    ...(agents.includes("gemini") && { GEMINI_API_KEY: "dummy-gemini-key" }),
    ...(agents.includes("opencode") && { ...openCodeEnvironment(modelUrl), ...SHORT_LIVED_BUN }),
    CODEX_HOME: join(home, ".codex"),
    SCRIPTED_KEY: "dummy-codex-key",
  };
}

/** OpenCode on the scripted model, with all that would go online turned off. */
export function openCodeEnvironment(modelUrl) {
  const models = { m: { tool_call: true, limit: { context: 1_000_000, output: 8192 } } };
  const scripted = {
    npm: "@ai-sdk/openai-compatible",
    options: { baseURL: `${modelUrl}/v1`, apiKey: "dummy" },
    models,
  };
  const settings = {
    model: "scripted/m",
    enabled_providers: ["scripted"],
    agent: { title: { disable: true } },
    autoupdate: false,
    share: "disabled",
    provider: { scripted },
  };
  const off = ["AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS", "CLAUDE_CODE"].map((name) => [
    `OPENCODE_DISABLE_${name}`,
    "1",
  ]);
  return { OPENCODE_CONFIG_CONTENT: JSON.stringify(settings), ...Object.fromEntries(off) };
}
