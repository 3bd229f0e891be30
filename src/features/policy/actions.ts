import { resolve } from "node:path";
import * as z from "zod/mini";
import { Refusal, UsageError } from "../../core/errors.js";
import { escapeInvisible } from "../../core/format.js";
import { MODE_SUMMARIES } from "../../core/mode.js";
import type { Operation } from "../../core/operation.js";
import { DECISIONS, describeRule, RULE_KINDS, type Rule } from "../../core/rule.js";
import { ANYONE, defineAction, LOCAL_ONLY } from "../../engine/actions/action.js";
import { currentConfiguration, listProjectFiles, projectRoot } from "../../engine/actions/current-project.js";
import { choices, flag, mode, optionalText } from "../../engine/actions/fields.js";
import { boolean, rule, string, stringOrNull, strings } from "../../engine/actions/outputs.js";
import { policyContextIn } from "../../engine/gate/policy-context.js";
import { whyNoSandbox } from "../../engine/gate/sandbox.js";
import { changeSavedRules, savedRules } from "../../engine/gate/saved-rules.js";
import { decide } from "../../policy/decide.js";
import { columns, indent, paragraphs, plain } from "../../text/format.js";

const subjects = {
  command: flag("--command <line>", "a command line", optionalText),
  read: flag("--read <path>", "a file to read", optionalText),
  write: flag("--write <path>", "a file to write", optionalText),
  fetch: flag("--fetch <host>", "an address or host on the web", optionalText),
  ssh: flag("--ssh <host>", "read-only commands on a host", optionalText),
  tool: flag("--tool <name>", "a tool", optionalText),
};

const COLOURS = { allow: "green", ask: "yellow", deny: "red" } as const;

function subjectOf(input: Partial<Record<Rule["kind"], string>>): Pick<Rule, "kind" | "pattern"> {
  const [kind, ...others] = RULE_KINDS.filter((it) => input[it] !== undefined);
  if (kind && others.length === 0) return { kind, pattern: input[kind] as string };
  throw new UsageError(`Give exactly one of ${RULE_KINDS.map((it) => `--${it}`).join(", ")}.`);
}

export const showPolicy = defineAction({
  name: "policy",
  summary: "Show the mode, the rules and the sandbox that hold here",
  input: z.object({ mode: choices.mode }),
  output: z.object({
    mode,
    rules: z.array(rule),
    untrustedRules: strings,
    requireSpec: boolean,
    sandbox: z.object({ available: boolean, reason: stringOrNull, allowedHosts: strings }),
  }),
  access: ANYONE,
  command: {
    usage: "policy",
    help: {
      group: "Guard",
      example: 'baton policy check --command "npm test && git push" --mode active',
      summary: "Show the policy; or check an operation, or allow, ask, deny or forget it for this repository",
    },
  },
  readOnly: true,
  async run(input, context) {
    const { settings, rules, untrusted } = await currentConfiguration(context);
    const fault = await whyNoSandbox(settings, context.app.env);
    return {
      mode: input.mode ?? settings.mode ?? "active",
      rules,
      untrustedRules: untrusted
        .filter(({ kind, status }) => kind === "rule" && status === "new")
        .map(({ value }) => value),
      requireSpec: settings.requireSpec,
      sandbox: { available: !fault, reason: fault ?? null, allowedHosts: settings.sandbox.allowedHosts },
    };
  },
  text: ({ mode, rules, untrustedRules, requireSpec, sandbox }, paint) => {
    const rows = rules.map(({ decision, kind, pattern, outside, source }) => [
      paint(COLOURS[decision], decision),
      kind,
      escapeInvisible(pattern),
      paint("dim", `${source}${outside ? ", also outside the sandbox" : ""}`),
    ]);
    const hosts =
      sandbox.allowedHosts.length > 0 ? `reach only ${plain(sandbox.allowedHosts.join(", "))}` : "have no network";
    return paragraphs(
      `${paint("bold", `Mode ${mode}`)}\n${indent(MODE_SUMMARIES[mode])}`,
      `${paint("bold", "Sandbox")}\n${indent(sandbox.available ? `Confined commands write only in the workspace, and ${hosts}.` : `None: ${sandbox.reason}.`)}`,
      `${paint("bold", "Rules")}\n${indent(columns(rows) || "None.")}`,
      untrustedRules.length > 0 &&
        paint("yellow", `Waiting for baton trust:\n${indent(escapeInvisible(untrustedRules.join("\n")))}`),
      requireSpec && "No writing run starts without an approved spec.",
      paint("dim", 'To try a command: baton policy check --command "git push"'),
    );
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
  name: "check-policy",
  summary: "Say what the policy would decide, without running anything",
  input: z.object({
    ...subjects,
    mode: choices.mode,
    confined: flag("--confined", "assume the sandbox", z._default(z.boolean(), false)),
  }),
  output: z.object({
    decision: z.enum(DECISIONS),
    reason: string,
    rule: string,
    mode,
    confined: z.optional(boolean),
    localOnly: z.optional(boolean),
  }),
  access: ANYONE,
  command: { usage: "policy check" },
  readOnly: true,
  async run(input, context) {
    const { app, cwd } = context;
    const [configuration, { secrets }] = await Promise.all([currentConfiguration(context), listProjectFiles(context)]);
    const usual = policyContextIn(app, configuration.root, configuration, { confinable: input.confined, secrets });
    const policyContext = { ...usual, mode: input.mode ?? usual.mode };
    const operation = operationFor(subjectOf(input), cwd, policyContext.home);
    return { ...decide({ tool: operation.type, operations: [operation] }, policyContext), mode: policyContext.mode };
  },
  text: ({ decision, reason }, paint) => `${paint(COLOURS[decision], decision)}: ${plain(reason)}`,
});

export const saveRule = defineAction({
  name: "save-rule",
  summary: "Save a rule for this repository",
  input: z.object({ ...subjects, decision: z.enum(DECISIONS) }),
  output: rule,
  access: LOCAL_ONLY,
  command: {
    usage: ["policy allow", "policy ask", "policy deny"],
    verbs: Object.fromEntries(DECISIONS.map((decision) => [decision, { decision }])),
  },
  needsRepository: true,
  async run(input, context) {
    const rule: Rule = { ...subjectOf(input), decision: input.decision, source: "saved" };
    const repo = await projectRoot(context);
    const replaced = savedRules(context.app, repo).filter((it) => it.kind === rule.kind && it.pattern === rule.pattern);
    changeSavedRules(context, repo, { add: [rule], remove: replaced });
    return rule;
  },
  text: (saved) => `Saved: ${escapeInvisible(describeRule(saved))}`,
});

export const forgetRule = defineAction({
  name: "forget-rule",
  summary: "Forget a rule that was saved for this repository",
  input: z.object(subjects),
  output: z.array(rule),
  access: LOCAL_ONLY,
  command: { usage: "policy forget" },
  async run(input, context) {
    const [{ kind, pattern }, repo] = [subjectOf(input), await projectRoot(context)];
    const remove = savedRules(context.app, repo).filter((it) => it.kind === kind && it.pattern === pattern);
    if (remove.length === 0)
      throw new Refusal(`No saved rule is for the ${kind} "${pattern}". See them with: baton policy`);
    changeSavedRules(context, repo, { remove });
    return remove;
  },
  text: () => "Forgotten.",
});
