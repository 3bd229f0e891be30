import { setTimeout as delay } from "node:timers/promises";
import { runValidated } from "../../agents/event-validation.js";
import { AGENT_FACTS } from "../../agents/facts.js";
import type { Configuration } from "../../config/load.js";
import { areTrusted } from "../../config/trust.js";
import type { Agent, Job, Outcome } from "../../core/agent.js";
import { splitCommitMessage } from "../../core/commit-message.js";
import { RunFailure } from "../../core/failure.js";
import { listPriceOf } from "../../core/reducer.js";
import {
  isPrimaryRun,
  lastCompaction,
  modeOf,
  runAt,
  runsSinceCompaction,
  type Task,
  workingFolder,
} from "../../core/task.js";
import type { Check } from "../../core/workspace.js";
import { decide } from "../../policy/decide.js";
import { checkoutOf } from "../../workspace/git.js";
import { recentSubjects } from "../../workspace/repository.js";
import { revertLeftovers } from "../checks/checks.js";
import { taskVariables } from "../checks/project-command.js";
import { environmentForAgent } from "../environment/forge-tokens.js";
import { hasFiles, recordChanges, requireFiles } from "../files/snapshots.js";
import { type RunSandbox, withRunSandbox } from "../sandbox/run-sandbox.js";
import type { Sandbox } from "../sandbox/sandbox.js";
import type { StepContext } from "../worker/step-context.js";
import { briefAsWritten, briefRun } from "./brief.js";
import { recordCommitMessage } from "./commit-message.js";
import { Patience } from "./failover.js";
import { openHooks } from "./hooks.js";
import { openHost } from "./host.js";
import { startWatchdog } from "./limits.js";
import { accountOf, recordRateLimit } from "./routing.js";

/** How long an interrupted agent has to wind down before its processes get TERM, then KILL. */
const INTERRUPT_GRACE_MS = 2500;
const LAST_MESSAGES = 5;
const WEB_SEARCH = { tool: "web_search", operations: [{ type: "tool" as const, name: "web_search", input: {} }] };
const CARRY_ON = {
  text: "The model service was unavailable for a while. Whatever ran in the background has ended. Carry on from where you were.",
  whole: false,
};

interface Attempt {
  resume?: Job["resume"];
  patience: Patience;
  /** The conversation already has the brief. */
  carriesOn?: boolean;
}

export interface Turn {
  agent: Agent;
  run: number;
  configuration: Configuration;
  sandbox: Sandbox;
  checks: Check[];
  model: string | null;
  /** For a run that is not sent the task's brief: its own prompt, and the conversation that it continues. */
  script?: { conversation?: string | null; prompt(resumed: boolean): string };
}

/** Briefs the agent, checkpoints what it leaves, and returns its final text. Throws if it does not finish. */
export async function takeTurn(ctx: StepContext, turn: Turn): Promise<string> {
  const task = ctx.journal.task();
  // Whatever got past the gate in a read-only run is undone.
  const isThrowaway = turn.agent.guard !== "full" && modeOf(task, turn.run) === "observe";
  try {
    return await converse(ctx, turn);
  } finally {
    requireFiles(ctx.journal.task());
    if (isThrowaway) await revertLeftovers(ctx, task.workspace, task.checkpoint, "a read-only run");
    await recordChanges(ctx.journal, turn.run, turn.checks);
    if (isPrimaryRun(runAt(task, turn.run))) offerUndo(ctx, turn.run);
    warnIfUnpriced(ctx, turn);
  }
}

function warnIfUnpriced({ journal }: StepContext, { agent, run }: Turn): void {
  const task = journal.task();
  const { usage, result, payment } = runAt(task, run);
  const price = payment === "subscription" ? usage?.listPriceUsd : usage?.costUsd;
  if (task.choices.budget === undefined || result === null || typeof price === "number") return;
  const text = `The budget does not count ${agent.id}, whose cost is unknown.`;
  journal.append({ type: "task.warned", topic: "unpriced", text });
}

