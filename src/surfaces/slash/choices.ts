import { EFFORTS } from "../../core/agent.js";
import { UsageError } from "../../core/errors.js";
import { describeProtection } from "../../core/format.js";
import { MODE_SUMMARIES, MODES, type Mode } from "../../core/mode.js";
import type { InputOf } from "../../features/registry.js";
import { command, firstWord, pick, picker, type Reply, type SlashCall, type SlashCommand } from "./command.js";

const AUTO_LEVELS: Record<string, Mode> = { interactive: "ask", "semi-auto": "active", autonomous: "full-access" };

/** The current task, if it can still run. Its choices then come before those for a new one. */
async function current(
  call: SlashCall,
): Promise<{ task?: number; agent: string; model?: string | null; effort?: string | null; mode?: string }> {
  const task = await call.unfinishedTask();
  return task ? { ...task, task: task.id } : { agent: "auto", ...call.place.choices };
}

async function choose(call: SlashCall, choices: InputOf<"choose">, what: string): Promise<string> {
  const chosen = await call.invoke("choose", {
    task: (await current(call)).task,
    currentAgent: call.place.choices.agent,
    ...choices,
  });
  Object.assign(call.place.choices, chosen);
  return `The next run uses ${chosen.model ?? what}.`;
}

async function setMode(call: SlashCall, given: string): Promise<string> {
  const mode = MODES.find((it) => it === given.toLowerCase());
  if (!mode) throw new UsageError(`The mode must be one of ${MODES.join(", ")}.`);
  const { task } = await current(call);
  await (task === undefined ? call.invoke("check-mode", { mode }) : call.invoke("mode", { task, mode }));
  call.place.choices.mode = mode;
  return `Mode ${mode}. ${MODE_SUMMARIES[mode]}`;
}

/** Offers the values that the command `name` can take. */
function pickValue(title: string, name: string, values: readonly string[]): Reply {
  const options = values.map((value): [string, string] => [value, `/${name} ${value}`]);
  return pick(title, options);
}

async function pickModel(call: SlashCall): Promise<Reply | string> {
  const { agent, model } = await current(call);
  if (agent !== "auto" && agent !== "builtin")
    return `${agent} uses ${model ?? "its default model"}, and lists no others. Name one with /model NAME.`;
  const { providers, default: usual } = await call.invoke("providers", {});
  const models = providers.flatMap(({ id, models }) => models.map((name) => `${id}:${name}`));
  return models.length > 0
    ? pickValue(`Model (now ${model ?? usual})`, "model", models)
    : "No provider is set up. See /providers.";
}

export const CHOICE_COMMANDS: SlashCommand[] = [
  picker("repos", "Pick a repository", async (call) => {
    const names = (await call.invoke("repos", {})).map(({ name }) => name);
    return names.length > 0
      ? pickValue("Repositories", "repo", names)
      : "None is registered, and a message can't add one. Run: baton repo add PATH";
  }),
  command("repo [NAME]", "Show or set the repository", async (call) => {
    const { name, path } = await call.invoke("repo-info", { name: call.text || undefined });
    if (call.text) Object.assign(call.place, { cwd: path, task: undefined });
    return `The repository is ${name ?? path}.`;
  }),
  picker("agent [ID]", "Show or set the agent", async (call) => {
    if (call.text) return choose(call, { agent: call.text }, call.text);
    const ready = (await call.invoke("agents", {})).filter(({ available }) => available);
    const { task, agent } = await current(call);
    const now = task === undefined ? agent : ((await call.invoke("insight", { task })).nextAgent ?? agent);
    return pick(`Agent (now ${now})`, [
      ["auto", "/agent auto"],
      ...ready.map((it): [string, string] => [`${it.id} (${describeProtection(it)})`, `/agent ${it.id}`]),
    ]);
  }),
  picker("model [PROVIDER:MODEL]", "Pick a model", (call) =>
    call.text ? choose(call, { model: call.text }, call.text) : pickModel(call),
  ),
  picker("effort [LEVEL]", "Show or set the reasoning effort", async (call) =>
    call.text
      ? choose(call, { effort: call.text }, `${call.text} effort`)
      : pickValue(`Effort (now ${(await current(call)).effort ?? "the default"})`, "effort", EFFORTS),
  ),
  picker("mode [MODE]", "Show or set the mode", async (call) =>
    call.text
      ? setMode(call, call.text)
      : pickValue(`Mode (now ${(await current(call)).mode ?? "the default"})`, "mode", MODES),
  ),
  picker("auto [LEVEL]", "The mode as interactive, semi-auto or autonomous", async (call) =>
    Object.hasOwn(AUTO_LEVELS, call.text)
      ? setMode(call, AUTO_LEVELS[call.text] as Mode)
      : pickValue("Autonomy", "auto", Object.keys(AUTO_LEVELS)),
  ),
  command("autoconfirm", "Toggle between ask and active", async (call) =>
    setMode(call, (await current(call)).mode === "active" ? "ask" : "active"),
  ),
  command("fallback [A,B|off]", "Show or set the built-in agent's chain", async (call) => {
    const models = call.text === "off" ? [] : call.text.split(",");
    const chain = call.text
      ? await call.invoke("set-fallback", { models })
      : (await call.invoke("providers", {})).fallback;
    return `Fallback: ${chain.join(", then ") || "none"}.`;
  }),
  command("budget [PROVIDER USD|off]", "A provider's limit per calendar month", async (call) => {
    const [provider, amount] = firstWord(call.text);
    const dollars = amount === "off" ? null : Number(amount.replace("$", "") || Number.NaN);
    if (provider) await call.invoke("set-cost-limit", { provider, dollars });
    return call.show("providers", {});
  }),
];
