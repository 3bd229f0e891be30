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
import { type Surroundings, toolName } from "../extension.js";
import { Jira, lacksJira } from "../trackers/jira.js";

const OUTPUT_CHARS = 200_000;
const LOG_LINES = 200;

/** One use of a capability: what the gate is to judge besides the action itself, and then the doing. */
export interface Plan {
  operations: Operation[];
  perform(): Promise<string>;
}

export interface Place {
  configuration: Configuration;
  around: Surroundings;
}

/** It has been checked against the capability's schema. */
type Input = Record<string, string>;

interface Backend {
  /** What must be set up first, if anything. */
  lacks?(place: Place): string | undefined | Promise<string | undefined>;
  plan(input: Input, place: Place): Plan;
}

async function execute(command: string, around: Surroundings): Promise<string> {
  const { output, exit } = await runShell(command, { ...around, outputChars: OUTPUT_CHARS });
  if (exit !== "timeout" && exit.code === 0) return output;
  throw new Refusal(`${command} ${exit === "timeout" ? "took too long" : describeExit(exit)}:\n${output}`);
}

function commands(lines: string[], around: Surroundings): Plan {
  return {
    operations: lines.map((command) => ({ type: "command", command, cwd: around.cwd })),
    async perform() {
      let output = "";
      for (const line of lines) output += (await execute(line, around)) || `Done: ${line}\n`;
      return output;
    },
  };
}

function documentAt({ path = "", content = "" }: Input, { around }: Place): { path: string; diff(): string } {
  const whole = resolve(around.cwd, path);
  if (!isInside(whole, around.cwd)) throw new UsageError(`${path} is outside this repository.`);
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
  lacks: ({ configuration, around }) => lacksJira(configuration.settings.jira, around.env),
  plan: (input, { configuration, around }) => ({
    operations: [],
    perform: () => use(new Jira(configuration.settings.jira, around.env, around.signal), input),
  }),
});

const BUILTIN: Record<string, Backend> = {
  "repo.run-checks": {
    lacks: ({ configuration }) => (configuration.settings.checks.length > 0 ? undefined : "No trusted checks are set."),
    plan: (_input, { configuration: { settings }, around }) =>
      commands(settings.checks, { ...around, timeoutMs: settings.timeouts.checkSeconds * 1000 }),
  },
  "docs.read": {
    plan(input, place) {
      const path = existing(documentAt(input, place).path);
      return reading(path, () => readFileSync(path, "utf8"));
    },
  },
  "docs.draft": { plan: (input, place) => reading(documentAt(input, place).path, documentAt(input, place).diff) },
  "docs.apply": {
    plan(input, place) {
      const { path, diff } = documentAt(input, place);
      async function perform(): Promise<string> {
        mkdirSync(dirname(path), { recursive: true });
        writeFileSync(path, input.content ?? "");
        return `Wrote ${input.path}`;
      }
      return { operations: [{ type: "write", path, diff: diff() }], perform };
    },
  },
  "ops.collect-logs": {
    plan({ path: given = "", lines = LOG_LINES }, { around }) {
      const path = existing(resolve(around.cwd, given));
      return reading(path, () => execute(shellLine(["tail", "-n", String(lines), path]), around));
    },
  },
  "ops.run-script": {
    lacks: ({ configuration }) =>
      Object.keys(configuration.settings.scripts).length > 0 ? undefined : "Name some under scripts in your settings.",
    plan({ name = "" }, { configuration: { settings }, around }) {
      if (Object.hasOwn(settings.scripts, name)) return commands([settings.scripts[name] as string], around);
      throw new UsageError(`There is no script "${name}". These are set: ${Object.keys(settings.scripts).join(", ")}.`);
    },
  },
  "ops.admin-change": { plan: ({ command = "" }, { around }) => commands([command], around) },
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
    lacks: ({ around: { env, cwd } }) =>
      which.sync(name.includes("/") ? resolve(cwd, name) : name, { path: env.PATH, nothrow: true })
        ? undefined
        : `${name} is not installed.`,
    plan: (input, { around }) =>
      commands(
        [shellLine(argv.map((word) => word.replace(/\{(\w+)\}/g, (_, field) => String(input[field] ?? ""))))],
        around,
      ),
  };
}

function mcpTool(server: string, tool: string): Backend {
  async function withTool<T>(
    { configuration, around }: Place,
    use: (call: (input: Input) => Promise<string>) => T,
  ): Promise<Awaited<T>> {
    const settings = configuration.switches.mcp?.[server] !== false && configuration.settings.mcpServers[server];
    if (!settings) throw new Refusal(`It needs an MCP server "${server}" in mcpServers, with the tool ${tool}.`);
    const { tools, problem, close } = await (await import("../mcp.js")).connectMcp(server, settings, around);
    try {
      const found = tools.find(({ name }) => name === toolName("mcp", server, tool));
      if (!found) throw new Refusal(problem ?? `The MCP server "${server}" has no tool ${tool}.`);
      return await use(found.call);
    } finally {
      await close();
    }
  }
  return {
    lacks: (place) => withTool(place, () => undefined).catch(({ message }) => message),
    plan: (input, place) => ({
      operations: [{ type: "tool", name: toolName("mcp", server, tool), input }],
      perform: () => withTool(place, (call) => call(input)),
    }),
  };
}

function backendOf({ backend }: Capability): Backend | undefined {
  if (!backend) return undefined;
  return "builtin" in backend
    ? BUILTIN[backend.builtin]
    : "run" in backend
      ? program(backend.run)
      : mcpTool(backend.server, backend.tool);
}

export async function lackOf(capability: Capability, place: Place): Promise<string | undefined> {
  const backend = backendOf(capability);
  return backend ? backend.lacks?.(place) : "It has no backend, so it only governs agents' own calls.";
}

export function planOf(capability: Capability, input: object, place: Place): Plan {
  const backend = backendOf(capability);
  if (!backend) throw new Refusal(`${capability.name} has no backend.`);
  return backend.plan(input as Input, place);
}