async function converse(ctx: StepContext, turn: Turn): Promise<string> {
  const { agent, run } = turn;
  const patience = new Patience(ctx, run, turn.configuration);
  const outcome = await attemptPatiently(ctx, turn, patience);
  const account = accountOf(ctx.app, agent, turn.model);
  recordRateLimit(ctx.app, account, outcome.type === "failed" ? outcome.failure : undefined);
  switch (outcome.type) {
    case "finished":
      if (!outcome.isPlan) return report(ctx, turn, outcome.text);
      ctx.journal.append({ type: "run.reported", run, result: outcome.text, isPlan: true });
      return outcome.text;
    case "failed":
      if (outcome.text) ctx.journal.append({ type: "run.reported", run, result: outcome.text });
      else keepLastWords(ctx, run);
      throw new RunFailure(patience.explain(outcome.failure));
    case "conversation-lost":
      throw new RunFailure({ kind: "crashed", message: `${agent.displayName} could not start a conversation.` });
  }
}

/** Tries again after an outage, and starts afresh if the agent has lost the conversation. */
async function attemptPatiently(ctx: StepContext, turn: Turn, patience: Patience): Promise<Outcome> {
  const { agent, run } = turn;
  let next: Attempt = { resume: conversationOf(turn, ctx.journal.task()), patience };
  for (;;) {
    const outcome = await withRunSandbox(ctx, turn, (sandbox) => runAgent(ctx, turn, sandbox, next));
    if (outcome.type === "conversation-lost" && next.resume) {
      const text = `${agent.displayName} no longer has the earlier conversation, so it starts afresh with the brief.`;
      ctx.journal.append({ type: "trace.notice", run, text });
      next = { patience };
    } else if (outcome.type === "failed" && (await patience.waitOut(outcome.failure))) {
      const task = ctx.journal.task();
      const id = agent.can.resume && task.runs[run - 1]?.conversation;
      const resume = id ? { ...resuming(task, id), isPlanning: outcome.wasPlanning } : undefined;
      // An ACP agent may have dropped the prompt along with the failed request.
      next = { resume, patience, carriesOn: Boolean(id) && agent.kind !== "acp" };
    } else return outcome;
  }
}

async function report({ journal }: StepContext, { run, script }: Turn, answer: string): Promise<string> {
  const task = journal.task();
  const writesCommit = !script && task.workspace.kind === "worktree" && modeOf(task, run) !== "observe";
  const { result, message } = writesCommit ? splitCommitMessage(answer) : { result: answer, message: undefined };
  journal.append({ type: "run.reported", run, result });
  if (writesCommit && hasFiles(task)) await recordCommitMessage(journal, run, message);
  return result;
}

function keepLastWords({ app, journal }: StepContext, run: number): void {
  const said: string[] = [];
  for (const event of app.store.log.newestFirst(journal.task().id)) {
    if (event.type === "trace.message" && event.run === run && !event.subagent) said.unshift(event.text);
    if (said.length === LAST_MESSAGES || (event.type === "run.started" && event.run === run)) break;
  }
  if (said.length > 0) journal.append({ type: "run.cutOff", run, lastWords: said.join("\n") });
}

function conversationOf({ agent, run: number, script }: Turn, task: Task): Job["resume"] {
  const earlier = isPrimaryRun(runAt(task, number)) ? runsSinceCompaction(task).filter(isPrimaryRun) : [];
  const id = script
    ? script.conversation
    : earlier.findLast((run) => run.agent === agent.id && run.conversation)?.conversation;
  if (!id && !script && !lastCompaction(task) && task.inherited?.agent === agent.id)
    return { ...task.inherited, costUsd: 0 };
  if (!id || !agent.can.resume) return undefined;
  return resuming(task, id);
}

const resuming = ({ runs }: Task, id: string): NonNullable<Job["resume"]> => ({
  id,
  costUsd: listPriceOf(runs.filter(({ conversation }) => conversation === id)),
});

