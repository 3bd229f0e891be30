import { DEFINITIONS } from "../../agents/registry.js";
import type { Configuration } from "../../config/load.js";
import { UsageError } from "../../core/errors.js";
import { plural } from "../../core/format.js";
import type { Rule } from "../../core/rule.js";
import type { ActionContext } from "../../engine/actions/action.js";
import type { App } from "../../engine/app.js";

const keyOf = ({ kind, pattern, decision }: Rule): string => `${decision} ${kind} ${pattern}`;

/** The rules in the agents' own settings that Baton does not have yet, and those that it can't express. */
export function importableRules({ env }: App, configuration: Configuration): { rules: Rule[]; skipped: string[] } {
  const found = DEFINITIONS.flatMap((definition) => definition.readRules?.(configuration.root, env) ?? []);
  const rules = new Map(found.flatMap((it) => it.rules).map((rule) => [keyOf(rule), rule]));
  for (const rule of configuration.rules) rules.delete(keyOf(rule));
  return { rules: [...rules.values()], skipped: [...new Set(found.flatMap((it) => it.skipped))] };
}

export function offerImport({ app, actor, warn }: ActionContext, configuration: Configuration): void {
  try {
    const { rules } = importableRules(app, configuration);
    if (rules.length > 0 && actor.kind === "local")
      warn(`Claude Code's settings have ${plural(rules.length, "rule")} that Baton lacks. See: baton policy import`);
  } catch (error) {
    // Another program's broken file is reported only to whoever asks for the import.
    if (!(error instanceof UsageError)) throw error;
  }
}
