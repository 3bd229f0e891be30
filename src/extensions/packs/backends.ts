import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { createPatch } from "diff";
import which from "which";
import type { Configuration } from "../../config/load.js";
import { Refusal, UsageError } from "../../core/errors.js";
import type { Operation } from "../../core/operation.js";
import type { Capability } from "../../core/pack.js";
import { isInside } from "../../system/paths.js";
import { describeExit } from "../../system/program.js";
import { runShell, shellLine } from "../../system/shell.js";
import { type ExtensionRuntime, toolName } from "../extension.js";
import { Jira, lacksJira } from "../trackers/jira.js";

const OUTPUT_CHARS = 200_000;
const LOG_LINES = 200;

/** One use of a capability: what the gate is to judge besides the action itself, and then the doing. */
export interface Plan {
  operations: Operation[];
  perform(): Promise<string>;
}

export interface BackendContext {
  configuration: Configuration;
  runtime: ExtensionRuntime;
}

/** It has been checked against the capability's schema. */
type Input = Record<string, string>;

interface Backend {
  /** What must be set up first, if anything. */
  whyUnavailable?(context: BackendContext): string | undefined | Promise<string | undefined>;
  plan(input: Input, context: BackendContext): Plan;
}

async function execute(command: string, runtime: ExtensionRuntime): Promise<string> {
  const { output, exit } = await runShell(command, { ...runtime, outputChars: OUTPUT_CHARS });
  if (exit !== "timeout" && exit.code === 0) return output;
  throw new Refusal(`${command} ${exit === "timeout" ? "took too long" : describeExit(exit)}:\n${output}`);
}

function commands(lines: string[], runtime: ExtensionRuntime): Plan {
  return {
    operations: lines.map((command) => ({ type: "command", command, cwd: runtime.cwd })),
    async perform() {
      let output = "";
      for (const line of lines) output += (await execute(line, runtime)) || `Done: ${line}\n`;
      return output;
    },
  };
}

function documentAt({ path = "", content = "" }: Input, { runtime }: BackendContext): { path: string; diff(): string } {
  const whole = resolve(runtime.cwd, path);
  if (!isInside(whole, runtime.cwd)) throw new UsageError(`${path} is outside this repository.`);
  return { path: whole, diff: () => createPatch(path, existsSync(whole) ? readFileSync(whole, "utf8") : "", content) };
}

function reading(path: string, read: () => string | Promise<string>): Plan {
  return { operations: [{ type: "read", path }], perform: async () => read() };
}

function existing(path: string): string {
  if (existsSync(path)) return path;
  throw new UsageError(`There is no file ${path}.`);
}

const jira = (use: (client: Jira, input: Input) => Promise<string>): Backend => ({
  whyUnavailable: ({ configuration, runtime }) => lacksJira(configuration.settings.jira, runtime.env),
  plan: (input, { configuration, runtime }) => ({
    operations: [],
    perform: () => use(new Jira(configuration.settings.jira, runtime.env, runtime.signal), input),
  }),
});

