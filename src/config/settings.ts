import * as z from "zod/mini";
import { PAYMENTS } from "../core/agent.js";
import { FORGE_TYPES, type ForgeSite } from "../core/forge-site.js";
import { HOOK_EVENTS } from "../core/hook.js";
import { MODES, type Mode } from "../core/mode.js";
import { DECISIONS, RULE_KINDS } from "../core/rule.js";
import { DEFAULT_MAX_PARALLEL } from "./parallel.js";

const text = z.string().check(z.trim(), z.minLength(1, "must not be empty"));
const texts = z.array(text);
/** A timer takes no more than 24 days. */
const seconds = z.number().check(z.positive(), z.maximum(2_000_000));

/** An optional key. The description reaches editors through the JSON Schema, and docs/settings.md through `npm run docs`. */
function key<Schema extends z.ZodMiniType>(schema: Schema, description: string): z.ZodMiniOptional<Schema> {
  const optional = z.optional(schema);
  z.globalRegistry.add(optional, { description });
  return optional;
}

/** The same for a key that must be there. */
function required<Schema extends z.ZodMiniType>(schema: Schema, description: string): Schema {
  const copy = z.clone(schema);
  z.globalRegistry.add(copy, { description });
  return copy;
}

function group<Shape extends z.core.$ZodLooseShape>(shape: Shape) {
  return z.optional(z.strictObject(shape));
}

const decision = z.enum(DECISIONS);

const rule = z
  .strictObject({
    command: key(text, "A command, in which * stands for any text"),
    read: key(text, "A glob of files that are read"),
    write: key(text, "A glob of files that are written"),
    fetch: key(text, "A host on the web"),
    ssh: key(text, "An SSH host. Allowing it lets read-only commands run there"),
    tool: key(text, "A tool's name"),
    host: key(text, "A host, or localhost:PORT, for the sandbox to reach"),
    decision: required(decision, "What happens on a match"),
    outside: key(z.boolean(), "Whether an allowed command may leave the sandbox"),
  })
  .check(
    z.refine(
      (it) => RULE_KINDS.filter((kind) => it[kind]).length === 1,
      `a rule needs exactly one of ${RULE_KINDS.join(", ")}`,
    ),
  );

export const TOOL_TIERS = ["essential", "standard", "full"] as const;