async function runAgent(
  ctx: StepContext,
  turn: Turn,
  sandbox: RunSandbox,
  { resume, patience, carriesOn }: Attempt,
): Promise<Outcome> {
  const { agent, run, configuration, checks } = turn;
  const { workspace, folder } = ctx.journal.task();
  const confined = sandbox.describe();
  const brief = carriesOn
    ? CARRY_ON
    : turn.script
      ? briefAsWritten(ctx, run, turn.script.prompt(resume !== undefined), resume !== undefined)
      : await briefRun(ctx, run, {
          checks,
          conversation: resume?.id,
          sandboxed: confined && (sandbox.holdsAgent ? "process" : "commands"),
          hiddenCheckout: turn.sandbox.hiddenCheckouts(workspace)[0],
          subjects: workspace.kind === "worktree" ? await recentSubjects(workspace) : [],
        });
  const policyContext = sandbox.policyContext();
  const { attachments, choices } = ctx.journal.task();
  const cwd = workingFolder({ workspace, folder });
  const env = environmentForAgent(ctx.env, agent.id, configuration);
  const job: Job = {
    prompt: brief.text,
    workspace: workspace.path,
    checkout: workspace.kind === "folder" ? undefined : checkoutOf(workspace),
    cwd,
    // An agent whose commands pass the gate gets these with each command. Its own process is not confined, so it must
    // not find programs in a folder that those commands can write.
    env: agent.can.sandbox ? env : { ...env, ...taskVariables(env, workspace, folder) },
    scratch: sandbox.scratch,
    sandbox: confined,
    attachments: attachments.filter(({ afterRun }) => !carriesOn && (brief.whole || afterRun === run - 1)),
    resume,
    model: turn.model ?? undefined,
    effort: choices.effort ?? undefined,
    maxSteps: choices.maxSteps,
    retryMs: patience.agentRetryMs,
    mayPlan: !turn.script && isPrimaryRun(runAt(ctx.journal.task(), run)),
    budgetUsd: choices.budget && choices.budget - listPriceOf(ctx.journal.task().runs),
    projectTrusted: areTrusted(workspace.path, cwd, configuration.agentFiles, AGENT_FACTS.settingsFiles),
    webSearch: decide(WEB_SEARCH, policyContext).decision === "allow",
    unreadable: sandbox.unreadable(policyContext),
  };

  const over = new AbortController();
  const signal = AbortSignal.any([ctx.signal, over.signal]);
  const watchdog = startWatchdog(ctx, run, configuration.settings.timeouts);
  // A stopped run still ends its session, so hooks get a moment more.
  const hooksOver = new AbortController();
  void graceAfter(ctx.signal).then(() => hooksOver.abort());
  const fire = openHooks(ctx, configuration, hooksOver.signal, run);
  const host = openHost({ ...ctx, signal, abort: (reason) => over.abort(reason) }, run, sandbox, fire, ({ type }) => {
    watchdog.feed();
    // Half a message is no progress: the connection may drop at that point every time.
    if (type === "tool.finished") patience.reset();
  });
  try {
    await fire("session-start", { resumed: resume !== undefined });
    signal.throwIfAborted();
    const running = runValidated(agent, job, host);
    // Such a run nearly always has commands to run.
    const makesChange = workspace.kind === "worktree" && policyContext.mode !== "observe";
    if (makesChange && confined && !sandbox.holdsAgent) sandbox.warmUp();
    const outcome = await Promise.race([running, graceAfter(signal)]);
    signal.throwIfAborted();
    return outcome as Outcome;
  } finally {
    host.close();
    over.abort();
    watchdog.stop();
    await fire("session-end").catch((error) => hooksOver.signal.aborted || ctx.abort(error));
  }
}

async function graceAfter(signal: AbortSignal): Promise<void> {
  if (!signal.aborted) await new Promise((resolve) => signal.addEventListener("abort", resolve, { once: true }));
  await delay(INTERRUPT_GRACE_MS, undefined, { ref: false });
}

/** An agent that reports no single edits is undone a run at a time. */
export function offerUndo({ app, journal }: StepContext, run: number): void {
  const { id, runs } = journal.task();
  const { edits } = app.store;
  if (runs[run - 1]?.changedFiles.length && !edits.list(id).some((edit) => edit.run === run))
    journal.keep(() => edits.add(id, run));
}
