import type { Configuration } from "../../config/load.js";
import { decisionIn } from "../../domain/decision.js";
import type { TaskEvent } from "../../domain/events.js";
import { type Failure, RunFailure } from "../../domain/failure.js";
import { endRun, queue } from "../../domain/lifecycle.js";
import { labelOf, type Race, type Seat } from "../../domain/opinions.js";
import { returnedRuns } from "../../domain/placement.js";
import type { Run, Task } from "../../domain/task.js";
import type { Worktree } from "../../domain/workspace.js";
import { diffStat } from "../../workspace/changes.js";
import { planAside, removeCandidate, shiftAside } from "../aside.js";
import { conflictFailure, failureOfChecks } from "../check-failure.js";
import { followCommitMessage } from "../commit-message.js";
import { failureOf } from "../faults.js";
import { adoptCandidate } from "../rewind.js";
import type { Conclusion, Shift } from "../shift.js";
import { takeTurn } from "../turn.js";
import { checkWorkspace } from "../workspace-checks.js";
import { sendAway } from "./away.js";
import { type Recorded, readyRun, seatRun } from "./begin.js";

const latestOf = ({ runs }: Task, seat: number): Run | undefined =>
  runs.findLast((run) => run.role === "candidate" && run.seat === seat);

export function survivorsOf(task: Task): Run[] {
  return (task.race?.seats ?? [])
    .flatMap((_, seat) => latestOf(task, seat) ?? [])
    .filter(({ outcome }) => outcome === "succeeded");
}

/** Records the size of a candidate's change, and says why it is out, if it is. */
async function assess({ journal }: Shift, number: number): Promise<Failure | null> {
  const { workspace, runs } = journal.task();
  const { before, after, changedFiles, result, checks } = runs[number - 1] as Run;
  const stats = await diffStat(
    (workspace as Worktree).repository,
    before?.tree as string,
    (after ?? before)?.tree as string,
  );
  const total = (key: "added" | "removed"): number => stats.reduce((sum, file) => sum + (file[key] ?? 0), 0);
  journal.append({ type: "run.measured", run: number, lines: { added: total("added"), removed: total("removed") } });
  const question = decisionIn(result ?? "");
  if (question) return { kind: "checks", message: `It stopped to ask: ${question}` };
  if (changedFiles.length === 0) return { kind: "checks", message: "It changed nothing." };
  return (after && (await conflictFailure(journal.task(), after))) || failureOfChecks(journal.task(), checks);
}

async function compete(shift: Shift, recorded: Recorded, configuration: Configuration): Promise<Failure | null> {
  const turn = await readyRun(shift, recorded, configuration);
  const question = decisionIn(await takeTurn(shift, turn));
  const { run, checks, sandbox } = turn;
  const { runs } = shift.journal.task();
  const { after, changedFiles } = runs[run - 1] as Run;
  if (!question && changedFiles.length > 0)
    await checkWorkspace(shift, configuration.settings, checks, { files: after, run, sandbox });
  return assess(shift, run);
}

function placeOf({ baton, journal }: Shift, seat: number): [Seat, { seat: number; aside: Worktree }] {
  const { workspace, runs, race } = journal.task();
  return [
    race?.seats[seat] as Seat,
    { seat, aside: planAside(baton, workspace as Worktree, runs.length + 1, (workspace as Worktree).base) },
  ];
}

async function endCandidate({ journal }: Shift, number: number, failure: Failure | null): Promise<void> {
  // Without a last checkpoint, the worktree is all that holds its work.
  const { before, after, aside, node } = journal.task().runs[number - 1] as Run;
  if (after || !before || node) await removeCandidate(journal, aside as Worktree);
  journal.update((task) => endRun(task, task.runs[number - 1] as Run, failure));
}

async function runCandidate(whole: Shift, index: number, configuration: Configuration): Promise<void> {
  const [seat, place] = placeOf(whole, index);
  const recorded = seatRun(whole, "candidate", seat, configuration, place);
  const shift = shiftAside(whole, { number: recorded.run });
  const failure = await compete(shift, recorded, configuration).catch((error) => failureOf(whole.baton.home, error));
  await shift.journal.processes.end();
  await endCandidate(whole, recorded.run, failure);
}

/** Runs the candidates side by side. After an interruption, those that had finished keep their result. */
export async function runRaceStep(shift: Shift, configuration: Configuration): Promise<Conclusion> {
  const task = shift.journal.task();
  const wasCutOff = (seat: number): boolean =>
    ["interrupted", "stopped"].includes(latestOf(task, seat)?.failure?.kind ?? "");
  const seats = [...(task.race as Race).seats.keys()].filter(
    (seat) => survivorsOf(task).length === 0 || wasCutOff(seat),
  );
  const back = returnedRuns(task);
  for (const { number, failure } of back) await endCandidate(shift, number, failure ?? (await assess(shift, number)));
  if (back.length === 0 && task.choices.node) {
    for (const seat of seats) await sendAway(shift, "candidate", configuration, ...placeOf(shift, seat));
    if (seats.length > 0) return () => [];
  }
  const heats = await Promise.allSettled(
    (back.length > 0 ? [] : seats).map((seat) => runCandidate(shift, seat, configuration)),
  );
  shift.signal.throwIfAborted();
  for (const heat of heats) if (heat.status === "rejected") throw heat.reason;

  const [first, ...others] = survivorsOf(shift.journal.task());
  if (!first) throw new RunFailure(noWinner(shift.journal.task()));
  if (others.length > 0) return () => [queue({ role: "judge" })];
  return crown(shift, [
    { run: first.number, reason: "It alone finished and passed the checks, so no judge was called." },
  ]);
}

function noWinner(task: Task): Failure {
  const runs = (task.race as Race).seats.map((seat, index) => ({ seat, ...latestOf(task, index)?.failure }));
  const kind = runs.every((it) => it.kind === runs[0]?.kind) ? runs[0]?.kind : undefined;
  const causes = runs.map(({ seat, message = "" }) => `${labelOf(seat)}: ${message.split("\n")[0]}`);
  return { kind: kind ?? "checks", message: `No candidate passed, so there is no winner.\n${causes.join("\n")}` };
}

export async function crown({ journal }: Shift, ranking: Race["ranking"]): Promise<Conclusion> {
  journal.update(({ race }) => [{ type: "race.changed", race: { ...(race as Race), ranking } }]);
  await adoptCandidate(journal, ranking[0]?.run as number);
  await followCommitMessage(journal);
  return (): TaskEvent[] => [{ type: "step.dropped" }];
}
