import { UsageError } from "../../../core/errors.js";
import { renderHooks, renderMemory, renderServers, renderSkills } from "../../text/resources.js";
import { plain } from "../../text/text.js";
import type { CliCommand } from "../command.js";
import { textArgument } from "../session.js";

export const projectCommands: CliCommand[] = [
  {
    usage: "remember <text>",
    summary: "Keep a private fact about this repository, for every agent's brief",
    example: 'baton remember "db=tests need Postgres on 5433"',
    run: async (session, [text]) =>
      session.show(
        await session.invoke("remember", { fact: await textArgument(text) }),
        ({ key }) => `Remembered as ${key}.`,
      ),
  },
  {
    usage: "forget <key>",
    summary: "Drop a remembered fact",
    example: "baton forget db",
    run: async (session, [key]) => session.show(await session.invoke("forget", { key }), () => "Forgotten."),
  },
  {
    usage: "memory",
    summary: "List the remembered facts",
    example: "baton memory",
    run: async (session) => session.show(await session.invoke("memory", {}), renderMemory),
  },
  {
    usage: "skills [verb] [name] [text]",
    summary: "List the skills; enable or disable one; or run a skill's command",
    example: "baton skills disable release",
    async run(session, [verb, name, text]) {
      if (verb === undefined) return session.show(await session.invoke("skills", {}), renderSkills);
      if (verb === "run")
        return session.show(await session.invoke("skill-command", { name, text }), ({ output }) => plain(output));
      if (verb !== "enable" && verb !== "disable") throw new UsageError("After skills comes enable, disable or run.");
      session.show(
        await session.invoke("switch-skill", { name, enabled: verb === "enable" }),
        () => `The skill is ${verb}d.`,
      );
    },
  },
  {
    usage: "servers [verb] [name]",
    summary: "Try the MCP servers; or connect or disconnect them for later runs",
    example: "baton servers disconnect docs",
    async run(session, [verb, name]) {
      if (verb === undefined) return session.show(await session.invoke("mcp-servers", {}), renderServers);
      if (verb !== "connect" && verb !== "disconnect")
        throw new UsageError("After servers comes connect or disconnect.");
      const result = await session.invoke("switch-server", { name, enabled: verb === "connect" });
      session.show(
        result,
        ({ names }) => `Later runs ${result.enabled ? "use" : "leave out"} ${plain(names.join(", "))}.`,
      );
    },
  },
  {
    usage: "hooks",
    summary: "List the hooks that are in force",
    example: "baton hooks",
    run: async (session) => session.show(await session.invoke("hooks", {}), renderHooks),
  },
];
