import { findAgent, knownAgents } from "../../agents/registry.js";
import type { Configuration } from "../../config/load.js";
import { RunFailure } from "../../domain/failure.js";
import type { Seat } from "../../domain/opinions.js";
import { returnedRuns } from "../../domain/placement.js";
import type { Role, RunPlace } from "../../domain/task.js";
import { shiftAside } from "../aside.js";
import { startHubForNodes } from "../hub-process.js";
import { prepareWorkspace } from "../prepare.js";
import type { Conclusion, Shift } from "../shift.js";
import { type Turn, takeTurn } from "../turn.js";
import { offerUndo } from "../undo.js";
import { beginRun, recordRun } from "./begin.js";

/** Records a run for a node, and checkpoints the files that it starts from. The hub then sends it. */
export async function sendAway(
  shift: Shift,
  role: Role,
  configuration: Configuration,
  seat?: Seat,
  place?: RunPlace,
): Promise<Conclusion> {
  const { choices, failover } = shift.journal.task();
  const { agent: id, model = null } = seat ?? choices;
  // Only the node may have this agent's manifest, and then nothing is promised about it.
  const agent = { id, guard: findAgent(knownAgents(configuration), id)?.guard ?? "none" };
  const reason = failover?.reason ?? "it was asked for";
  const { run } = recordRun(shift, role, { agent, reason }, model, configuration, {
    ...place,
    node: choices.node ?? "auto",
  });
  await prepareWorkspace(place?.aside ? shiftAside(shift, { number: run }) : shift, configuration.settings, run);
  startHubForNodes(shift.baton);
  return () => [];
}

/** A run that has had its say. `turn` is there if it ran on this machine. */
export interface Answered {
  run: number;
  answer: string;
  turn?: Turn;
}

/** Gets the task's agent to answer, here or on its node, and has `conclude` go on from there. */
export async function hereOrAway(
  shift: Shift,
  role: Role,
  configuration: Configuration,
  conclude: (shift: Shift, answered: Answered, configuration: Configuration) => Conclusion | Promise<Conclusion>,
): Promise<Conclusion> {
  const task = shift.journal.task();
  const [back] = returnedRuns(task);
  if (back) {
    shift.journal.append({ type: "step.dropped" });
    offerUndo(shift, back.number);
    if (back.failure) throw new RunFailure(back.failure);
    return conclude(shift, { run: back.number, answer: back.result ?? "" }, configuration);
  }
  if (task.choices.node) return sendAway(shift, role, configuration);
  const turn = await beginRun(shift, role, configuration);
  return conclude(shift, { run: turn.run, answer: await takeTurn(shift, turn), turn }, configuration);
}
