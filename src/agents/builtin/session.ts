import { randomUUID } from "node:crypto";
import type { ProjectDocument } from "../../config/documents.js";
import { ProjectInstructions } from "../../config/instructions.js";
import type { Configuration } from "../../config/load.js";
import { type Host, type Job, type Outcome, type Steer, startFolder } from "../../core/agent.js";
import { messageOf, Refusal } from "../../core/errors.js";
import { RunFailure } from "../../core/failure.js";
import { titleOf } from "../../core/task.js";
import { openExtensions } from "../../extensions/open.js";
import { findModel, type Model, modelForWork } from "../../models/providers.js";
import { imagesIn } from "../prompt.js";
import { ModelChain } from "./chain.js";
import { projectFacts, systemPrompt } from "./context.js";
import { History } from "./history.js";
import { Loop } from "./loop.js";
import { chooseModel, providersFor } from "./model-choice.js";
import { extraTool, toolsFor } from "./tools/catalogue.js";
import type { SubagentTask, Tool, ToolContext } from "./tools/tool.js";

const MAX_RESULT_CHARS = 40_000;
const SUBAGENT_ROLE =
  "You are a sub-agent. Do only the task that you are given. Your last message is all that the main agent sees.";

/** It picks only the model. Unless the main agent says `reading`, a sub-agent keeps every tool. */
function kindOfWork(task: string): NonNullable<SubagentTask["kind"]> {
  if (/\b(refactor|design|architect|implement|migrate|rewrite|debug)/i.test(task)) return "building";
  const changes = /\b(add|change|create|delete|edit|fix|remove|rename|replace|update|write)\b/i.test(task);
  return !changes && /^\s*(read|list|find|search|locate|count|summari[sz]e|look)/i.test(task) ? "reading" : "editing";
}

export async function runSession(configuration: Configuration, job: Job, host: Host): Promise<Outcome> {
  const history = new History(job.resume?.id ?? randomUUID(), host.conversation);
  if (job.resume && history.messages.length === 0) return { type: "conversation-lost" };
  try {
    return await converse(configuration, job, host, history);
  } catch (error) {
    if (host.signal.aborted) return { type: "finished", text: "" };
    if (error instanceof RunFailure) return { type: "failed", failure: error.failure };
    if (error instanceof Refusal) return { type: "failed", failure: { kind: "unavailable", message: error.message } };
    throw error;
  }
}

async function converse(configuration: Configuration, job: Job, host: Host, history: History): Promise<Outcome> {
  const { settings } = configuration;
  const { workspace, env, effort, retryMs, maxSteps = settings.maxSteps } = job;
  const { signal, track } = host;
  const warn = (text: string): void => host.emit({ type: "notice", text });
  const providers = providersFor(configuration, env);
  const fallback = (settings.models.fallback ?? []).map((name) => findModel(name, providers));
  const chainFrom = (...first: Model[]): ModelChain =>
    new ModelChain([...first, ...fallback], { settings, env, effort, host, cacheKey: history.id, retryMs });
  const chain = chainFrom(await chooseModel(configuration, env, job.model));

  host.emit({ type: "conversation", id: history.id });
  if (chain.model.provider.key) host.emit({ type: "payment", payment: "key" });
  const facts = history.messages.length === 0 ? `${await projectFacts(job, warn)}\n\n` : "";
  history.add({ role: "user", text: facts + job.prompt, images: imagesIn(job.attachments) });

  const extensions = await openExtensions(configuration, { cwd: workspace, env, signal, track });
  for (const problem of extensions.problems) warn(problem);
  const sources = { root: workspace, fileNames: configuration.instructionFiles, unreadable: job.unreadable, warn };
  function openInstructions(): [ProjectInstructions, ProjectDocument[]] {
    const instructions = new ProjectInstructions(sources);
    return [instructions, instructions.atStart(startFolder(job))];
  }
  const [instructions, documents] = openInstructions();
  const system = systemPrompt(job, documents, extensions.skills);
  const subagents = new Set<string>();
  const extras = extensions.tools.map(extraTool);
  const allTools = (model: string): Tool[] => [...toolsFor(model, settings), ...extras];
  const locks: ToolContext["locks"] = new Map();
  const benchFor = (own: ModelChain, subagent?: string): ToolContext => ({
    job,
    host,
    settings,
    locks,
    subagent,
    delegate,
    instructions: subagent ? openInstructions()[0] : instructions,
    resultChars: () => Math.min(MAX_RESULT_CHARS, own.window / 2),
  });

  async function delegate({ task, kind, model }: SubagentTask): Promise<string> {
    const title = titleOf(task);
    const subagent = subagents.has(title) ? `${title} (${subagents.size + 1})` : title;
    subagents.add(subagent);
    try {
      const work = kind ?? kindOfWork(task);
      const named = model ?? settings.models[work];
      const own = chainFrom(
        named ? findModel(named, providers) : (modelForWork(work, chain.model) ?? chain.model),
        chain.model,
      );
      warn(`A sub-agent on ${own.model.name} takes this: ${title}`);
      const subtask = new History(`${history.id}/${randomUUID()}`, host.conversation);
      subtask.add({ role: "user", text: task });
      const { text, finished } = await new Loop({
        chain: own,
        history: subtask,
        system: `${system}\n\n${SUBAGENT_ROLE}`,
        toolsFor: (name) => allTools(name).filter((it) => !it.mainOnly && (kind !== "reading" || it.readOnly)),
        context: benchFor(own, subagent),
        maxSteps,
        takeSteering: () => false,
      }).run();
      return finished ? text : `It stopped at its step limit.\n${text}`;
    } catch (error) {
      signal.throwIfAborted();
      return `It failed: ${messageOf(error)}`;
    } finally {
      for (const [path, holder] of locks) if (holder === subagent) locks.delete(path);
    }
  }

  const loop = new Loop({
    chain,
    history,
    system,
    toolsFor: allTools,
    context: benchFor(chain),
    maxSteps,
    takeSteering: listenForSteering(host, history),
  });
  try {
    const { text, finished } = await loop.run();
    if (finished) return { type: "finished", text };
    const message = `It reached the limit of ${maxSteps} steps before it was done. Rerun it to carry on, or raise --max-steps.`;
    return { type: "failed", failure: { kind: "budget", message }, text };
  } finally {
    host.emit({ type: "context", use: loop.contextUse() });
    await extensions.close();
  }
}

function listenForSteering(host: Host, history: History): () => boolean {
  const unread: Steer[] = [];
  void (async () => {
    for await (const steer of host.steering) unread.push(steer);
  })();
  return () => {
    const taken = unread.splice(0);
    for (const { text, attachments, delivered } of taken) {
      history.add({ role: "user", text: `The person says:\n${text}`, images: imagesIn(attachments) });
      delivered();
    }
    return taken.length > 0;
  };
}
