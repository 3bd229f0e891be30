import type { Configuration } from "../../config/load.js";
import { decisionIn } from "../../core/decision.js";
import { type Failure, RunFailure } from "../../core/failure.js";
import { endRun, queue, STEP_DROPPED } from "../../core/lifecycle.js";
import { labelOf, type Participant } from "../../core/participant.js";
import { type Run, runAt, type Task } from "../../core/task.js";
import type { Worktree } from "../../core/workspace.js";
import { checkWorkspace } from "../../engine/checks/checks.js";
import { conflictFailure, failureOfChecks } from "../../engine/checks/failures.js";
import { failureOf } from "../../engine/errors.js";
import { contextForRun, planRunWorktree, removeCandidate } from "../../engine/files/run-worktree.js";
import { followCommitMessage } from "../../engine/run/commit-message.js";
import { returnedRuns, sendToNode } from "../../engine/run/remote.js";
import { prepareRun, type RecordedRun, recordParticipantRun } from "../../engine/run/start.js";
import { takeTurn } from "../../engine/run/turn.js";
import type { StepContext, StepResult } from "../../engine/worker/step-context.js";
import { diffStat } from "../../workspace/changes.js";
import { planFirst } from "../specs/steps.js";
import type { Race } from "./flow.js";
import { rankCandidates } from "./judge.js";
import { adoptCandidate } from "./winner.js";

const latestOf = ({ runs }: Task, seat: number): Run | undefined =>
  runs.findLast((run) => run.role === "candidate" && run.seat === seat);

function passingCandidates(task: Task): Run[] {
  return (task.race?.seats ?? [])
    .flatMap((_, seat) => latestOf(task, seat) ?? [])
    .filter(({ outcome }) => outcome === "succeeded");
}

/** Records the size of a candidate's change, and says why it is out, if it is. */
async function assess({ journal }: StepContext, number: number): Promise<Failure | null> {
  const { workspace, runs } = journal.task();
  const { before, after, changedFiles, result, checks } = runs[number - 1] as Run;
  const { repository } = workspace as Worktree;
  const stats = await diffStat(repository, before?.tree as string, (after ?? before)?.tree as string);
  const total = (key: "added" | "removed"): number => stats.reduce((sum, file) => sum + (file[key] ?? 0), 0);
  journal.append({ type: "run.measured", run: number, lines: { added: total("added"), removed: total("removed") } });
  const question = decisionIn(result ?? "");
  if (question) return { kind: "checks", message: `It stopped to ask: ${question}` };
  if (changedFiles.length === 0) return { kind: "checks", message: "It changed nothing." };
  return (after && (await conflictFailure(journal.task(), after))) || failureOfChecks(journal.task(), checks);
}

async function compete(ctx: StepContext, recorded: RecordedRun, configuration: Configuration): Promise<Failure | null> {
  const turn = await prepareRun(ctx, recorded, configuration);
  const question = decisionIn(await takeTurn(ctx, turn));
  const { run, checks, sandbox } = turn;
  const { runs } = ctx.journal.task();
  const { after, changedFiles } = runs[run - 1] as Run;
  if (!question && changedFiles.length > 0)
    await checkWorkspace(ctx, configuration.settings, checks, { files: after, run, sandbox });
  return assess(ctx, run);
}

function placeOf({ app, journal }: StepContext, seat: number): [Participant, { seat: number; aside: Worktree }] {
  const { workspace, runs, race } = journal.task();
  const aside = planRunWorktree(app, workspace as Worktree, runs.length + 1, (workspace as Worktree).base);
  return [race?.seats[seat] as Participant, { seat, aside }];
}

async function endCandidate({ journal }: StepContext, number: number, failure: Failure | null): Promise<void> {
  // Without a last checkpoint, the worktree is all that holds its work.
  const { before, after, aside, node } = runAt(journal.task(), number);
  if (after || !before || node) await removeCandidate(journal, aside as Worktree);
  journal.update((task) => endRun(task, runAt(task, number), failure));
}

async function runCandidate(whole: StepContext, index: number, configuration: Configuration): Promise<void> {
  const [seat, place] = placeOf(whole, index);
  const recorded = recordParticipantRun(whole, "candidate", seat, configuration, place);
  const ctx = contextForRun(whole, { number: recorded.run });
  const failure = await compete(ctx, recorded, configuration).catch((error) => failureOf(whole.app.home, error));
  await ctx.journal.processes.end();
  await endCandidate(whole, recorded.run, failure);
}

/** Runs the candidates side by side. After an interruption, those that had finished keep their result. */
export async function candidate(ctx: StepContext, configuration: Configuration): Promise<StepResult> {
  const planning = planFirst(ctx, configuration);
  if (planning) return planning;
  const task = ctx.journal.task();
  const wasCutOff = (seat: number): boolean =>
    ["interrupted", "stopped"].includes(latestOf(task, seat)?.failure?.kind ?? "");
  const seats = [...(task.race as Race).seats.keys()].filter(
    (seat) => passingCandidates(task).length === 0 || wasCutOff(seat),
  );
  const back = returnedRuns(task);
  for (const { number, failure } of back) await endCandidate(ctx, number, failure ?? (await assess(ctx, number)));
  if (back.length === 0 && task.choices.node) {
    for (const seat of seats) await sendToNode(ctx, "candidate", configuration, ...placeOf(ctx, seat));
    if (seats.length > 0) return () => [];
  }
  const seatsHere = back.length > 0 ? [] : seats;
  const results = await Promise.allSettled(seatsHere.map((seat) => runCandidate(ctx, seat, configuration)));
  ctx.signal.throwIfAborted();
  for (const result of results) if (result.status === "rejected") throw result.reason;

  const [first, ...others] = passingCandidates(ctx.journal.task());
  if (!first) throw new RunFailure(noWinner(ctx.journal.task()));
  if (others.length > 0) return () => [queue({ role: "judge" })];
  const reason = "It alone finished and passed the checks, so no judge was called.";
  await declareWinner(ctx, [{ run: first.number, reason }]);
  return () => [STEP_DROPPED];
}

export async function judge(ctx: StepContext, configuration: Configuration): Promise<StepResult> {
  const { run, ranking } = await rankCandidates(ctx, passingCandidates(ctx.journal.task()), configuration);
  await declareWinner(ctx, ranking);
  return (task) => endRun(task, runAt(task, run), null);
}

function noWinner(task: Task): Failure {
  const runs = (task.race as Race).seats.map((seat, index) => ({ seat, ...latestOf(task, index)?.failure }));
  const kind = runs.every((it) => it.kind === runs[0]?.kind) ? runs[0]?.kind : undefined;
  const causes = runs.map(({ seat, message = "" }) => `${labelOf(seat)}: ${message.split("\n")[0]}`);
  return { kind: kind ?? "checks", message: `No candidate passed, so there is no winner.\n${causes.join("\n")}` };
}

async function declareWinner({ journal }: StepContext, ranking: Race["ranking"]): Promise<void> {
  journal.update(({ race }) => [{ type: "race.changed", race: { ...(race as Race), ranking } }]);
  await adoptCandidate(journal, ranking[0]?.run as number);
  await followCommitMessage(journal);
}
