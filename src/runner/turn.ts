import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { runVetted } from "../agents/vetting.js";
import { areTrusted } from "../config/agent-files.js";
import type { Configuration } from "../config/load.js";
import type { Agent, Job, Outcome } from "../domain/agent.js";
import { costOf, sumCosts } from "../domain/apply.js";
import { splitCommitMessage } from "../domain/commit-message.js";
import { RunFailure } from "../domain/failure.js";
import type { Run, Task } from "../domain/task.js";
import { isMainLine, modeOf, workingFolder } from "../domain/task.js";
import type { Check } from "../domain/workspace.js";
import { decide } from "../policy/decide.js";
import { workspaceVariables } from "../workspace/dependencies/environment.js";
import { checkoutOf } from "../workspace/git.js";
import { recentSubjects } from "../workspace/history.js";
import { briefAsWritten, briefRun } from "./briefing.js";
import { putAsideLeftovers } from "./checks.js";
import { recordCommitMessage } from "./commit-message.js";
import { currentSituation } from "./gate.js";
import { openHooks } from "./hooks.js";
import { openHost } from "./host.js";
import { accountOf, noteOutcome } from "./limits.js";
import type { Sandbox } from "./sandbox.js";
import type { Shift } from "./shift.js";
import { hasFiles, recordChanges, requireFiles } from "./snapshots.js";
import { offerUndo } from "./undo.js";
import { startWatchdog } from "./watchdog.js";

/** How long an interrupted agent has to wind down before its processes get TERM, then KILL. */
const INTERRUPT_GRACE_MS = 2500;
const LAST_MESSAGES = 5;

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
export async function takeTurn(shift: Shift, turn: Turn): Promise<string> {
  const task = shift.journal.task();
  // Whatever got past the gate in a read-only run is undone.
  const isThrowaway = turn.agent.guard !== "full" && modeOf(task, turn.run) === "observe";
  try {
    return await converse(shift, turn);
  } finally {
    requireFiles(shift.journal.task());
    if (isThrowaway) await putAsideLeftovers(shift, task.workspace, task.checkpoint, "a read-only run");
    await recordChanges(shift.journal, turn.run, turn.checks);
    if (isMainLine(task.runs[turn.run - 1] as Run)) offerUndo(shift, turn.run);
    warnIfUnpriced(shift, turn);
  }
}

function warnIfUnpriced({ journal }: Shift, { agent, run }: Turn): void {
  const { choices, runs } = journal.task();
  const { usage, result } = runs[run - 1] as Run;
  if (choices.budget === undefined || result === null || typeof usage?.costUsd === "number") return;
  journal.append({
    type: "task.warned",
    topic: "unpriced",
    text: `The budget does not count ${agent.id}, whose cost is unknown.`,
  });
}

async function converse(shift: Shift, turn: Turn): Promise<string> {
  const { agent, run } = turn;
  let outcome = await attempt(shift, turn, conversationOf(turn, shift.journal.task()));
  if (outcome.type === "conversation-lost") {
    const text = `${agent.displayName} no longer has the earlier conversation, so it starts afresh with the brief.`;
    shift.journal.append({ type: "trace.notice", run, text });
    outcome = await attempt(shift, turn, undefined);
  }
  noteOutcome(
    shift.baton,
    accountOf(shift.baton, agent, turn.model),
    outcome.type === "failed" ? outcome.failure : undefined,
  );
  switch (outcome.type) {
    case "finished":
      return report(shift, turn, outcome.text);
    case "failed":
      if (outcome.text) shift.journal.append({ type: "run.reported", run, result: outcome.text });
      else keepLastWords(shift, run);
      throw new RunFailure(outcome.failure);
    case "conversation-lost":
      throw new RunFailure({ kind: "crashed", message: `${agent.displayName} could not start a conversation.` });
  }
}

async function report({ journal }: Shift, { run, script }: Turn, answer: string): Promise<string> {
  const task = journal.task();
  const writesCommit = !script && task.workspace.kind === "worktree" && modeOf(task, run) !== "observe";
  const { result, message } = writesCommit ? splitCommitMessage(answer) : { result: answer, message: undefined };
  journal.append({ type: "run.reported", run, result });
  if (writesCommit && hasFiles(task)) await recordCommitMessage(journal, run, message);
  return result;
}

