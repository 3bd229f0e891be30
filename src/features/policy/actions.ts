import { resolve } from "node:path";
import * as z from "zod/mini";
import { Refusal, UsageError } from "../../core/errors.js";
import type { Operation } from "../../core/operation.js";
import { DECISIONS, RULE_KINDS, type Rule } from "../../core/rule.js";
import { ANYONE, defineAction, LOCAL_ONLY } from "../../engine/actions/action.js";
import { currentConfiguration, listProjectFiles, projectRoot } from "../../engine/actions/current-project.js";
import { mode, text } from "../../engine/actions/fields.js";
import { policyContextIn } from "../../engine/gate/policy-context.js";
import { whyNoSandbox } from "../../engine/gate/sandbox.js";
import { changeSavedRules, savedRules } from "../../engine/gate/saved-rules.js";
import { decide } from "../../policy/decide.js";

const subjects = {
  command: z.optional(text),
  read: z.optional(text),
  write: z.optional(text),
  fetch: z.optional(text),
  ssh: z.optional(text),
  tool: z.optional(text),
};

function subjectOf(input: Partial<Record<Rule["kind"], string>>): Pick<Rule, "kind" | "pattern"> {
  const [kind, ...others] = RULE_KINDS.filter((it) => input[it] !== undefined);
  if (kind && others.length === 0) return { kind, pattern: input[kind] as string };
  throw new UsageError(`Give exactly one of ${RULE_KINDS.map((it) => `--${it}`).join(", ")}.`);
}

export const showPolicy = defineAction({
  summary: "Show the mode, the rules and the sandbox that hold here",
  input: z.object({ mode: z.optional(mode) }),
  callers: ANYONE,
  async run(input, context) {
    const { settings, rules, untrusted } = await currentConfiguration(context);
    const fault = await whyNoSandbox(settings, context.app.env);
    return {
      mode: input.mode ?? settings.mode ?? "active",
      rules,
      untrustedRules: untrusted
        .filter(({ label, status }) => label === "rule" && status === "new")
        .map(({ value }) => value),
      requireSpec: settings.requireSpec,
      sandbox: { available: !fault, reason: fault ?? null, allowedHosts: settings.sandbox.allowedHosts },
    };
  },
});

function operationFor({ kind, pattern }: Pick<Rule, "kind" | "pattern">, cwd: string, home: string): Operation {
  switch (kind) {
    case "command":
      return { type: "command", command: pattern, cwd };
    case "ssh":
      return { type: "command", command: `ssh ${pattern} uptime`, cwd };
    case "read":
    case "write":
      return {
        type: kind,
        path: resolve(
          cwd,
          pattern.replace(/^~(?=\/|$)/, () => home),
        ),
      };
    case "fetch":
      return { type: "fetch", url: pattern };
    case "tool":
      return { type: "tool", name: pattern, input: {} };
  }
}

export const checkPolicy = defineAction({
  summary: "Say what the policy would decide, without running anything",
  input: z.object({ ...subjects, mode: z.optional(mode), confined: z._default(z.boolean(), false) }),
  callers: ANYONE,
  async run(input, context) {
    const { app, cwd } = context;
    const [configuration, { secrets }] = await Promise.all([currentConfiguration(context), listProjectFiles(context)]);
    const usual = policyContextIn(app, configuration.root, configuration, { confinable: input.confined, secrets });
    const situation = { ...usual, mode: input.mode ?? usual.mode };
    const operation = operationFor(subjectOf(input), cwd, situation.home);
    return { ...decide({ tool: operation.type, operations: [operation] }, situation), mode: situation.mode };
  },
});

export const saveRule = defineAction({
  summary: "Save a rule for this repository",
  input: z.object({ ...subjects, decision: z.enum(DECISIONS) }),
  callers: LOCAL_ONLY,
  async run(input, context) {
    const rule: Rule = { ...subjectOf(input), decision: input.decision, source: "saved" };
    const repo = await projectRoot(context);
    const replaced = savedRules(context.app, repo).filter((it) => it.kind === rule.kind && it.pattern === rule.pattern);
    changeSavedRules(context, repo, { add: [rule], remove: replaced });
    return rule;
  },
});

export const forgetRule = defineAction({
  summary: "Forget a rule that was saved for this repository",
  input: z.object(subjects),
  callers: LOCAL_ONLY,
  async run(input, context) {
    const [{ kind, pattern }, repo] = [subjectOf(input), await projectRoot(context)];
    const remove = savedRules(context.app, repo).filter((it) => it.kind === kind && it.pattern === pattern);
    if (remove.length === 0)
      throw new Refusal(`No saved rule is for the ${kind} "${pattern}". See them with: baton policy`);
    changeSavedRules(context, repo, { remove });
    return remove;
  },
});
