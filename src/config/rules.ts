import { RULE_KINDS, type Rule } from "../core/rule.js";
import type { SettingsFile } from "./settings.js";

/** A file's `rules` and `permissions` in the one form that the policy takes. */
export function rulesOf({ rules = [], permissions = {} }: SettingsFile, source: Rule["source"]): Rule[] {
  return [
    ...rules.flatMap(({ decision, outside, ...patterns }) =>
      RULE_KINDS.flatMap((kind) =>
        patterns[kind] ? { kind, pattern: patterns[kind], decision, outside, source } : [],
      ),
    ),
    ...Object.entries(permissions).map(([pattern, decision]): Rule => ({ kind: "tool", pattern, decision, source })),
  ];
}
