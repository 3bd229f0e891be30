import { Refusal, TaskRefusal } from "./errors.js";
import type { TaskEvent } from "./events.js";
import type { Failure } from "./failure.js";
import { askFlows, flowOf, requestHandler, traitsOf } from "./flow.js";
import { listPriceOf } from "./reducer.js";
import {
  type Answer,
  activeRun,
  type Grant,
  type Input,
  isBusyExternally,
  isExternal,
  isIdle,
  isPrimaryRun,
  type Request,
  type Run,
  type Step,
  type Task,
  type WarningTopic,
} from "./task.js";

// Each function here decides, from the task alone, which events come next. The caller appends them
// in the transaction in which it read the task, so two processes can never both act on one state.

export const STOPPED: Failure = { kind: "stopped", message: "It was stopped on request." };

/** Inputs that arrived after the run's brief and have not reached its agent, with their positions. */
export function undelivered(task: Task, run: Run): { input: Input; index: number }[] {
  const { parallel } = traitsOf(run.role);
  return task.inputs
    .map((input, index) => ({ input, index }))
    .filter(({ index }) => index >= run.briefed.inputs)
    .filter(({ input }) => input.deliveredTo === undefined || (parallel && input.deliveredTo !== run.number));
}

export function hasUnreadMessage(task: Task, run: Run): boolean {
  return undelivered(task, run).some(({ input }) => input.type === "message");
}

/** Whether the person has said something since the last run, as they can while a step with no agent is under way. */
export function hasUnreadInput(task: Task): boolean {
  const run = task.runs.findLast(isPrimaryRun);
  return run !== undefined && hasUnreadMessage(task, run);
}

/** The step that carries on after a person has spoken. The flow of the task's kind is asked first. */
export function continuation(task: Task): Step {
  const step = flowOf(task)?.nextStep?.(task) ?? askFlows((flow) => (flow.kind ? undefined : flow.nextStep?.(task)));
  return step ?? { role: "work" };
}

/** Ends the run, and with it whatever it had asked or been granted. */
export function endRun(task: Task, run: Run, failure: Failure | null): TaskEvent[] {
  const isItsOwn = (it: Request | Grant): boolean => !run.aside || it.run === run.number;
  return [
    ...task.requests.filter(isItsOwn).map(withdraw),
    ...task.grants.filter(isItsOwn).flatMap(endGrant),
    { type: "run.ended", run: run.number, failure },
  ];
}

/** Ends the work with a failure, unless the run was merely cut off while it dealt with a person. */
export function failWork(task: Task, cause: Failure): TaskEvent[] {
  // A worker that has landed its task may die, or be stopped, while it clears up.
  if (task.ending) return [{ type: "task.restored", state: { stopping: false } }];
  const failure = task.stopping ? STOPPED : cause;
  const run = activeRun(task);
  // The wake-up time is stored, so another worker can sleep in place of one that died.
  if (!run && task.next?.notBefore && failure.kind === "interrupted") return [];
  const again = !run && failure.kind === "interrupted" && repeatedStep(task);
  if (again) return [queue(again)];
  if (!run) return [...task.requests.map(withdraw), ...task.grants.flatMap(endGrant), { type: "task.failed", failure }];
  // A run with a worktree of its own starts over, so nothing that it asked can be carried on.
  const asides = task.runs.filter(({ aside, outcome }) => aside && outcome === null);
  if (asides.length > 0)
    return [...asides.flatMap((it) => endRun(task, it, failure)), { type: "task.failed", failure }];

  const cutOff = failure.kind === "interrupted" || failure.kind === "crashed";
  if (!cutOff || (task.requests.length === 0 && !owesAnswer(task, run))) {
    return [...endRun(task, run, failure), { type: "task.failed", failure }];
  }
  return [
    ...task.grants.filter((grant) => grant.usedIn !== undefined).flatMap(endGrant),
    { type: "run.ended", run: run.number, failure },
    ...(task.requests.length === 0 ? [queue(continuation(task))] : []),
  ];
}

/** A step that kills its worker every time must not hold a slot for ever. */
const MAX_REPEATS = 10;

function repeatedStep({ next }: Task): Step | undefined {
  const repeats = (next?.repeats ?? 0) + 1;
  return next && traitsOf(next.role).noAgent && repeats <= MAX_REPEATS ? { ...next, repeats } : undefined;
}

/** What the flows do next with a task that has come to rest. */
export function whenIdle(task: Task, newRequestId: () => string): TaskEvent[] {
  if (!isIdle({ ...task, failure: null })) return [];
  return askFlows((flow) => (task.failure ? flow.whenFailed : flow.whenIdle)?.(task, newRequestId)) ?? [];
}