function keepLastWords({ baton, journal }: Shift, run: number): void {
  const said: string[] = [];
  for (const event of baton.store.log.newestFirst(journal.task().id)) {
    if (event.type === "trace.message" && event.run === run && !event.subagent) said.unshift(event.text);
    if (said.length === LAST_MESSAGES || (event.type === "run.started" && event.run === run)) break;
  }
  if (said.length > 0) journal.append({ type: "run.cutOff", run, lastWords: said.join("\n") });
}

function conversationOf({ agent, run: number, script }: Turn, task: Task): Job["resume"] {
  const earlier = isMainLine(task.runs[number - 1] as Run) ? task.runs.filter(isMainLine) : [];
  const id = script
    ? script.conversation
    : earlier.findLast((run) => run.agent === agent.id && run.conversation)?.conversation;
  if (!id && !script && task.inherited?.agent === agent.id) return { ...task.inherited, costUsd: 0 };
  if (!id || !agent.can.resume) return undefined;
  const costs = task.runs.filter((run) => run.conversation === id).map((run) => run.usage?.costUsd ?? null);
  return { id, costUsd: sumCosts(costs) ?? 0 };
}

async function attempt(shift: Shift, turn: Turn, resume: Job["resume"]): Promise<Outcome> {
  const { agent, run, configuration, sandbox, checks } = turn;
  const { workspace, folder } = shift.journal.task();
  const brief = turn.script
    ? briefAsWritten(shift, run, turn.script.prompt(resume !== undefined), resume !== undefined)
    : await briefRun(shift, run, {
        checks,
        conversation: resume?.id,
        sandboxed: !sandbox.fault && agent.can.sandbox,
        hiddenCheckout: sandbox.hiddenCheckouts(workspace)[0],
        subjects: workspace.kind === "worktree" ? await recentSubjects(workspace) : [],
      });
  const situation = currentSituation(shift, run, sandbox);
  const search = decide(
    { tool: "web_search", operations: [{ type: "tool", name: "web_search", input: {} }] },
    situation,
  );
  const { attachments, choices } = shift.journal.task();
  const job: Job = {
    prompt: brief.text,
    workspace: workspace.path,
    checkout: workspace.kind === "folder" ? undefined : checkoutOf(workspace),
    cwd: workingFolder({ workspace, folder }),
    // An agent whose commands pass the gate gets these with each command. Its own process is not confined, so it must
    // not find programs in a folder that those commands can write.
    env: agent.can.sandbox ? shift.env : { ...shift.env, ...workspaceVariables(shift.env, workspace, folder) },
    scratch: await mkdtemp(join(tmpdir(), "baton-run-")),
    attachments: attachments.filter(({ afterRun }) => brief.whole || afterRun === run - 1),
    resume,
    model: turn.model ?? undefined,
    effort: choices.effort ?? undefined,
    maxSteps: choices.maxSteps,
    budgetUsd: choices.budget && choices.budget - (costOf(shift.journal.task()) ?? 0),
    projectTrusted: areTrusted(workspace.path, configuration.agentFiles),
    webSearch: search.decision === "allow",
    unreadable: sandbox.unreadable(situation),
  };

  const over = new AbortController();
  const signal = AbortSignal.any([shift.signal, over.signal]);
  const watchdog = startWatchdog(shift, run, configuration.settings.timeouts);
  // A stopped run still ends its session, so hooks get a moment more.
  const hooksOver = new AbortController();
  void graceAfter(shift.signal).then(() => hooksOver.abort());
  const fire = openHooks(shift, configuration, hooksOver.signal, run);
  const host = openHost({ ...shift, signal, abort: (reason) => over.abort(reason) }, run, sandbox, fire, watchdog.feed);
  try {
    await fire("session-start", { resumed: resume !== undefined });
    signal.throwIfAborted();
    const outcome = await Promise.race([runVetted(agent, job, host), graceAfter(signal)]);
    signal.throwIfAborted();
    return outcome as Outcome;
  } finally {
    host.close();
    over.abort();
    watchdog.stop();
    await fire("session-end").catch((error) => hooksOver.signal.aborted || shift.abort(error));
    await shift.journal.processes.end();
    await rm(job.scratch, { recursive: true, force: true });
  }
}

async function graceAfter(signal: AbortSignal): Promise<void> {
  if (!signal.aborted) await new Promise((resolve) => signal.addEventListener("abort", resolve, { once: true }));
  await delay(INTERRUPT_GRACE_MS, undefined, { ref: false });
}
