import * as z from "zod/mini";
import type { Configuration, Switches } from "../../config/load.js";
import { Refusal } from "../../core/errors.js";
import { type ActionContext, ANYONE, defineAction, LOCAL_ONLY, PEOPLE } from "../../engine/actions/action.js";
import { currentConfiguration } from "../../engine/actions/current-project.js";
import { currentExtensions } from "../../engine/actions/extensions.js";
import { text } from "../../engine/actions/fields.js";
import { SWITCHES } from "../../engine/storage.js";
import { connectServers } from "../../extensions/open.js";
import { loadSkills, type Skill } from "../../extensions/skills.js";

async function skillsHere(context: ActionContext): Promise<Skill[]> {
  const { configuration, around } = await currentExtensions(context);
  return loadSkills(configuration, around);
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
  summary: "List the project's skills",
  input: z.object({}),
  callers: PEOPLE,
  run: async (_input, context) => (await skillsHere(context)).map(describe),
});

export const switchSkill = defineAction({
  summary: "Turn a skill on or off in this repository",
  input: z.object({ name: text, enabled: z.boolean() }),
  callers: LOCAL_ONLY,
  async run({ name, enabled }, context) {
    const { configuration, around } = await currentExtensions(context);
    const isKnown = (await loadSkills(configuration, around)).some((skill) => skill.name === name);
    if (!isKnown) throw new Refusal(`There is no skill "${name}". See them with: baton skills`);
    flip(context, configuration, "skills", name, enabled);
    return { name, enabled };
  },
});

export const runSkillCommand = defineAction({
  summary: "Run a command that a skill adds",
  input: z.object({ name: text, text: z._default(z.string(), "") }),
  callers: LOCAL_ONLY,
  async run({ name, text }, context) {
    const commands = (await skillsHere(context)).flatMap((skill) => skill.commands);
    const command = commands.find((it) => it.name === name.replace(/^\//, ""));
    if (!command) throw new Refusal(`No skill has the command "${name}". See them with: baton skills`);
    const output = await command.run(text).catch((error) => {
      throw new Refusal(`The skill's command failed: ${error.message}`);
    });
    return { output };
  },
});

export const servers = defineAction({
  summary: "Try each MCP server, and list its tools",
  input: z.object({}),
  callers: PEOPLE,
  async run(_input, context) {
    const { configuration, around } = await currentExtensions(context);
    const connections = await connectServers(configuration, around);
    await Promise.allSettled(connections.map(({ close }) => close()));
    return Object.keys(configuration.settings.mcpServers).map((name) => {
      const connection = connections.find((it) => it.name === name);
      return {
        name,
        enabled: connection !== undefined,
        problem: connection?.problem ?? null,
        tools: connection?.tools.map((tool) => tool.name) ?? [],
      };
    });
  },
});

export const switchServer = defineAction({
  summary: "Connect or disconnect an MCP server, or all of them, for later runs in this repository",
  input: z.object({ name: z.optional(text), enabled: z.boolean() }),
  callers: LOCAL_ONLY,
  async run({ name, enabled }, context) {
    const names = Object.keys((await currentConfiguration(context)).settings.mcpServers).filter(
      (it) => !name || it === name,
    );
    if (names.length === 0)
      throw new Refusal(`There is no MCP server${name ? ` "${name}"` : ""} in the trusted settings.`);
    for (const each of names) flip(context, await currentConfiguration(context), "mcp", each, enabled);
    return { names, enabled };
  },
});

export const hooks = defineAction({
  summary: "List the hooks that are in force",
  input: z.object({}),
  callers: ANYONE,
  run: async (_input, context) =>
    (await currentConfiguration(context)).hooks.map(({ event, command }) => ({ event, command: String(command) })),
});