const modelName = text.check(z.regex(/^[\w-]+:./, "must be provider:model, such as anthropic:claude-sonnet"));
const dollars = z.number().check(z.minimum(0));
const address = text.check(z.regex(/^https?:\/\/./, "must start with http:// or https://"));
const fullPath = text.check(z.regex(/^~?\//, "must start with / or ~/"));
const strings = z.record(z.string(), z.string());

const provider = z.strictObject({
  baseUrl: required(address, "The address of its API"),
  apiKeyEnv: key(text.check(z.regex(/_(KEY|TOKEN)$/, "must end in _KEY or _TOKEN")), "The variable that holds its key"),
});

const forge = z.strictObject({
  type: required(z.pipe(text.check(z.toLowerCase()), z.enum(FORGE_TYPES)), `One of ${FORGE_TYPES.join(", ")}`),
  url: required(
    address.check(z.refine((it) => URL.canParse(it) && !new URL(it).username, "must be a plain web address")),
    "Its web address",
  ),
  tokenEnv: key(
    text.check(z.regex(/^\w*(TOKEN|KEY)$/, "must be a variable's name that ends in TOKEN or KEY")),
    "The variable that holds its token",
  ),
});

const WITH_ACCOUNTS = ["claude-code", "claude", "codex"];

const account = z.strictObject({
  agent: key(z.enum(WITH_ACCOUNTS), "The agent that uses the account. Not needed if the account is named after it"),
  configDir: key(fullPath, "The folder of its sign-in and settings"),
  billing: key(z.enum(PAYMENTS), "How its runs must be paid for. By default the agent chooses"),
});

export type Account = z.output<typeof account>;

const modelDetails = z.strictObject({
  contextWindow: key(z.int().check(z.minimum(2048)), "The size of the context window, in tokens"),
  inputPrice: key(dollars, "Dollars per million input tokens"),
  outputPrice: key(dollars, "Dollars per million output tokens"),
});

const mcpFields = {
  type: key(z.string(), "sse, for a server that speaks only the older protocol"),
  command: key(text, "A program that speaks MCP on stdio"),
  args: key(z.array(z.string()), "The program's arguments"),
  env: key(strings, "Variables to add to the program's environment"),
  url: key(
    text.check(z.regex(/^(https?:\/\/.|\$\{)/, "must start with http:// or https://")),
    "A server that speaks MCP over HTTP",
  ),
  headers: key(strings, "Headers to send with each request"),
};
const hasOneTransport = z.refine<{ command?: string; url?: string }>(
  (it) => !it.command !== !it.url,
  "a server needs either command or url",
);
const mcpServer = z.strictObject(mcpFields).check(hasOneTransport);

/** A project's `.mcp.json`, in which other programs keep further keys. */
export const mcpFile = z.object({ mcpServers: z.optional(z.record(z.string(), z.unknown())) });
export const mcpFileEntry = z.object({ ...mcpFields, disabled: z.optional(z.boolean()) }).check(hasOneTransport);

export type McpServer = z.output<typeof mcpServer>;

/** They run code or loosen policy, so a project's take effect only once they are trusted. */
export const NEEDS_TRUST = [
  "checks",
  "setup",
  "dev",
  "mode",
  "sandbox",
  "models",
  "mcpServers",
  "hooks",
  "pullRequests",
] as const;

/** They say where keys and work are sent, so a project cannot set them. */
export const USER_ONLY = [
  "providers",
  "accounts",
  "webSearchUrl",
  "changelogFeeds",
  "remote",
  "relay",
  "telegram",
  "jira",
  "scripts",
  "nodes",
  "forges",
  "shareTokens",
] as const;

/** One settings file. */
export const settingsFile = z.strictObject({
  $schema: z.optional(z.string()),
  checks: key(texts, "Commands that must pass before a change is ready"),
  setup: key(text, "A command that prepares a new worktree, such as npm ci"),
  dev: key(text, "The command that baton preview runs, such as npm run dev"),
  dependencies: group({
    copy: key(z.boolean(), "Whether a worktree gets the ignored dependency and build folders of your checkout"),
    maxMegabytes: key(z.number().check(z.positive()), "The largest such folder that is copied"),
  }),
  repairRounds: key(z.int().check(z.minimum(0)), "How many times failed checks go back to the agent"),
  landRounds: key(
    z.int().check(z.minimum(0)),
    "How many times a --land task goes back to its agent after a conflict or failed check in the landing queue",
  ),
  maxParallel: key(
    z.int().check(z.minimum(1)),
    "How many tasks may work at once. Yours limits all repositories together, and a project's limits that project",
  ),
  mode: key(z.enum(MODES), "The mode of new tasks. By default active in a worktree, and ask in place"),
  rules: key(z.array(rule), "What to allow, ask about or deny. The strictest match wins"),
  permissions: key(z.record(text, decision), "What to allow, ask about or deny, by tool name"),
  requireSpec: key(z.boolean(), "Whether a task needs an approved spec before it may change files"),
  sandbox: group({
    enabled: key(z.boolean(), "Whether an agent's commands run in the sandbox, where one is available"),
    checks: key(z.boolean(), "Whether checks run in the sandbox"),
    setup: key(z.boolean(), "Whether the setup command runs in the sandbox"),
    share: key(texts, "Credential files that sandboxed commands may read, such as .env or ~/.npmrc"),
    showCheckout: key(z.boolean(), "Whether sandboxed commands and checks can read your main checkout"),
    allowedHosts: key(texts, "The hosts that a sandboxed command may reach. localhost:PORT works for any TCP client"),
    writable: key(z.array(fullPath), "More folders that a sandboxed command may write to"),
  }),
  notifications: key(z.boolean(), "Whether to show a desktop notification when a task needs you, fails or is ready"),
  routing: group({
    default: key(text, "The agent of new tasks"),
    prefer: key(texts, "The agents that auto tries first"),
    failover: key(texts, "The agents that take over, in order, when one cannot go on"),
    waitForReset: key(z.boolean(), "Whether a task with no agent left waits for a limit to lift"),
  }),
  accounts: key(
    z.record(text.check(z.regex(/^[a-z0-9][\w.-]*$/i)), account).check(
      z.refine(
        (all) =>
          Object.entries(all).every(([id, { agent }]) => WITH_ACCOUNTS.includes(id) !== Boolean(agent) || id === agent),
        'an account is named claude-code or codex, or has a name of its own and an "agent"',
      ),
      z.refine((all) => !("auto" in all), "auto cannot name an account"),
    ),
    "Accounts of Claude Code and Codex. Each name can be given to --agent",
  ),
  models: group({
    default: key(
      modelName,
      "The built-in agent's model, as provider:model. By default that of the first provider with a key",
    ),
    fallback: key(z.array(modelName), "The models to try next, in order"),
    reading: key(modelName, "The model for sub-agents that only read"),
    editing: key(modelName, "The model for sub-agents that edit"),
    building: key(modelName, "The model for sub-agents that build something larger"),
    details: key(
      z.record(modelName, modelDetails),
      "Additions and corrections to Baton's table of models, by provider:model",
    ),
    retrySeconds: key(seconds, "The longest wait for a provider that says when to retry"),
  }),
  providers: key(z.record(text.check(z.regex(/^[\w-]+$/)), provider), "OpenAI-compatible services, by name"),
  costLimits: key(
    z.record(text, dollars),
    "Dollars per calendar month, by provider. A project can lower your limit but not raise it",
  ),
  toolTiers: key(
    z.record(text, z.enum(TOOL_TIERS)),
    "The set of tools that a model gets, by model name, in which * stands for any text. By default it depends on the model's size",
  ),
  maxSteps: key(z.int().check(z.minimum(1)), "The most rounds of tool calls that the built-in agent makes in one run"),
  changelogFeeds: key(z.record(text, address), "The address of each agent's release notes, in place of the usual one"),
  webSearchUrl: key(address, "The built-in agent's search page. The query is added as q"),
  mcpServers: key(z.record(text, mcpServer), "MCP servers for the built-in agent"),
  hooks: key(z.partialRecord(z.enum(HOOK_EVENTS), z.union([text, texts])), "Commands to run, by event"),
  remote: group({ allowFullAccess: key(z.boolean(), "Whether a phone or Telegram may choose full-access") }),
  relay: group({
    url: key(address, "The address of your relay"),
    client: key(address, "Where you host the phone app"),
  }),
  telegram: group({
    allowedUserIds: key(
      z.array(z.int()),
      "The only people whom the bot answers. The hub reads the telegram settings when it starts",
    ),
    allowedChatIds: key(z.array(z.int()), "If set, the only chats in which the bot answers"),
    apiRoot: key(address, "The Bot API's address"),
  }),
  jira: group({
    url: key(address, "Your Jira site"),
    email: key(text, "Your account, for Jira Cloud. Without it, Baton speaks to Data Center"),
  }),
  forges: key(z.array(forge), "Your code hosts, other than github.com and gitlab.com"),
  shareTokens: key(texts, "The variables with a forge's token that agents and checks may have"),
  pullRequests: group({
    fixRounds: key(
      z.int().check(z.minimum(0)),
      "How many times failed CI, comments and conflicts go to the agent before the task needs you",
    ),
    pollSeconds: key(
      z.number().check(z.minimum(0), z.maximum(86_400)),
      "The time between the hub's reads of a pull request. With 0, only baton pr ID sync does",
    ),
    trustedBots: key(texts, "The accounts without write access whose comments go to the agent"),
  }),
  scripts: key(z.record(text, text), "The commands that ops.run-script may run, by name"),
  nodes: group({
    url: key(
      text.check(z.regex(/^(nats|tls):\/\/./, "must start with nats:// or tls://")),
      "The NATS server. Several are separated by commas",
    ),
    credentials: key(text, "A .creds file, if the address holds no user and password"),
    ca: key(text, "The certificate of the authority that signed the server's"),
    graceSeconds: key(seconds, "How long a node may be silent before its runs count as interrupted"),
  }),
  skills: group({ disabled: key(texts, "The skills to leave out") }),
  timeouts: group({
    runSeconds: key(seconds, "The longest that an agent may work in one run, not counting time spent waiting for you"),
    idleSeconds: key(seconds, "The longest that an agent may be silent"),
    outageSeconds: key(seconds, "How long a run waits for its model service to come back"),
    checkSeconds: key(seconds, "The longest that a check or the setup may take"),
    extensionSeconds: key(seconds, "The longest that a hook, a skill or an MCP call may take"),
    releaseSeconds: key(seconds, "How long an agent's process is kept while it waits for you"),
  }),
});

export type SettingsFile = z.output<typeof settingsFile>;

const DEFAULTS = {
  checks: [] as string[],
  setup: undefined as string | undefined,
  dev: undefined as string | undefined,
  dependencies: { copy: true, maxMegabytes: 5000 },
  repairRounds: 2,
  landRounds: 2,
  maxParallel: DEFAULT_MAX_PARALLEL,
  mode: undefined as Mode | undefined,
  requireSpec: false,
  sandbox: {
    enabled: true,
    checks: true,
    setup: false,
    share: [] as string[],
    showCheckout: false,
    allowedHosts: [] as string[],
    writable: [] as string[],
  },
  notifications: true,
  routing: { default: "auto", prefer: [] as string[], failover: [] as string[], waitForReset: false },
  models: { retrySeconds: 120 } as NonNullable<SettingsFile["models"]> & { retrySeconds: number },
  accounts: {} as Record<string, Account>,
  providers: {} as NonNullable<SettingsFile["providers"]>,
  costLimits: {} as Record<string, number>,
  toolTiers: {} as NonNullable<SettingsFile["toolTiers"]>,
  maxSteps: 50,
  changelogFeeds: {} as Record<string, string>,
  webSearchUrl: "https://html.duckduckgo.com/html/",
  mcpServers: {} as Record<string, McpServer>,
  remote: { allowFullAccess: false },
  relay: {} as NonNullable<SettingsFile["relay"]>,
  telegram: { allowedUserIds: [] as number[], allowedChatIds: [] as number[], apiRoot: "https://api.telegram.org" },
  jira: {} as NonNullable<SettingsFile["jira"]>,
  forges: [] as ForgeSite[],
  shareTokens: [] as string[],
  pullRequests: { fixRounds: 3, pollSeconds: 60, trustedBots: [] as string[] },
  scripts: {} as Record<string, string>,
  nodes: { graceSeconds: 60 } as NonNullable<SettingsFile["nodes"]> & { graceSeconds: number },
  skills: { disabled: [] as string[] },
  timeouts: {
    extensionSeconds: 120,
    runSeconds: 7200,
    idleSeconds: 900,
    outageSeconds: 600,
    checkSeconds: 1800,
    releaseSeconds: 900,
  },
};

export type Settings = typeof DEFAULTS;

function isGroup(value: unknown): value is object {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** Lays each file over the one before. Groups such as `timeouts` merge key by key; lists are replaced. */
export function layerSettings(...files: SettingsFile[]): Settings {
  const settings: Record<string, unknown> = { ...DEFAULTS };
  for (const [key, value] of files.flatMap((file) => Object.entries(file))) {
    const below = settings[key];
    if (value !== undefined) settings[key] = isGroup(below) && isGroup(value) ? { ...below, ...value } : value;
  }
  return settings as Settings;
}
