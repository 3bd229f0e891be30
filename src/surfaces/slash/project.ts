import { UsageError } from "../../core/errors.js";
import { inputFrom, selectForm } from "../usage.js";
import { command, firstWord, type Reply, type SlashCall, type SlashCommand, taskOf } from "./command.js";
import { formsNamed } from "./flags.js";

const unsupported = async (call: SlashCall, what: string): Promise<string> =>
  `${(await call.invoke("open", { task: taskOf(call) })).agent} has not reported ${what}.`;

function switching(call: SlashCall, on: string, off: string): { name?: string; enabled: boolean } {
  const [verb, name] = firstWord(call.text);
  if (verb !== on && verb !== off) throw new UsageError(`Say ${on} or ${off}.`);
  return { name: name || undefined, enabled: verb === on };
}

const commit = async (call: SlashCall, message: string): Promise<string> =>
  `Committed ${(await call.invoke("commit", { message })).commit.slice(0, 10)}.`;

function policy(call: SlashCall): Promise<Reply> {
  const forms = formsNamed("policy");
  const args = call.text ? [call.text] : [];
  const form =
    Object.keys(call.flags).length > 0 && forms.some(({ words }) => words[0]?.text === call.text)
      ? selectForm(forms, args, call.flags)
      : undefined;
  const input = { mode: call.place.choices.mode, ...(form && inputFrom(form, args, call.flags)) };
  return call.show((form?.entry.name ?? "policy") as "policy", input);
}

export const PROJECT_COMMANDS: SlashCommand[] = [
  command("commit [MESSAGE]", "Commit all changes, proposing a message", async (call) => {
    if (call.text) return commit(call, call.text);
    const { message } = await call.invoke("propose-commit", {});
    if ("--yes" in call.flags) return commit(call, message);
    return {
      pick: {
        title: `Commit with this message?\n${message}`,
        options: [{ label: "Commit", line: `/commit ${"--no-verify" in call.flags ? "--no-verify " : ""}${message}` }],
      },
    };
  }),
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
  command("policy [check]", "The mode, rules and sandbox; or what they would decide", policy, { leadingWord: true }),
  command("permissions", "The same as /policy", policy),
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
