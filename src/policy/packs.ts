import type { Operation } from "../core/operation.js";
import type { Capability } from "../core/pack.js";
import type { PolicyDecision, Rule } from "../core/rule.js";
import { commandEffects } from "./commands.js";
import type { PolicyContext } from "./context.js";
import { resolvePaths } from "./paths.js";
import { matchesCommand, matchesTool, pathMatcher } from "./rules.js";

export function isBackendOf({ backend }: Capability, tool: string): boolean {
  return backend !== undefined && "server" in backend && matchesTool(`mcp_${backend.server}_${backend.tool}`, tool);
}

/** The capabilities whose contract the operation falls under. */
export function covering(operation: Operation, context: PolicyContext): Capability[] {
  const { capabilities = [], acting, mode, files } = context;
  if (acting) return capabilities.filter(({ name }) => name === acting);
  if (operation.type === "tool") {
    const { name } = operation;
    return capabilities.filter(
      (it) => isBackendOf(it, name) || it.covers.tool?.some((tool) => matchesTool(tool, name)),
    );
  }
  if (operation.type !== "command" && operation.type !== "write") return [];
  const effects = operation.type === "command" ? commandEffects(operation, context) : [operation];
  const rule = (pattern: string): Rule => ({ kind: "command", pattern, decision: "ask", source: "user" });
  const isCovered = ({ command = [], write = [] }: Capability["covers"]): boolean =>
    effects.some((effect) =>
      effect.type === "run"
        ? command.some((it) => matchesCommand(rule(it), effect))
        : (effect.type === "write" || effect.type === "wipe") &&
          write.some((it) => resolvePaths(effect.path, files).some(({ path }) => pathMatcher(rule(it), context)(path))),
    );
  // Only a pack that the person chose holds back commands and edits in full-access.
  return capabilities.filter(({ covers, shipped }) => !(shipped && mode === "full-access") && isCovered(covers));
}

export const needsPresence = ({ approval }: Capability): boolean =>
  approval === "local-presence-required" || approval === "prohibited-remotely";

export function rulingOf(capability: Capability, { mode, approved, isRemote }: PolicyContext): PolicyDecision {
  const { name, approval, mutates, risk, rollback } = capability;
  const rule = `pack:${name}`;
  if (mutates && mode === "observe")
    return { decision: "deny", reason: `${name} changes things, and the mode is observe.`, rule };
  if (approval === "prohibited-remotely" && isRemote)
    return {
      decision: "deny",
      reason: `${name} is prohibited-remotely, and this was not set going at this computer.`,
      rule,
    };
  const passes =
    approval === "auto-allowed" ||
    (approval === "approve-once" && approved.includes(rule)) ||
    (approval === "approve-each-write" && !mutates);
  const reason = `${name} is ${approval} (${risk} risk).${mutates ? ` To take it back: ${rollback}` : ""}`;
  return { decision: passes ? "allow" : "ask", reason, rule };
}
