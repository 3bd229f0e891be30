import type { Configuration } from "../../config/load.js";
import { Refusal } from "../../core/errors.js";
import type { TaskEvent } from "../../core/events.js";
import { overBudget, queue, STEP_DROPPED } from "../../core/lifecycle.js";
import { leadRun, type Task } from "../../core/task.js";
import type { StepRunner } from "../../engine/feature.js";
import { startHubIfAwaited } from "../../engine/hub-process.js";
import type { StepContext, StepResult } from "../../engine/worker/step-context.js";
import { Blocked } from "../accept/blocked.js";
import { prepareAcceptance } from "../accept/prepare.js";
import { describePlace } from "../comments/flow.js";
import { problemOf, remotesFor } from "./connection.js";
import { ask, changePublishing, changePullRequest, jobKey, openPullRequestOf, setWarning } from "./flow.js";
import { BranchConflict } from "./next-push.js";
import { describeUnknownForge, PUBLISHED, publish } from "./open.js";
import { unanswered } from "./replies.js";
import { takeInNews } from "./update.js";

const FIRST_RETRY_MS = 15_000;
const LONGEST_RETRY_MS = 30 * 60_000;
/** About an hour of trying, for a task that has no pull request yet to be polled by. */
const MAX_FAILURES = 8;

/** What the forge or git refuses fails no task. It shows there, and the step is tried again later. */
const retryingLater =
  (step: StepRunner): StepRunner =>
  (ctx, configuration) =>
    step(ctx, configuration).catch((error): StepResult => {
      if (!(error instanceof Refusal) || ctx.signal.aborted) throw error;
      return (task) => {
        const failures = (task.publishing?.failures ?? 0) + 1;
        const { retryAt: stated, ...cause } = problemOf(ctx.app, error);
        const retryAt = stated ?? Date.now() + Math.min(FIRST_RETRY_MS * 2 ** (failures - 1), LONGEST_RETRY_MS);
        if (openPullRequestOf(task))
          return [changePublishing({ failures, problem: { ...cause, retryAt } }), STEP_DROPPED];
        const warning = setWarning(`It has no pull request yet. ${cause.message}`);
        if (!cause.isTransient || failures > MAX_FAILURES) return [warning, PUBLISHED, STEP_DROPPED];
        const again = queue({ role: "pr-push", notBefore: retryAt, awaits: "the forge" });
        return [warning, changePublishing({ failures }), again, { type: "slot.released" }];
      };
    });

/** A hook, a secret or a check on the merged files has stopped the push, and the agent can put that right. */
function afterBlock(task: Task, { obstacle, message }: Blocked, { settings }: Configuration, id: string): TaskEvent[] {
  const pullRequest = openPullRequestOf(task);
  const blocked: TaskEvent[] = [{ type: "accept.blocked", obstacle }, PUBLISHED];
  const rounds = pullRequest?.rounds ?? task.runs.length - 1;
  if (rounds < settings.pullRequests.fixRounds && !overBudget(task))
    return [...blocked, changePullRequest({ rounds: rounds + 1 }), queue({ role: "work" })];
  if (!pullRequest) return [...blocked, STEP_DROPPED];
  return [
    ...blocked,
    STEP_DROPPED,
    ask(task, id, "The fix could not be pushed", { about: "unchanged", details: message }),
  ];
}

function afterPush(task: Task, isNew: boolean, id: string): TaskEvent[] {
  const disputed = unanswered(task).filter(({ reply }) => reply?.kind === "disagree");
  if (disputed.length > 0) {
    const details = disputed
      .map(
        ({ author, place, text, reply }) =>
          `${author}${place ? ` on ${describePlace(place)}` : ""}: ${text}\nThe agent: ${reply?.text}`,
      )
      .join("\n\n");
    const comments = disputed.map((it) => it.id);
    return [ask(task, id, "The agent disagrees with a reviewer", { about: "disagreement", details, comments })];
  }
  const pullRequest = openPullRequestOf(task);
  if (isNew || !pullRequest) return [];
  const { head, jobs, handled } = pullRequest;
  const failing = jobs.filter((it) => it.state === "failed" && !it.failsOnBase && handled.includes(jobKey(head, it)));
  if (failing.length === 0) return [];
  const summary = `CI fails (${failing.map(({ name }) => name).join(", ")}), and the agent changed nothing`;
  return [ask(task, id, summary, { about: "unchanged", details: leadRun(task)?.result ?? "" })];
}

async function push(ctx: StepContext, configuration: Configuration): Promise<StepResult> {
  const { journal, app } = ctx;
  const { draft, noVerify } = journal.task().publishing ?? {};
  try {
    const prepared = await prepareAcceptance(ctx, { pr: true, noVerify, unattended: true });
    const pushed = await publish(prepared, remotesFor(ctx, journal.task()), { draft });
    if (!openPullRequestOf(journal.task())) return () => [describeUnknownForge(pushed), PUBLISHED, STEP_DROPPED];
    startHubIfAwaited(app);
    return (task) => [PUBLISHED, STEP_DROPPED, ...afterPush(task, pushed.isNew, journal.newRequestId())];
  } catch (error) {
    if (error instanceof Blocked) return (task) => afterBlock(task, error, configuration, journal.newRequestId());
    if (error instanceof BranchConflict) return () => [PUBLISHED, queue({ role: "pr-update" })];
    throw error;
  }
}

const [pushStep, updateStep] = [retryingLater(push), retryingLater(takeInNews)];

export { pushStep as "pr-push", updateStep as "pr-update" };
