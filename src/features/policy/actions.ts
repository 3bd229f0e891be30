import * as z from "zod/mini";
import { Refusal, UsageError } from "../../core/errors.js";
import { escapeInvisible } from "../../core/format.js";
import { isAddress } from "../../core/hosts.js";
import { MODE_SUMMARIES } from "../../core/mode.js";
import { DECISIONS, describeRule, RULE_KINDS, type Rule } from "../../core/rule.js";
import { ANYONE, defineAction, LOCAL_ONLY } from "../../engine/actions/action.js";
import { currentConfiguration, projectRoot } from "../../engine/actions/current-project.js";
import { choices, flag, mode, optionalText, toggle } from "../../engine/actions/fields.js";
import { boolean, rule, string, stringOrNull, strings } from "../../engine/actions/outputs.js";
import { changeSavedRules, savedRules } from "../../engine/gate/saved-rules.js";
import { whyNoSandbox } from "../../engine/sandbox/sandbox.js";
import { allowedPatterns } from "../../policy/hosts.js";
import { columns, indent, type Paint, paragraphs, plain } from "../../text/format.js";
import { importableRules, offerImport } from "./importable.js";
import { policyContextHere, policyContextOfNewTask, rulingOn, type Subject, whyOverridden } from "./rulings.js";

const subjects = {
  command: flag("--command <line>", "a command line", optionalText),
  read: flag("--read <path>", "a file to read", optionalText),
  write: flag("--write <path>", "a file to write", optionalText),
  fetch: flag("--fetch <host>", "an address or host on the web", optionalText),
  ssh: flag("--ssh <host>", "read-only commands on a host", optionalText),
  tool: flag("--tool <name>", "a tool", optionalText),
  host: flag("--host <host>", "a host, or localhost:PORT, for the sandbox to reach", optionalText),
};

const COLOURS = { allow: "green", ask: "yellow", deny: "red" } as const;

function ruleCells({ decision, kind, pattern }: Rule, paint: Paint): string[] {
  return [paint(COLOURS[decision], decision), kind, escapeInvisible(pattern)];
}

function subjectOf(input: Partial<Record<Rule["kind"], string>>): Subject {
  const [kind, ...others] = RULE_KINDS.filter((it) => input[it] !== undefined);
  if (input.host !== undefined && !isAddress(input.host))
    throw new UsageError(`--host takes a name such as example.com or localhost:5432, which "${input.host}" is not.`);
  if (kind && others.length === 0) return { kind, pattern: input[kind] as string };
  throw new UsageError(`Give exactly one of ${RULE_KINDS.map((it) => `--${it}`).join(", ")}.`);
}

export const showPolicy = defineAction({
  name: "policy",
  summary: "Show the mode, rules and sandbox that apply here",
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
      summary:
        "Show the policy; or check an operation, or allow, ask, deny or forget it for this repository; or import rules",
    },
  },
  readOnly: true,
  async run(input, context) {
    const configuration = await currentConfiguration(context);
    const { settings, rules, untrusted } = configuration;
    offerImport(context, configuration);
    const fault = await whyNoSandbox(settings, context.app.env);
    const allowedHosts = allowedPatterns({ allowedHosts: settings.sandbox.allowedHosts, rules, approved: [] });
    return {
      mode: input.mode ?? settings.mode ?? "active",
      rules,
      untrustedRules: untrusted
        .filter(({ kind, status }) => kind === "rule" && status === "new")
        .map(({ value }) => value),
      requireSpec: settings.requireSpec,
      sandbox: { available: !fault, reason: fault ?? null, allowedHosts },
    };
  },
  text: ({ mode, rules, untrustedRules, requireSpec, sandbox }, paint) => {
    const rows = rules.map((rule) => [
      ...ruleCells(rule, paint),
      paint("dim", `${rule.source}${rule.outside ? ", also outside the sandbox" : ""}`),
    ]);
    const hosts =
      sandbox.allowedHosts.length > 0 ? `reach only ${plain(sandbox.allowedHosts.join(", "))}` : "reach no host";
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

export const checkPolicy = defineAction({
  name: "check-policy",
  summary: "Say what the policy would decide, without running anything",
  input: z.object({
    ...subjects,
    mode: choices.mode,
    confined: flag("--confined", "assume the sandbox of a task with a worktree", z._default(z.boolean(), false)),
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
    const usual = await policyContextHere(context, input.confined || input.host !== undefined);
    const mode = input.mode ?? usual.mode;
    const { decision, reason, rule, confined, localOnly } = rulingOn(subjectOf(input), context.cwd, { ...usual, mode });
    return { decision, reason, rule, confined, localOnly, mode };
  },
  text: ({ decision, reason }, paint) => `${paint(COLOURS[decision], decision)}: ${plain(reason)}`,
});

export const saveRule = defineAction({
  name: "save-rule",
  summary: "Save a rule for this repository",
  input: z.object({ ...subjects, decision: z.enum(DECISIONS) }),
  output: z.extend(rule, { overridden: z.optional(string) }),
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
    return { ...rule, overridden: whyOverridden(rule, await policyContextOfNewTask(context)) };
  },
  text: (saved, paint) =>
    [`Saved: ${escapeInvisible(describeRule(saved))}`, saved.overridden && paint("yellow", plain(saved.overridden))]
      .filter(Boolean)
      .join("\n"),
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

export const importRules = defineAction({
  name: "import-rules",
  summary: "Show the permission rules in Claude Code's settings, or save them for this repository",
  input: z.object({ yes: flag("-y, --yes", "save the rules that an import would add", toggle) }),
  output: z.object({ rules: z.array(rule), skipped: strings, saved: boolean }),
  access: LOCAL_ONLY,
  command: { usage: "policy import" },
  needsRepository: true,
  async run({ yes = false }, context) {
    const configuration = await currentConfiguration(context);
    const { rules, skipped } = importableRules(context.app, configuration);
    if (!yes) return { rules, skipped, saved: false };
    changeSavedRules(context, configuration.root, { add: rules });
    const policyContext = await policyContextOfNewTask(context);
    for (const rule of rules.filter(({ decision }) => decision === "allow")) {
      const overridden = whyOverridden(rule, policyContext);
      if (overridden) context.warn(`${describeRule(rule)}: ${overridden}`);
    }
    return { rules, skipped, saved: true };
  },
  text({ rules, skipped, saved }, paint) {
    const rows = rules.map((rule) => ruleCells(rule, paint));
    const outcome = saved
      ? "Saved for this repository."
      : "To save them for this repository: baton policy import --yes";
    return paragraphs(
      rules.length > 0 ? columns(rows) : "Claude Code's settings have no rule that Baton lacks.",
      skipped.length > 0 &&
        paint("yellow", `Baton has no rule like these:\n${indent(escapeInvisible(skipped.join("\n")))}`),
      rules.length > 0 && outcome,
    );
  },
});
