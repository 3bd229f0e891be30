import * as z from "zod/mini";
import type { Configuration, Switches } from "../../config/load.js";
import { Refusal } from "../../core/errors.js";
import { plural } from "../../core/format.js";
import { type ActionContext, ANYONE, defineAction, LOCAL_ONLY, PEOPLE } from "../../engine/actions/action.js";
import { currentConfiguration } from "../../engine/actions/current-project.js";
import { currentExtensions } from "../../engine/actions/extensions.js";
import { text } from "../../engine/actions/fields.js";
import { boolean, string, stringOrNull, strings } from "../../engine/actions/outputs.js";
import { SWITCHES } from "../../engine/storage.js";
import { connectServers } from "../../extensions/open.js";
import { loadSkills, type Skill } from "../../extensions/skills.js";
import { openBrowser } from "../../system/desktop.js";
import { columns, oneLine, plain } from "../../text/format.js";

async function skillsHere(context: ActionContext): Promise<Skill[]> {
  const { configuration, runtime } = await currentExtensions(context);
  return loadSkills(configuration, runtime);
}

function flip(
  { app }: ActionContext,
  { root, switches }: Configuration,
  kind: keyof Switches,
  name: string,
  isOn: boolean,
): void {
  app.store.collection(SWITCHES).set(root, { ...switches, [kind]: { ...switches[kind], [name]: isOn } });
}

const describe = ({ name, path, description, enabled, problem, tools, commands }: Skill) => ({
  name,
  path,
  description,
  enabled,
  problem: problem ?? null,
  tools: tools.map((tool) => tool.name),
  commands: commands.map(({ name, description }) => ({ name, description })),
});

export const skills = defineAction({
  name: "skills",
  summary: "List the project's skills",
  input: z.object({}),
  output: z.array(
    z.object({
      name: string,
      path: string,
      description: string,
      enabled: boolean,
      problem: stringOrNull,
      tools: strings,
      commands: z.array(z.object({ name: string, description: string })),
    }),
  ),
  access: PEOPLE,
  command: {
    usage: "skills",
    help: {
      group: "This repository",
      example: "baton skills disable release",
      summary: "List the skills; enable or disable one; or run a skill's command",
    },
  },
  readOnly: true,
  run: async (_input, context) => (await skillsHere(context)).map(describe),
  text: (skills, paint) => {
    const rows = skills.map(({ name, enabled, description, problem, commands }) => [
      paint("bold", plain(name)),
      enabled ? paint("green", "on") : paint("dim", "off"),
      plain(problem ?? [oneLine(description, 80), ...commands.map((it) => `/${it.name}`)].join("  ")),
    ]);
    return columns(rows) || "No skills. They go in .baton/skills/.";
  },
});

export const switchSkill = defineAction({
  name: "switch-skill",
  summary: "Turn a skill on or off in this repository",
  input: z.object({ name: text, enabled: z.boolean() }),
  output: z.object({ name: string, enabled: boolean }),
  access: LOCAL_ONLY,
  command: {
    usage: ["skills enable [name]", "skills disable [name]"],
    verbs: { enable: { enabled: true }, disable: { enabled: false } },
  },
  async run({ name, enabled }, context) {
    const { configuration, runtime } = await currentExtensions(context);
    const isKnown = (await loadSkills(configuration, runtime)).some((skill) => skill.name === name);
    if (!isKnown) throw new Refusal(`There is no skill "${name}". See them with: baton skills`);
    flip(context, configuration, "skills", name, enabled);
    return { name, enabled };
  },
  text: ({ enabled }) => `The skill is ${enabled ? "enabled" : "disabled"}.`,
});

