import { findAgent, knownAgents } from "../../agents/registry.js";
import type { Configuration } from "../../config/load.js";
import { decisionIn } from "../../core/answer.js";
import { BATON, type StateEvent, type TaskEvent } from "../../core/events.js";
import { type Failure, RunFailure } from "../../core/failure.js";
import { traitsOf } from "../../core/flow.js";
import { continuation, endRun, failWork, queue, STEP_DROPPED } from "../../core/lifecycle.js";
import type { Participant } from "../../core/participant.js";
import { apply } from "../../core/reducer.js";
import { activeRun, isPrimaryRun, type Role, type Run, type RunPlacement, runAt, type Task } from "../../core/task.js";
import { checkChange } from "../checks/checks.js";
import { checkpointBeforeRun, prepareWorkspace } from "../files/prepare.js";
import { contextForRun } from "../files/run-worktree.js";
import { startHubIfAwaited } from "../hub-process.js";
import type { StepContext, StepResult } from "../worker/step-context.js";
import { namedAgent } from "./routing.js";
import { beginRun, prepareRun, recordRun } from "./start.js";
import { offerUndo, type Turn, takeTurn } from "./turn.js";

/** Records a run for a node, and checkpoints the files that it starts from. The hub then sends it. */
export async function sendToNode(
  ctx: StepContext,
  role: Role,
  configuration: Configuration,
  seat?: Participant,
  place?: RunPlacement,
): Promise<StepResult> {
  const { choices, failover } = ctx.journal.task();
  const { agent: id, model = null } = seat ?? choices;
  // Only the node may have this agent's manifest, and then nothing is promised about it.
  const agent = { id, guard: findAgent(knownAgents(configuration), id)?.guard ?? "none" };
  const reason = failover?.reason ?? "it was asked for";
  const onNode = { ...place, node: choices.node ?? "auto" };
  const { run } = recordRun(ctx, role, { agent, reason }, model, configuration, onNode);
  const own = place?.aside ? contextForRun(ctx, { number: run }) : ctx;
  await prepareWorkspace(own, configuration.settings, run);
  await checkpointBeforeRun(own.journal, run);
  startHubIfAwaited(ctx.app);
  return () => [];
}

/** A run that has had its say. `turn` is there if it ran on this machine. */
export interface AgentReply {
  run: number;
  answer: string;
  turn?: Turn;
}

/** Gets the task's agent to answer, here or on its node, and has `conclude` go on from there. */
export async function runLocallyOrOnNode(
  ctx: StepContext,
  role: Role,
  configuration: Configuration,
  conclude: (ctx: StepContext, answered: AgentReply, configuration: Configuration) => StepResult | Promise<StepResult>,
): Promise<StepResult> {
  const task = ctx.journal.task();
  const [back] = returnedRuns(task);
  if (back) {
    ctx.journal.append(STEP_DROPPED);
    offerUndo(ctx, back.number);
    if (back.failure) throw new RunFailure(back.failure);
    return conclude(ctx, { run: back.number, answer: back.result ?? "" }, configuration);
  }
  if (task.choices.node) return sendToNode(ctx, role, configuration);
  const turn = await beginRun(ctx, role, configuration);
  return conclude(ctx, { run: turn.run, answer: await takeTurn(ctx, turn), turn }, configuration);
}

// A run on a node. Home starts and ends it; in between it is away, and no process at home waits for it.

/** Takes the run back. Once all are back, a worker at home is to conclude the step. */
export function returnRun(task: Task, number: number, failure: Failure | null): TaskEvent[] {
  const run = runAt(task, number);
  const back: StateEvent = { type: "run.returned", run: number, failure };
  const wasCutOff = failure && ["interrupted", "crashed", "stopped"].includes(failure.kind);
  if (task.away.length > 1) return [back];
  if (wasCutOff && (isPrimaryRun(run) || task.stopping))
    return [back, ...failWork(apply(task, back, BATON, 0), failure)];
  return [back, queue(isPrimaryRun(run) ? { role: run.role } : continuation(task))];
}

/** The runs that are back from a node, and still to be concluded. */
export const returnedRuns = ({ runs, away }: Task): Run[] =>
  runs.filter(({ node, outcome, number }) => node && outcome === null && !away.includes(number));

/** On a node: does the one run that home has sent. What follows from it is home's to decide. */
export async function runAssignedStep(ctx: StepContext, configuration: Configuration): Promise<StepResult> {
  const run = activeRun(ctx.journal.update(() => [STEP_DROPPED]));
  if (!run) return () => [];
  const { number, model, role } = run;
  const agent = await Promise.resolve()
    .then(() => namedAgent(run.agent, configuration, ctx.app.env, model))
    .catch(({ message }) => Promise.reject(new RunFailure({ kind: "unavailable", message })));
  const turn = await prepareRun(ctx, { agent, run: number, model }, configuration);
  const answer = await takeTurn(ctx, turn);
  if (!traitsOf(role).readOnly && decisionIn(answer) === undefined) await checkChange(ctx, turn);
  return (task) => endRun(task, run, null);
}
