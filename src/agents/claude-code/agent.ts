import { join } from "node:path";
import * as z from "zod/mini";
import { readJsonFile } from "../../config/json-file.js";
import { type Agent, type Environment, keyBilling } from "../../core/agent.js";
import { UsageError } from "../../core/errors.js";
import { DECISIONS, type Rule } from "../../core/rule.js";
import type { AgentDefinition } from "../definition.js";
import { detectProgram, probe, whyNoProgram } from "../program.js";

const MODEL_NAMES = /^(default|best|sonnet|opus|opusplan|haiku|fable)(\[\w+\])?$|claude|^arn:/i;
const program = { name: "claude", installAdvice: "Run: npm install -g @anthropic-ai/claude-code" };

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

  preload: () => import("./session.js"),
  run: async (job, host) => (await import("./session.js")).runSession(program.name, job, host),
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

// Its own permission rules, read as Baton's.

const entries = z.optional(z.array(z.string()));
const settingsFile = z.object({ permissions: z.optional(z.object({ allow: entries, ask: entries, deny: entries })) });

const WHOLE_TOOLS: Record<string, string> = {
  Bash: "bash",
  Read: "read_file",
  Edit: "edit_file",
  Write: "write_file",
  WebFetch: "web_fetch",
  WebSearch: "web_search",
};

/** In Claude Code `//` starts at the root, and `/` at the project, or for the user's own file at its folder. */
function pathPattern(pattern: string, anchor: string): string {
  if (pattern.startsWith("//")) return pattern.slice(1);
  return pattern.startsWith("/") ? anchor + pattern : pattern;
}

function subjectOf(entry: string, anchor: string): Pick<Rule, "kind" | "pattern"> | undefined {
  const [, tool = "", detail] = /^([\w*-]+)(?:\((.+)\))?$/s.exec(entry.trim()) ?? [];
  if (detail === undefined || detail === "*") {
    // A server's name alone stands for all its tools.
    if (tool.startsWith("mcp__")) return { kind: "tool", pattern: tool.split("__").length > 2 ? tool : `${tool}__*` };
    return Object.hasOwn(WHOLE_TOOLS, tool) ? { kind: "tool", pattern: WHOLE_TOOLS[tool] as string } : undefined;
  }
  if (tool === "Bash") return { kind: "command", pattern: detail.replace(/:\*$/, " *") };
  if (tool === "Read") return { kind: "read", pattern: pathPattern(detail, anchor) };
  if (tool === "Edit" || tool === "Write") return { kind: "write", pattern: pathPattern(detail, anchor) };
  return tool === "WebFetch" && detail.startsWith("domain:") ? { kind: "fetch", pattern: detail.slice(7) } : undefined;
}

/** Those that ask and deny come too, since they are the exceptions to those that allow. */
function readRules(root: string, env: Environment): { rules: Rule[]; skipped: string[] } {
  const own = env.CLAUDE_CONFIG_DIR ?? join(env.HOME ?? "/", ".claude");
  const files = [
    [join(own, "settings.json"), own],
    [join(root, ".claude/settings.json"), "."],
    [join(root, ".claude/settings.local.json"), "."],
  ] as const;
  const [rules, skipped]: [Rule[], string[]] = [[], []];
  for (const [file, anchor] of files) {
    const permissions = readJsonFile(file, settingsFile)?.permissions;
    for (const decision of DECISIONS) {
      for (const entry of permissions?.[decision] ?? []) {
        const subject = subjectOf(entry, anchor);
        if (subject) rules.push({ ...subject, decision, source: "saved" });
        else skipped.push(`${decision} ${entry}`);
      }
    }
  }
  return { rules, skipped };
}