export const runSkillCommand = defineAction({
  name: "skill-command",
  summary: "Run a command that a skill adds",
  input: z.object({ name: text, text: z._default(z.string(), "") }),
  output: z.object({ output: string }),
  access: LOCAL_ONLY,
  command: { usage: "skills run [name] [text]" },
  async run({ name, text }, context) {
    const commands = (await skillsHere(context)).flatMap((skill) => skill.commands);
    const command = commands.find((it) => it.name === name.replace(/^\//, ""));
    if (!command) throw new Refusal(`No skill has the command "${name}". See them with: baton skills`);
    const output = await command.run(text).catch((error) => {
      throw new Refusal(`The skill's command failed: ${error.message}`);
    });
    return { output };
  },
  text: ({ output }) => plain(output),
});

export const servers = defineAction({
  name: "mcp-servers",
  summary: "Try each MCP server, and list its tools",
  input: z.object({}),
  output: z.array(z.object({ name: string, enabled: boolean, problem: stringOrNull, tools: strings })),
  access: PEOPLE,
  command: {
    usage: "servers",
    help: {
      group: "This repository",
      example: "baton servers disconnect docs",
      summary: "Try the MCP servers; or sign in to one; or connect or disconnect them for later runs",
    },
  },
  readOnly: true,
  async run(_input, context) {
    const { configuration, runtime } = await currentExtensions(context);
    const connections = await connectServers(configuration, runtime);
    await Promise.allSettled(connections.map(({ close }) => close()));
    return Object.keys(configuration.settings.mcpServers).map((name) => {
      const connection = connections.find((it) => it.name === name);
      const { problem = null, tools = [] } = connection ?? {};
      return { name, enabled: connection !== undefined, problem, tools: tools.map((tool) => tool.name) };
    });
  },
  text: (servers, paint) => {
    function status({ enabled, problem, tools }: (typeof servers)[number]): string {
      if (problem) return paint("red", plain(problem));
      if (!enabled) return paint("dim", "disconnected");
      return `${paint("green", plural(tools.length, "tool"))} ${plain(tools.join(", "))}`;
    }
    const rows = servers.map((server) => [paint("bold", plain(server.name)), status(server)]);
    return columns(rows) || "No MCP servers. They go under mcpServers in the settings.";
  },
});

export const switchServer = defineAction({
  name: "switch-server",
  summary: "Connect or disconnect an MCP server, or all of them, for later runs in this repository",
  input: z.object({ name: z.optional(text), enabled: z.boolean() }),
  output: z.object({ names: strings, enabled: boolean }),
  access: LOCAL_ONLY,
  command: {
    usage: ["servers connect [name]", "servers disconnect [name]"],
    verbs: { connect: { enabled: true }, disconnect: { enabled: false } },
  },
  async run({ name, enabled }, context) {
    const { mcpServers } = (await currentConfiguration(context)).settings;
    const names = Object.keys(mcpServers).filter((it) => !name || it === name);
    if (names.length === 0)
      throw new Refusal(`There is no MCP server${name ? ` "${name}"` : ""} in the trusted settings.`);
    for (const each of names) flip(context, await currentConfiguration(context), "mcp", each, enabled);
    return { names, enabled };
  },
  text: ({ names, enabled }) => `Later runs ${enabled ? "use" : "leave out"} ${plain(names.join(", "))}.`,
});

export const loginToServer = defineAction({
  name: "login-server",
  summary: "Sign in to an MCP server through the browser",
  input: z.object({ name: text }),
  output: z.object({ name: string }),
  access: LOCAL_ONLY,
  command: { usage: "servers login <name>", interruptible: true },
  needsOwnProcess: true,
  async run({ name }, context) {
    const { configuration, runtime } = await currentExtensions(context);
    const server = configuration.settings.mcpServers[name];
    if (!server?.url) throw new Refusal(`There is no MCP server "${name}" with a url in the trusted settings.`);
    const { signIn, withVariables } = await import("../../extensions/mcp.js");
    await signIn(withVariables(server, runtime.env).url as string, runtime, (page) => {
      context.warn(`Sign in here: ${page}`);
      if (/^https?:/.test(page)) openBrowser(page, context.app.env);
    });
    return { name };
  },
  text: ({ name }) => `Signed in to ${plain(name)}.`,
});

export const hooks = defineAction({
  name: "hooks",
  summary: "List the hooks that are in force",
  input: z.object({}),
  output: z.array(z.object({ event: string, command: string })),
  access: ANYONE,
  command: { usage: "hooks", help: { group: "This repository", example: "baton hooks" }, slash: ["hooks"] },
  readOnly: true,
  run: async (_input, context) =>
    (await currentConfiguration(context)).hooks.map(({ event, command }) => ({ event, command: String(command) })),
  text: (hooks) => columns(hooks.map(({ event, command }) => [event, plain(command)])) || "No hooks are in force.",
});
