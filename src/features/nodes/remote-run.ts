import { findAgent, knownAgents } from "../../agents/registry.js";
import type { Configuration } from "../../config/load.js";
import { RunFailure } from "../../core/failure.js";
import type { Participant } from "../../core/opinions.js";
import type { Role, RunPlacement } from "../../core/task.js";
import { prepareWorkspace } from "../../engine/files/prepare.js";
import { contextForRun } from "../../engine/files/run-worktree.js";
import { beginRun, recordRun } from "../../engine/run/start.js";
import { type Turn, takeTurn } from "../../engine/run/turn.js";
import type { StepContext, StepResult } from "../../engine/worker/step-context.js";
import { startHubForNodes } from "../hub/process.js";
import { offerUndo } from "../rewind/undo.js";
import { returnedRuns } from "./state.js";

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
  const { run } = recordRun(ctx, role, { agent, reason }, model, configuration, {
    ...place,
    node: choices.node ?? "auto",
  });
  await prepareWorkspace(place?.aside ? contextForRun(ctx, { number: run }) : ctx, configuration.settings, run);
  startHubForNodes(ctx.app);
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
    ctx.journal.append({ type: "step.dropped" });
    offerUndo(ctx, back.number);
    if (back.failure) throw new RunFailure(back.failure);
    return conclude(ctx, { run: back.number, answer: back.result ?? "" }, configuration);
  }
  if (task.choices.node) return sendToNode(ctx, role, configuration);
  const turn = await beginRun(ctx, role, configuration);
  return conclude(ctx, { run: turn.run, answer: await takeTurn(ctx, turn), turn }, configuration);
}
