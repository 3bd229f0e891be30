import { copyFileSync, existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { parse } from "jsonc-parser";
import { type Agent, type Environment, keyBilling } from "../../core/agent.js";
import { addressOfUrl } from "../../core/hosts.js";
import { statOf } from "../../system/paths.js";
import { acpRunner } from "../acp/agent.js";
import type { AgentDefinition } from "../definition.js";
import { detectProgram, whyNoProgram } from "../program.js";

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

const SERVICE_HOSTS = ["generativelanguage", "cloudcode-pa", "oauth2", "www", "*aiplatform"].map(
  (it) => `${it}.googleapis.com`,
);
const BASE_URLS = ["GOOGLE_GEMINI_BASE_URL", "GOOGLE_VERTEX_BASE_URL", "CODE_ASSIST_ENDPOINT"];
const GCLOUD_CREDENTIALS = "~/.config/gcloud/application_default_credentials.json";

const settingsFolder = (env: Environment): string => join(env.GEMINI_CLI_HOME ?? env.HOME ?? "/", ".gemini");

/** Gemini writes all over its folder, and runs what the settings there say. So a confined one works on a copy. */
function confinedHome(env: Environment, scratch: string, stateFolder: string): string {
  const [real, home] = [settingsFolder(env), join(scratch, "home")];
  const own = join(home, ".gemini");
  mkdirSync(own, { recursive: true });
  // Its conversations are kept there, and must outlast the run.
  symlinkSync(stateFolder, join(own, "tmp"));
  for (const name of existsSync(real) ? readdirSync(real) : []) {
    if (["tmp", "history", "projects.json"].includes(name)) continue;
    if (statOf(join(real, name))?.isFile()) copyFileSync(join(real, name), join(own, name));
    else symlinkSync(join(real, name), join(own, name));
  }
  return home;
}

/** Google serves a Google sign-in only for a Code Assist licence, which comes with a Cloud project. */
function whyNotSignedIn(env: Environment): string | undefined {
  const folder = settingsFolder(env);
  const read = (name: string): string =>
    statOf(join(folder, name))?.isFile() ? readFileSync(join(folder, name), "utf8") : "";
  const isPersonal = parse(read("settings.json").trim())?.security?.auth?.selectedType === "oauth-personal";
  const hasProject =
    env.GOOGLE_CLOUD_PROJECT || env.GOOGLE_CLOUD_PROJECT_ID || read(".env").includes("GOOGLE_CLOUD_PROJECT");
  if (!isPersonal || hasProject) return undefined;
  return "Google no longer serves personal sign-ins here. Run gemini and choose an API key under /auth, or set GOOGLE_CLOUD_PROJECT for a licence.";
}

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
  detect: (env) => detectProgram(program, env, async () => whyNotSignedIn(env)),
  processSandbox: (env) => ({
    hosts: [...SERVICE_HOSTS, ...BASE_URLS.flatMap((name) => addressOfUrl(env[name] ?? "") ?? [])],
    readable: env.GOOGLE_GENAI_USE_VERTEXAI ? [env.GOOGLE_APPLICATION_CREDENTIALS ?? GCLOUD_CREDENTIALS] : [],
    keys: ["GEMINI_API_KEY", "GOOGLE_API_KEY", "GOOGLE_APPLICATION_CREDENTIALS", "GOOGLE_CLOUD_ACCESS_TOKEN"],
  }),
  run: acpRunner({
    name: "Gemini CLI",
    signIn: "gemini",
    takesModel: true,
    start({ scratch, model, workspace, cwd = workspace, env, sandbox }) {
      const policy = join(scratch, "policy.toml");
      writeFileSync(policy, GEMINI_POLICY);
      return {
        env: sandbox && { GEMINI_CLI_HOME: confinedHome(env, scratch, sandbox.stateFolder) },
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
      const cwd = /^\[(?:in|current working directory) (.*?)\]/.exec(place)?.[1];
      return title ? { command: title, cwd } : undefined;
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
