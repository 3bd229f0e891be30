import { writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import type { Manifest } from "../../config/manifests.js";
import { type Agent, keyBilling } from "../../core/agent.js";
import { commandAgent, fillIn } from "../command/agent.js";
import { detectProgram, lacksProgram, probe } from "../probe.js";
import { kindOfMessage } from "../service-errors.js";
import type { Dialect } from "./dialect.js";

const speaking =
  (dialect: Dialect): Agent["run"] =>
  async (job, host) =>
    (await import("./session.js")).runAcp(dialect, job, host);

/** Left alone, OpenCode writes unasked and loads a project's plugins. Its sub-agents' requests would never arrive. */
const OPENCODE_ASKS = {
  OPENCODE_PERMISSION: JSON.stringify({
    "*": "ask",
    read: "ask",
    edit: "ask",
    bash: "ask",
    todowrite: "allow",
    task: "deny",
  }),
  OPENCODE_DISABLE_PROJECT_CONFIG: "1",
};

export function acpAgent(manifest: Manifest): Agent {
  const { id, displayName: name = id, command, env, permissions, startSeconds } = manifest;
  const isOpenCode = basename(command[0] ?? "") === "opencode";
  return {
    ...commandAgent(manifest),
    kind: "acp",
    guard: "partial",
    can: { resume: true, steer: false, images: true, usage: false, sandbox: false },
    feed: isOpenCode ? "https://api.github.com/repos/anomalyco/opencode/releases" : undefined,
    run: speaking({
      name,
      permissions,
      startSeconds,
      signIn: isOpenCode ? "opencode auth login" : `${command[0]}, to sign in`,
      takesModel: command.some((argument) => argument.includes("{model}")),
      start: (job) => ({ argv: fillIn(command, job), env: { ...(isOpenCode && OPENCODE_ASKS), ...env } }),
    }),
  };
}

/** It runs the commands that it deems harmless, such as cat, whatever a policy says short of "deny". */
const GEMINI_POLICY = `[[rule]]
toolName = "*"
decision = "ask_user"
priority = 998

[[rule]]
toolName = ["invoke_agent", "enter_plan_mode"]
decision = "deny"
priority = 999

[[rule]]
toolName = "run_shell_command"
commandRegex = '.*[ /]\\.(env[ "]|env\\.(local|prod|dev)|ssh|aws|netrc|gnupg)'
decision = "deny"
priority = 999
`;

const geminiProgram = { name: "gemini", installAdvice: "Run: npm install -g @google/gemini-cli" };

export const gemini: Agent = {
  id: "gemini",
  displayName: "Gemini CLI",
  kind: "acp",
  guard: "partial",
  tested: "0.72",
  feed: "https://api.github.com/repos/google-gemini/gemini-cli/releases",
  can: { resume: true, steer: false, images: true, usage: true, sandbox: false },
  billing: (env) =>
    env.GEMINI_API_KEY ? keyBilling("GEMINI_API_KEY") : { route: "its own sign-in", account: "gemini" },
  lacks: (env) => lacksProgram(geminiProgram, env),
  detect: (env) => detectProgram(geminiProgram, env, async () => undefined),
  run: speaking({
    name: "Gemini CLI",
    signIn: "gemini",
    takesModel: true,
    start({ scratch, model, workspace, cwd = workspace }) {
      const policy = join(scratch, "policy.toml");
      writeFileSync(policy, GEMINI_POLICY);
      return {
        argv: [
          "gemini",
          "--acp",
          "--approval-mode=default",
          `--policy=${policy}`,
          // Its tools refuse whatever lies outside the folder that it starts in.
          ...(cwd === workspace ? [] : [`--include-directories=${workspace}`]),
          ...(model ? [`--model=${model}`] : []),
        ],
      };
    },
    readCommand({ title, content }) {
      const [first] = content ?? [];
      const place = first?.type === "content" && first.content.type === "text" ? first.content.text : "";
      return title
        ? { command: title, cwd: /^\[(?:in|current working directory) (.*?)\]/.exec(place)?.[1] }
        : undefined;
    },
  }),
};

const dshProgram = { name: "dsh", installAdvice: "Run, with Node 22.19 or later: npm install -g @deepseek-ai/dsh" };
const headless = commandAgent({
  id: "deepseek-harness",
  displayName: "DeepSeek Harness",
  transport: "command",
  command: ["dsh", "--profile", "headless", "{prompt}"],
});

/** Even over ACP it asks only to leave its own sandbox, so Baton cannot count it as guarded. */
export const deepseekHarness: Agent = {
  ...headless,
  tested: "0.1",
  billing: () => keyBilling("DEEPSEEK_API_KEY"),
  lacks: (env) => lacksProgram(dshProgram, env),
  detect: (env) => detectProgram(dshProgram, env, async () => undefined),
  async run(job, host) {
    if (/\bacp\b/.test((await probe(["dsh", "--help"], job.env)).output)) {
      return speaking({
        name: headless.displayName,
        signIn: "dsh",
        start: () => ({ argv: ["dsh", "--profile", "acp"] }),
      })(job, host);
    }
    const outcome = await headless.run(job, host);
    if (outcome.type !== "failed") return outcome;
    const kind = kindOfMessage(/^dsh: .*/m.exec(outcome.failure.message)?.[0] ?? "");
    return { ...outcome, failure: { ...outcome.failure, kind: kind ?? outcome.failure.kind } };
  },
};
