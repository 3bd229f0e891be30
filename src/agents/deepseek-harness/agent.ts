import { type Agent, keyBilling } from "../../core/agent.js";
import { acpRunner } from "../acp/agent.js";
import { commandAgent } from "../command/agent.js";
import type { AgentDefinition } from "../definition.js";
import { detectProgram, probe, whyNoProgram } from "../program.js";
import { kindOfMessage } from "../service-errors.js";

const program = { name: "dsh", installAdvice: "Run, with Node 22.19 or later: npm install -g @deepseek-ai/dsh" };
const headless = commandAgent({
  id: "deepseek-harness",
  displayName: "DeepSeek Harness",
  transport: "command",
  command: ["dsh", "--profile", "headless", "{prompt}"],
});
const ACP_COMMAND = ["dsh", "--profile", "acp"];
const runOverAcp = acpRunner({ name: headless.displayName, signIn: "dsh", start: () => ({ argv: ACP_COMMAND }) });

/** Even over ACP it asks only to leave its own sandbox, so Baton cannot count it as guarded. */
const deepseekHarness: Agent = {
  ...headless,
  tested: "0.1",
  billing: () => keyBilling("DEEPSEEK_API_KEY"),
  whyUnavailable: (env) => whyNoProgram(program, env),
  detect: (env) => detectProgram(program, env, async () => undefined),
  async run(job, host) {
    const help = await probe(["dsh", "--help"], job.env);
    if (/\bacp\b/.test(help.output)) return runOverAcp(job, host);
    const outcome = await headless.run(job, host);
    if (outcome.type !== "failed") return outcome;
    const kind = kindOfMessage(/^dsh: .*/m.exec(outcome.failure.message)?.[0] ?? "");
    return { ...outcome, failure: { ...outcome.failure, kind: kind ?? outcome.failure.kind } };
  },
};

export const deepseekHarnessDefinition: AgentDefinition = {
  names: [deepseekHarness.id],
  vendorPrefixes: ["DEEPSEEK"],
  create: () => deepseekHarness,
};
