import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { parse, TomlError } from "smol-toml";
import type { Agent, Environment } from "../../core/agent.js";
import type { AgentDefinition } from "../definition.js";
import { detectProgram, launch, openChannel, probe, whyNoProgram } from "../program.js";

const program = { name: "codex", installAdvice: "Run: npm install -g @openai/codex" };

interface CodexSettings {
  model_provider?: string;
  profile?: string;
  profiles?: Record<string, { model_provider?: string }>;
}

/** Another provider brings its own key, so Codex needs no sign-in of its own. */
function usesOtherProvider(env: Environment): boolean {
  const settings = join(env.CODEX_HOME ?? join(env.HOME ?? "", ".codex"), "config.toml");
  if (!existsSync(settings)) return false;
  try {
    const text = new TextDecoder().decode(readFileSync(settings));
    const { profile, profiles, model_provider } = parse(text) as CodexSettings;
    return (profiles?.[profile ?? ""]?.model_provider ?? model_provider ?? "openai") !== "openai";
  } catch (error) {
    // Codex reports a broken file itself, with its line.
    if (error instanceof TomlError) return false;
    throw error;
  }
}

export const codex: Agent = {
  id: "codex",
  displayName: "Codex",
  guard: "partial",
  can: { resume: true, steer: true, images: true, usage: true, sandbox: true },
  kind: "native",
  tested: "0.177",
  feed: "https://api.github.com/repos/openai/codex/releases",
  billing: (env) => ({
    route: usesOtherProvider(env) ? "the provider in its config.toml" : "its own sign-in",
    account: "codex",
  }),
  whyUnavailable: (env) => whyNoProgram(program, env),
  openCommand: (conversation) => [program.name, "resume", conversation],
  conversationsIn: async (folder, env) => (await import("./conversations.js")).conversationsIn(folder, env),

  detect: (env) =>
    detectProgram(program, env, async () => {
      const isSignedIn = usesOtherProvider(env) || (await probe([program.name, "login", "status"], env)).ok;
      return isSignedIn ? undefined : "Not signed in. Run: codex login";
    }),

  async run(job, host) {
    const [{ Session }, { CommandHook }] = await Promise.all([import("./session.js"), import("./approvals.js")]);
    const hook = new CommandHook(job);
    const started = await launch("Codex", [program.name, "app-server", ...hook.arguments], job, host);
    return new Session(openChannel(started, host), hook, job, host).run();
  },
};

export const codexDefinition: AgentDefinition = {
  names: [codex.id],
  ownPrefixes: ["CODEX"],
  vendorPrefixes: ["OPENAI"],
  servicePrefixes: ["AZURE_OPENAI", "OPENROUTER"],
  settingsFiles: [".codex/config.toml", ".codex/hooks.json"],
  instructionFiles: ["AGENTS.md"],
  credentialFiles: [".codex/auth.json"],
  signatures: ["codex", "openai"],
  accounts: { folderVariable: "CODEX_HOME", keyVariables: ["CODEX_API_KEY"], signInVariables: [] },
  create: () => codex,
};
