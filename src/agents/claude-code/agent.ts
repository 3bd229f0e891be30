import type { Agent } from "../../core/agent.js";
import { keyBilling } from "../../core/agent.js";
import { launch, openChannel } from "../channel.js";
import type { AgentDefinition } from "../definition.js";
import { detectProgram, probe, whyNoProgram } from "../probe.js";
import { readRules } from "./permissions.js";

const program = { name: "claude", installAdvice: "Run: npm install -g @anthropic-ai/claude-code" };

export const claudeCode: Agent = {
  id: "claude-code",
  displayName: "Claude Code",
  guard: "full",
  can: { resume: true, steer: true, images: true, usage: true, sandbox: true },
  kind: "native",
  tested: "2.1",
  feed: "https://raw.githubusercontent.com/anthropics/claude-code/main/CHANGELOG.md",
  // A key in the environment silently takes the place of a subscription.
  billing: (env) =>
    env.ANTHROPIC_API_KEY ? keyBilling("ANTHROPIC_API_KEY") : { route: "its own sign-in", account: "claude-code" },
  whyUnavailable: (env) => whyNoProgram(program, env),
  openCommand: (conversation) => [program.name, `--resume=${conversation}`],
  conversationsIn: async (folder, env) => (await import("./conversations.js")).conversationsIn(folder, env),

  detect: (env) =>
    detectProgram(program, env, async () => {
      const { output } = await probe([program.name, "auth", "status"], env);
      return /"loggedIn":\s*false/.test(output) ? "Not signed in. Run: claude auth login" : undefined;
    }),

  async run(job, host) {
    const [{ Session }, { argumentsFor }] = await Promise.all([import("./session.js"), import("./arguments.js")]);
    const started = await launch("Claude Code", [program.name, ...argumentsFor(job)], job, host);
    return new Session(openChannel(started, host), job, host).run();
  },
};

export const claudeCodeDefinition: AgentDefinition = {
  names: [claudeCode.id, "claude"],
  ownPrefixes: ["CLAUDE"],
  vendorPrefixes: ["ANTHROPIC"],
  temporaryPaths: ["CLAUDE_CODE_TMPDIR"],
  settingsFiles: [".claude/settings.json", ".claude/settings.local.json", ".mcp.json"],
  instructionFiles: ["CLAUDE.md"],
  credentialFiles: [".claude/.credentials.json"],
  signatures: ["claude code", "claude", "anthropic"],
  create: () => claudeCode,
  readRules,
};
