import { findAgent, knownAgents } from "../../agents/registry.js";
import type { Configuration } from "../../config/load.js";
import type { Agent } from "../../core/agent.js";
import { jsonIn } from "../../core/answer.js";
import { Refusal } from "../../core/errors.js";
import { RunFailure } from "../../core/failure.js";
import { traitsOf } from "../../core/flow.js";
import type { Participant } from "../../core/participant.js";
import { isPrimaryRun, type Role, type RunPlacement, runAt } from "../../core/task.js";
import { checksOf, noChecksWarning, trustWarning } from "../configuration.js";
import { checkpointBeforeRun, prepareWorkspace } from "../files/prepare.js";
import { openSandbox, type Sandbox, whyNoSandbox } from "../sandbox/sandbox.js";
import type { StepContext } from "../worker/step-context.js";
import { guardWarning, route } from "./routing.js";
import { type Turn, takeTurn } from "./turn.js";

/** How a run on the task's own agent starts: choose it, record the run, and get the files and the sandbox ready. */
export async function beginRun(ctx: StepContext, role: Role, configuration: Configuration): Promise<Turn> {
  const chosen = await route(ctx.app, ctx.journal.task(), role, configuration).catch((error) => {
    throw error instanceof Refusal ? new RunFailure({ kind: "unavailable", message: error.message }) : error;
  });
  const model = ctx.journal.task().choices.model ?? null;
  return prepareRun(ctx, recordRun(ctx, role, chosen, model, configuration), configuration);
}

export type RecordedRun = Pick<Turn, "agent" | "run" | "model">;

export function recordRun<Who extends Pick<Agent, "id" | "guard" | "processSandbox">>(
  { journal }: StepContext,
  role: Role,
  { agent, reason }: { agent: Who; reason: string },
  model: string | null,
  configuration: Configuration,
  place?: RunPlacement,
): Omit<RecordedRun, "agent"> & { agent: Who } {
  const run = journal.task().runs.length + 1;
  journal.update((task) => [
    ...trustWarning(task, configuration),
    ...(isPrimaryRun({ role }) && !task.chat && !task.assignment ? noChecksWarning(task, configuration) : []),
    ...guardWarning(task, agent),
    { type: "run.started", run, role, agent: agent.id, guard: agent.guard, routing: reason, model, place },
  ]);
  return { agent, run, model };
}

/** Records a run of one of a flow's participants. One whose agent is missing fails like any other. */
export function recordParticipantRun(
  ctx: StepContext,
  role: Role,
  seat: Participant,
  configuration: Configuration,
  place?: RunPlacement,
): RecordedRun {
  const agent = findAgent(knownAgents(configuration), seat.agent);
  if (!agent) throw new RunFailure({ kind: "unavailable", message: `There is no agent "${seat.agent}" any more.` });
  const reason = `it was named for the ${traitsOf(role).parallel ? ctx.journal.task().kind : role}`;
  return recordRun(ctx, role, { agent, reason }, seat.model, configuration, place);
}

export async function prepareRun(ctx: StepContext, recorded: RecordedRun, configuration: Configuration): Promise<Turn> {
  const { settings } = configuration;
  const trial = whyNoSandbox(settings, ctx.env);
  if (ctx.journal.task().warnings["blocked-hosts"] && isPrimaryRun(runAt(ctx.journal.task(), recorded.run)))
    ctx.journal.append({ type: "task.warned", topic: "blocked-hosts", text: null });

  async function prepareDuringTrial(): Promise<Sandbox> {
    await recorded.agent.preload?.();
    await prepareWorkspace(ctx, settings, recorded.run);
    const checkpointing = checkpointBeforeRun(ctx.journal, recorded.run);
    // Even if the sandbox fails, the checkpoint must not be recorded after the run's end.
    const [, sandbox] = await Promise.all([checkpointing, openSandbox(ctx, settings, trial)]).finally(
      () => checkpointing,
    );
    return sandbox;
  }

  const [sandbox] = await Promise.all([prepareDuringTrial(), trial]);
  return { ...recorded, configuration, sandbox, checks: checksOf(ctx.journal.task(), configuration) };
}

/** Asks for an answer of a fixed shape, and once more if it has another. */
export async function askForJson<Shape>(
  ctx: StepContext,
  turn: Turn,
  prompt: string,
  shape: string,
  read: (answer: unknown) => Shape | undefined,
): Promise<Shape> {
  const whole = `${prompt}\n\n${shape}`;
  const first = read(jsonIn(await takeTurn(ctx, { ...turn, script: { prompt: () => whole } })));
  if (first) return first;
  const conversation = ctx.journal.task().runs[turn.run - 1]?.conversation;
  const again = {
    conversation,
    prompt: (resumed: boolean) => (resumed ? `Your answer was not in the required shape. ${shape}` : whole),
  };
  const second = read(jsonIn(await takeTurn(ctx, { ...turn, script: again })));
  if (second) return second;
  throw new RunFailure({ kind: "crashed", message: `${turn.agent.displayName} twice answered in the wrong shape.` });
}
