import { join } from "node:path";
import * as z from "zod/mini";
import { readJsonFile } from "../../config/json-file.js";
import type { Environment } from "../../core/agent.js";
import { DECISIONS, type Rule } from "../../core/rule.js";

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
export function readRules(root: string, env: Environment): { rules: Rule[]; skipped: string[] } {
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