function owesAnswer(task: Task, run: Run): boolean {
  return (
    task.grants.some((grant) => grant.run === run.number && grant.usedIn === undefined) ||
    undelivered(task, run).some(({ input }) => input.type === "answer" || input.type === "refusal")
  );
}

export function queue(step: Step): TaskEvent {
  return { type: "step.queued", step };
}

/** Ends the queued step with nothing to follow it. */
export const STEP_DROPPED: TaskEvent = { type: "step.dropped" };

/** Raises a warning, or clears it if `text` is null. There is no event if it already stands so. */
export function changeWarning({ warnings }: Task, topic: WarningTopic, text: string | null): TaskEvent[] {
  return text === (warnings[topic] ?? null) ? [] : [{ type: "task.warned", topic, text }];
}

export function withdraw({ id, summary }: Request): TaskEvent {
  return { type: "request.withdrawn", id, summary };
}

export function endGrant({ request, summary, usedIn }: Grant): TaskEvent[] {
  if (usedIn === undefined) return [{ type: "grant.ended", request, summary, how: "expired" }];
  const text = `This was approved and started in run ${usedIn}, but its outcome is unknown: ${summary}`;
  return [
    { type: "grant.ended", request, summary, how: "unknown" },
    { type: "fact.recorded", text: `${text}\nFind out what it did before you repeat it.` },
    { type: "task.warned", topic: "unknown-outcome", text },
  ];
}

export function pickRequest(task: Task, id: string | undefined): Request {
  const [first, ...others] = task.requests.filter((request) => id === undefined || request.id === id);
  if (first && others.length === 0) return first;
  const open = task.requests.map((request) => `\n  ${request.id}  ${request.summary}`).join("");
  if (first) throw new Refusal(`Task ${task.id} has several open requests. Name one with --request:${open}`);
  const missing = id ? `Request ${id} is not open on task ${task.id}` : `Task ${task.id} has no open request`;
  throw new Refusal(`${missing}: it may have been answered already. See: baton open ${task.id}`);
}

export function requireYesOrNo({ id }: Task, answer: Answer): void {
  if (answer.type === "answer")
    throw new Refusal(`Task ${id} asks for permission. Run: baton allow ${id}, or baton reject ${id}`);
}

export function answerRequest(task: Task, request: Request, answer: Answer): TaskEvent[] {
  if (request.kind === "decision" && answer.type === "allow") {
    throw new Refusal(`Task ${task.id} asks a question, not for permission. Run: baton answer ${task.id} "…"`);
  }
  if (request.kind === "permission") requireYesOrNo(task, answer);
  const answered: TaskEvent = { type: "request.answered", id: request.id, summary: request.summary, answer };
  const following = requestHandler(request.kind)?.answer(task, request, answer);
  if (following) return [answered, ...following];
  const needsNewRun = task.requests.length === 1 && !activeRun(task) && !isExternal(task);
  return needsNewRun ? [answered, queue(continuation(task))] : [answered];
}

/** The commit that an accept put on the target branch, if it did. */
export function landedCommit({ ending }: Pick<Task, "ending">): string | undefined {
  return ending?.how === "accepted" && !ending.pullRequest ? ending.commit : undefined;
}

export function refuseIfDone(task: Task): void {
  if (!task.ending) return;
  const undo = `baton ${landedCommit(task) ? "revert" : "reopen"} ${task.id}`;
  throw new TaskRefusal(task.id, `is already ${task.ending.how}. To take that back: ${undo}`);
}

/** Refuses unless the task is at rest, with its files in nobody's hands. */
export function refuseIfRunning(task: Task): void {
  const { id, next } = task;
  if (!next && !activeRun(task) && !isBusyExternally(task)) return;
  if (next?.isHeld) throw new TaskRefusal(id, `waits for other tasks, and has not started. See: baton open ${id}`);
  throw new TaskRefusal(id, `is still at work. Wait for it (baton wait ${id}) or stop it (baton stop ${id}) first.`);
}

export function requireAtRest(task: Task): void {
  refuseIfDone(task);
  refuseIfRunning(task);
}

export function overBudget({ choices: { budget }, runs }: Pick<Task, "choices" | "runs">): Failure | undefined {
  const spent = listPriceOf(runs);
  if (budget === undefined || spent < budget) return undefined;
  const pricing = runs.some(({ usage }) => usage?.listPriceUsd) ? ", at list prices" : "";
  const message = `It has used $${spent.toFixed(4)} of its $${budget} budget${pricing}. To go on, rerun it with a higher --budget.`;
  return { kind: "budget", message };
}
