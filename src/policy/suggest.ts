import { relative } from "node:path";
import { hostOf, type Operation, type ToolCall } from "../core/operation.js";
import type { Rule } from "../core/rule.js";
import { commandEffects } from "./commands.js";
import type { PolicyContext } from "./context.js";
import { decide } from "./decide.js";
import { realPath } from "./paths.js";
import type { Effect } from "./shell/effects.js";

type Draft = Pick<Rule, "kind" | "pattern" | "outside">;

/** Their arguments differ every time, and do not change what they may do. */
const TAKES_ANY_ARGUMENTS =
  /^(git (add|commit)|npm test|cargo (test|build|check)|go (test|build|vet)|pytest|mkdir|touch)( |$)/;

function pathDraft(path: string, { workspace, files }: PolicyContext): Draft {
  const escaped = relative(workspace, realPath(path, files)).replace(/[*?[\]{}()!+@]/g, "\\$&");
  return { kind: "write", pattern: `./${escaped}` };
}

function effectDrafts(effect: Effect, context: PolicyContext): Draft[] {
  if (effect.type === "ssh") return [{ kind: "ssh", pattern: effect.host }];
  if (effect.type === "write") return [pathDraft(effect.path, context)];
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

function draftsFor(operation: Operation, context: PolicyContext): Draft[] {
  switch (operation.type) {
    case "command":
      return commandEffects(operation, context).flatMap((effect) => effectDrafts(effect, context));
    case "write":
      return [pathDraft(operation.path, context)];
    case "fetch":
      return [{ kind: "fetch", pattern: hostOf(operation.url) }];
    case "tool":
      return [{ kind: "tool", pattern: operation.name }];
    case "read":
      return [];
  }
}

const MAX_TRIED_RULES = 20;

/** The fewest and narrowest rules under which the call would pass. Undefined if no rule can let it. */
export function rulesAllowing(call: ToolCall, context: PolicyContext): Rule[] | undefined {
  const passesWith = (rules: Rule[]): boolean =>
    decide(call, { ...context, rules: [...context.rules, ...rules] }).decision === "allow";
  const drafts = call.operations
    .flatMap((operation) => draftsFor(operation, context))
    .concat((decide(call, context).hosts ?? []).map((pattern) => ({ kind: "host", pattern })))
    .map((draft): Rule => ({ ...draft, decision: "allow", source: "saved" }));
  if (!passesWith(drafts)) return undefined;
  return drafts.reduce((kept, draft) => {
    // Each try decides the whole call again. A rule for one path is narrow as it is.
    if (drafts.length > MAX_TRIED_RULES && draft.kind !== "command") return kept;
    const others = kept.filter((rule) => rule !== draft);
    return draft.kind !== "host" && passesWith(others) ? others : kept;
  }, drafts);
}
