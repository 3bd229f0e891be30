import { findAgent, knownAgents } from "../../agents/registry.js";
import type { Configuration } from "../../config/load.js";
import type { Agent } from "../../domain/agent.js";
import { Refusal } from "../../domain/errors.js";
import { RunFailure } from "../../domain/failure.js";
import { jsonIn, type Seat } from "../../domain/opinions.js";
import { isMainLine, type Role, type RunPlace } from "../../domain/task.js";
import { checksOf, noChecksWarning, trustWarning } from "../configuration.js";
import { prepareWorkspace } from "../prepare.js";
import { guardWarning, type Route, route } from "../routing.js";
import { openSandbox } from "../sandbox.js";
import type { Shift } from "../shift.js";
import type { Turn } from "../turn.js";
import { takeTurn } from "../turn.js";

/** How a run on the task's own agent starts: choose it, record the run, and get the files and the sandbox ready. */
export async function beginRun(shift: Shift, role: Role, configuration: Configuration): Promise<Turn> {
  const chosen = await routeOrFail(shift, role, configuration);
  const model = shift.journal.task().choices.model ?? null;
  return readyRun(shift, recordRun(shift, role, chosen, model, configuration), configuration);
}

export type Recorded = Pick<Turn, "agent" | "run" | "model">;

export function recordRun<Who extends Pick<Agent, "id" | "guard">>(
  { journal }: Shift,
  role: Role,
  { agent, reason }: { agent: Who; reason: string },
  model: string | null,
  configuration: Configuration,
  place?: RunPlace,
): Omit<Recorded, "agent"> & { agent: Who } {
  const run = journal.task().runs.length + 1;
  journal.update((task) => [
    ...trustWarning(task, configuration),
    ...(isMainLine({ role }) && !task.chat && !task.assignment ? noChecksWarning(task, configuration) : []),
    ...guardWarning(task, agent),
    { type: "run.started", run, role, agent: agent.id, guard: agent.guard, routing: reason, model, place },
  ]);
  return { agent, run, model };
}

/** Records a run of a debate, race or review. One whose agent is missing fails like any other. */
export function seatRun(
  shift: Shift,
  role: Role,
  seat: Seat,
  configuration: Configuration,
  place?: RunPlace,
): Recorded {
  const agent = findAgent(knownAgents(configuration), seat.agent);
  if (!agent) throw new RunFailure({ kind: "unavailable", message: `There is no agent "${seat.agent}" any more.` });
  return recordRun(
    shift,
    role,
    { agent, reason: `it was named for the ${role === "candidate" ? "race" : role}` },
    seat.model,
    configuration,
    place,
  );
}

export async function readyRun(shift: Shift, recorded: Recorded, configuration: Configuration): Promise<Turn> {
  await prepareWorkspace(shift, configuration.settings, recorded.run);
  const sandbox = await openSandbox(shift, configuration.settings);
  return { ...recorded, configuration, sandbox, checks: checksOf(shift.journal.task(), configuration) };
}

/** Asks for an answer of a fixed shape, and once more if it has another. */
export async function askForShape<Shape>(
  shift: Shift,
  turn: Turn,
  prompt: string,
  shape: string,
  read: (answer: unknown) => Shape | undefined,
): Promise<Shape> {
  const whole = `${prompt}\n\n${shape}`;
  const first = read(jsonIn(await takeTurn(shift, { ...turn, script: { prompt: () => whole } })));
  if (first) return first;
  const conversation = shift.journal.task().runs[turn.run - 1]?.conversation;
  const again = {
    conversation,
    prompt: (resumed: boolean) => (resumed ? `Your answer was not in the required shape. ${shape}` : whole),
  };
  const second = read(jsonIn(await takeTurn(shift, { ...turn, script: again })));
  if (second) return second;
  throw new RunFailure({ kind: "crashed", message: `${turn.agent.displayName} twice answered in the wrong shape.` });
}

async function routeOrFail({ baton, journal }: Shift, role: Role, configuration: Configuration): Promise<Route> {
  try {
    return await route(baton, journal.task(), role, configuration);
  } catch (error) {
    throw error instanceof Refusal ? new RunFailure({ kind: "unavailable", message: error.message }) : error;
  }
}
