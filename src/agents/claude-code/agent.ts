import { type Agent, keyBilling } from "../../core/agent.js";
import { UsageError } from "../../core/errors.js";
import { launch, openChannel } from "../channel.js";
import type { AgentDefinition } from "../definition.js";
import { detectProgram, probe, whyNoProgram } from "../probe.js";
import { readRules } from "./permissions.js";

const MODEL_NAMES = /^(default|best|sonnet|opus|opusplan|haiku|fable)(\[\w+\])?$|claude|^arn:/i;
const program = { name: "claude", installAdvice: "Run: npm install -g @anthropic-ai/claude-code" };

const loadAdapter = () => Promise.all([import("./session.js"), import("./arguments.js"), import("./project.js")]);

export const claudeCode: Agent = {
  id: "claude-code",
  displayName: "Claude Code",
  guard: "full",
  can: { resume: true, steer: true, images: true, usage: true, sandbox: true },
  kind: "native",
  tested: "2.1",
  oldest: "2.1.358",
  feed: "https://raw.githubusercontent.com/anthropics/claude-code/main/CHANGELOG.md",
  // A key in the environment silently takes the place of a subscription.
  billing: (env) =>
    env.ANTHROPIC_API_KEY ? keyBilling("ANTHROPIC_API_KEY") : { route: "its own sign-in", account: "claude-code" },
  whyUnavailable: (env) => whyNoProgram(program, env),
  async resolveModel(name, env) {
    // Another service, such as a gateway, has names of its own.
    if (MODEL_NAMES.test(name) || env.ANTHROPIC_BASE_URL) return name.replace(/^claude-(?=[a-z]+$)/, "");
    throw new UsageError(`Claude Code has no model "${name}". Choose sonnet, opus or haiku, or give a full name.`);
  },
  openCommand: (conversation) => [program.name, `--resume=${conversation}`],
  conversationsIn: async (folder, env) => (await import("./conversations.js")).conversationsIn(folder, env),

  detect: (env) =>
    detectProgram(program, env, async () => {
      const { output } = await probe([program.name, "auth", "status"], env);
      return /"loggedIn":\s*false/.test(output) ? "Not signed in. Run: claude auth login" : undefined;
    }),

  preload: loadAdapter,

  async run(job, host) {
    const [{ Session }, { argumentsFor }, { prepareUntrusted }] = await loadAdapter();
    const warn = (text: string): void => host.emit({ type: "notice", text });
    const project = job.projectTrusted ? undefined : prepareUntrusted(job, warn);
    const argv = [program.name, ...argumentsFor(job), ...(project?.arguments ?? [])];
    return new Session(openChannel(await launch("Claude Code", argv, job, host), host), job, host, project).run();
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
  accounts: {
    folderVariable: "CLAUDE_CONFIG_DIR",
    keyVariables: ["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"],
    signInVariables: ["CLAUDE_CODE_OAUTH_TOKEN"],
  },
  create: () => claudeCode,
  readRules,
};