const BUILTIN: Record<string, Backend> = {
  "repo.run-checks": {
    whyUnavailable: ({ configuration }) =>
      configuration.settings.checks.length > 0 ? undefined : "No trusted checks are set.",
    plan: (_input, { configuration: { settings }, runtime }) =>
      commands(settings.checks, { ...runtime, timeoutMs: settings.timeouts.checkSeconds * 1000 }),
  },
  "docs.read": {
    plan(input, context) {
      const path = existing(documentAt(input, context).path);
      return reading(path, () => readFileSync(path, "utf8"));
    },
  },
  "docs.draft": { plan: (input, context) => reading(documentAt(input, context).path, documentAt(input, context).diff) },
  "docs.apply": {
    plan(input, context) {
      const { path, diff } = documentAt(input, context);
      async function perform(): Promise<string> {
        mkdirSync(dirname(path), { recursive: true });
        writeFileSync(path, input.content ?? "");
        return `Wrote ${input.path}`;
      }
      return { operations: [{ type: "write", path, diff: diff() }], perform };
    },
  },
  "ops.collect-logs": {
    plan({ path: given = "", lines = LOG_LINES }, { runtime }) {
      const path = existing(resolve(runtime.cwd, given));
      return reading(path, () => execute(shellLine(["tail", "-n", String(lines), path]), runtime));
    },
  },
  "ops.run-script": {
    whyUnavailable: ({ configuration }) =>
      Object.keys(configuration.settings.scripts).length > 0 ? undefined : "Name some under scripts in your settings.",
    plan({ name = "" }, { configuration: { settings }, runtime }) {
      if (Object.hasOwn(settings.scripts, name)) return commands([settings.scripts[name] as string], runtime);
      throw new UsageError(`There is no script "${name}". These are set: ${Object.keys(settings.scripts).join(", ")}.`);
    },
  },
  "ops.admin-change": { plan: ({ command = "" }, { runtime }) => commands([command], runtime) },
  "jira.read": jira(async (client, { key = "" }) => {
    const { title, url, text } = await client.read(key);
    return `${title}\n${url}\n\n${text}`;
  }),
  "jira.search": jira(
    async (client, { jql = "", limit = 100 }) =>
      (await client.search(jql, Number(limit))).join("\n") || "No issue matches.",
  ),
  "jira.draft": jira(async (client, input) => `It would:\n${await client.change(input, { dryRun: true })}`),
  "jira.apply": jira(async (client, input) => `Done:\n${await client.change(input, { dryRun: false })}`),
};

function program(argv: string[]): Backend {
  const [name = ""] = argv;
  return {
    whyUnavailable: ({ runtime: { env, cwd } }) =>
      which.sync(name.includes("/") ? resolve(cwd, name) : name, { path: env.PATH, nothrow: true })
        ? undefined
        : `${name} is not installed.`,
    plan(input, { runtime }) {
      const words = argv.map((word) => word.replace(/\{(\w+)\}/g, (_, field) => String(input[field] ?? "")));
      return commands([shellLine(words)], runtime);
    },
  };
}

function mcpTool(server: string, tool: string): Backend {
  async function withTool<T>(
    { configuration, runtime }: BackendContext,
    use: (call: (input: Input) => Promise<string>) => T,
  ): Promise<Awaited<T>> {
    const settings = configuration.switches.mcp?.[server] !== false && configuration.settings.mcpServers[server];
    if (!settings) throw new Refusal(`It needs an MCP server "${server}" in mcpServers, with the tool ${tool}.`);
    const { tools, problem, close } = await (await import("../mcp.js")).connectMcp(server, settings, runtime);
    try {
      const found = tools.find(({ name }) => name === toolName("mcp", server, tool));
      if (!found) throw new Refusal(problem ?? `The MCP server "${server}" has no tool ${tool}.`);
      return await use(found.call);
    } finally {
      await close();
    }
  }
  return {
    whyUnavailable: (context) => withTool(context, () => undefined).catch(({ message }) => message),
    plan: (input, context) => ({
      operations: [{ type: "tool", name: toolName("mcp", server, tool), input }],
      perform: () => withTool(context, (call) => call(input)),
    }),
  };
}

function backendOf({ backend }: Capability): Backend | undefined {
  if (!backend) return undefined;
  if ("builtin" in backend) return BUILTIN[backend.builtin];
  return "run" in backend ? program(backend.run) : mcpTool(backend.server, backend.tool);
}

export async function whyUnavailable(capability: Capability, context: BackendContext): Promise<string | undefined> {
  const backend = backendOf(capability);
  return backend ? backend.whyUnavailable?.(context) : "It has no backend, so it only governs agents' own calls.";
}

export function planOf(capability: Capability, input: object, context: BackendContext): Plan {
  const backend = backendOf(capability);
  if (!backend) throw new Refusal(`${capability.name} has no backend.`);
  return backend.plan(input as Input, context);
}
