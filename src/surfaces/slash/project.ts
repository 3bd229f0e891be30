import { UsageError } from "../../core/errors.js";
import { command, firstWord, type SlashCall, type SlashCommand, taskOf } from "./command.js";

const unsupported = async (call: SlashCall, what: string): Promise<string> =>
  `${(await call.invoke("open", { task: taskOf(call) })).agent} has not reported ${what}.`;

function switching(call: SlashCall, on: string, off: string): { name?: string; enabled: boolean } {
  const [verb, name] = firstWord(call.text);
  if (verb !== on && verb !== off) throw new UsageError(`Say ${on} or ${off}.`);
  return { name: name || undefined, enabled: verb === on };
}

const stepping =
  (verb: "undo" | "redo", done: string): SlashCommand["run"] =>
  async (call) =>
    `${done} the edit of ${(await call.invoke(verb, { task: taskOf(call) })).files.join(", ")}.`;

export const PROJECT_COMMANDS: SlashCommand[] = [
  command("undo", "Take back the last edit", stepping("undo", "Undid")),
  command("redo", "Make it again", stepping("redo", "Redid")),
  command("history", "The edits that can be undone", (call) => call.show("history", { task: taskOf(call) })),
  command("commit [MESSAGE]", "Commit all changes, proposing a message", async (call) => {
    if (call.text) return `Committed ${(await call.invoke("commit", { message: call.text })).commit.slice(0, 10)}.`;
    const { message } = await call.invoke("propose-commit", {});
    return {
      pick: {
        title: `Commit with this message?\n${message}`,
        options: [{ label: "Commit", line: `/commit ${message}` }],
      },
    };
  }),
  command(
    "branch NAME",
    "Make a branch and switch to it",
    async (call) => `On the new branch ${(await call.invoke("branch", { name: call.text })).name}.`,
  ),
  command("tokens", "The context window's use, by part", async (call) => {
    const { context } = await call.invoke("insight", { task: taskOf(call) });
    if (!context) return unsupported(call, "its context window. Only the built-in agent does, after each turn");
    const total = Object.values(context.parts).reduce((sum, tokens) => sum + tokens);
    const parts = Object.entries(context.parts).map(([part, tokens]) => `${part} ${tokens}`);
    return `About ${total} of ${context.window} tokens on ${context.model}: ${parts.join(", ")}.`;
  }),
  command("tasks [clear]", "The agent's own checklist", async (call) => {
    const { checklist } = await call.invoke("insight", { task: taskOf(call), clearChecklist: call.text === "clear" });
    if (!checklist) return unsupported(call, "a checklist");
    return (
      checklist.map(({ status, title }) => `[${status.replace("_", " ")}] ${title}`).join("\n") ||
      "The checklist is empty."
    );
  }),
  command("context", "The project context that is sent", async (call) => {
    const documents = await call.invoke("project-context", {});
    return (
      documents.map(({ name, text }) => `${name}\n${text}`).join("\n\n") ||
      "No document in .baton/ says anything yet. Agents also read AGENTS.md or CLAUDE.md."
    );
  }),
  command("costs [reset]", "Tokens and dollars", (call) =>
    call.text === "reset"
      ? call.invoke("reset-costs", {}).then(() => "The sums start from now.")
      : call.show("costs", {}),
  ),
  command(
    "remember TEXT|KEY=VALUE",
    "Keep a fact for every brief",
    async (call) => `Remembered as ${(await call.invoke("remember", { fact: call.text })).key}.`,
  ),
  command("forget KEY", "Drop a fact", (call) => call.invoke("forget", { key: call.text }).then(() => "Forgotten.")),
  command("memory", "The remembered facts", (call) => call.show("memory", {})),
  command("policy", "The mode, rules and sandbox", (call) => call.show("policy", { mode: call.place.choices.mode })),
  command("permissions", "The same as /policy", (call) => call.show("policy", { mode: call.place.choices.mode })),
  command("hooks", "The hooks in force", (call) => call.show("hooks", {})),
  command("mcp [connect|disconnect]", "The MCP servers", async (call) => {
    if (call.text) await call.invoke("switch-server", switching(call, "connect", "disconnect"));
    return call.show("mcp-servers", {});
  }),
  command("skills [enable|disable NAME]", "The skills", async (call) => {
    if (call.text) await call.invoke("switch-skill", { name: undefined, ...switching(call, "enable", "disable") });
    return call.show("skills", {});
  }),
  command("codex-changelog [AGENT]", "Release notes that you have not seen", (call) =>
    call.show("changelog", { agent: call.text || "codex" }),
  ),
];
