import { relative } from "node:path";
import { hostOf, type Operation, type ToolCall } from "../core/operation.js";
import type { Rule } from "../core/rule.js";
import { commandEffects } from "./commands.js";
import { decide } from "./decide.js";
import { realPath } from "./paths.js";
import type { Effect } from "./shell/effects.js";
import type { Situation } from "./situation.js";

type Draft = Pick<Rule, "kind" | "pattern" | "outside">;

/** Their arguments differ every time, and do not change what they may do. */
const TAKES_ANY_ARGUMENTS =
  /^(git (add|commit)|npm test|cargo (test|build|check)|go (test|build|vet)|pytest|mkdir|touch)( |$)/;

function pathDraft(path: string, { workspace, files }: Situation): Draft {
  return {
    kind: "write",
    pattern: `./${relative(workspace, realPath(path, files)).replace(/[*?[\]{}()!+@]/g, "\\$&")}`,
  };
}

function effectDrafts(effect: Effect, situation: Situation): Draft[] {
  if (effect.type === "ssh") return [{ kind: "ssh", pattern: effect.host }];
  if (effect.type === "write") return [pathDraft(effect.path, situation)];
  if (effect.type !== "run") return [];
  const line = effect.argv.join(" ");
  const stem = TAKES_ANY_ARGUMENTS.exec(line)?.[1];
  // In a rule these would stand for anything.
  if (!stem && /[*…]/.test(line)) return [];
  const pattern = stem ? `${stem} *` : line;
  return [
    { kind: "command", pattern, outside: true },
    { kind: "command", pattern },
  ];
}

function draftsFor(operation: Operation, situation: Situation): Draft[] {
  switch (operation.type) {
    case "command":
      return commandEffects(operation, situation).flatMap((effect) => effectDrafts(effect, situation));
    case "write":
      return [pathDraft(operation.path, situation)];
    case "fetch":
      return [{ kind: "fetch", pattern: hostOf(operation.url) }];
    case "tool":
      return [{ kind: "tool", pattern: operation.name }];
    case "read":
      return [];
  }
}

/** The fewest and narrowest rules under which the call would pass. Undefined if no rule can let it. */
export function rulesAllowing(call: ToolCall, situation: Situation): Rule[] | undefined {
  const passesWith = (rules: Rule[]): boolean =>
    decide(call, { ...situation, rules: [...situation.rules, ...rules] }).decision === "allow";
  const drafts = call.operations
    .flatMap((operation) => draftsFor(operation, situation))
    .map((draft): Rule => ({ ...draft, decision: "allow", source: "saved" }));
  if (!passesWith(drafts)) return undefined;
  return drafts.reduce((kept, draft) => {
    const others = kept.filter((rule) => rule !== draft);
    return passesWith(others) ? others : kept;
  }, drafts);
}
