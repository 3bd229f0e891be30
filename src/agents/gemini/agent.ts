import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { type Agent, keyBilling } from "../../core/agent.js";
import { acpRunner } from "../acp/agent.js";
import type { AgentDefinition } from "../definition.js";
import { detectProgram, whyNoProgram } from "../probe.js";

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

const program = { name: "gemini", installAdvice: "Run: npm install -g @google/gemini-cli" };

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
  whyUnavailable: (env) => whyNoProgram(program, env),
  detect: (env) => detectProgram(program, env, async () => undefined),
  run: acpRunner({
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

export const geminiDefinition: AgentDefinition = {
  names: [gemini.id],
  ownPrefixes: ["GEMINI"],
  servicePrefixes: ["GOOGLE_GEMINI"],
  settingsFiles: [".gemini/settings.json"],
  credentialFiles: [".gemini/oauth_creds.json"],
  signatures: ["gemini"],
  create: () => gemini,
};
