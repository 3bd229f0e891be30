import * as z from "zod/mini";
import { Refusal, TaskRefusal } from "../../core/errors.js";
import { refuseIfDone, refuseIfRunning } from "../../core/lifecycle.js";
import type { Task } from "../../core/task.js";
import type { TaskView } from "../../core/view.js";
import { type ActionContext, defineAction, PEOPLE } from "../../engine/actions/action.js";
import { flag, noVerify, optionalText, runNumber, taskId, toggle, treeId } from "../../engine/actions/fields.js";
import {
  boolean,
  choiceRequest,
  describeFlowOutput,
  number,
  string,
  stringOrNull,
  taskView,
  taskWith,
} from "../../engine/actions/outputs.js";
import { currentView } from "../../engine/actions/task-queries.js";
import { detectManualEdits } from "../../engine/files/manual-edits.js";
import { ForgeError, returning } from "../../forges/forge.js";
import { type Paint, plain, stateLabel } from "../../text/format.js";
import { listRemotes } from "../../workspace/remote.js";
import { renderEnding } from "../accept/text.js";
import { refuseIfStacked } from "../order/flow.js";
import { rememberTokens, remotesFor } from "./connection.js";
import { changePullRequest, openPullRequestOf } from "./flow.js";
import { openPullRequest, PullRequestEnded } from "./publish.js";
import { CI_STATES, describePullRequest, MERGING_STATES, type PullRequest, viewPullRequest } from "./state.js";
import { CI_START_MINUTES, noticeReopening, syncPullRequest } from "./sync.js";

describeFlowOutput(() => {
  const job = z.object({
    name: string,
    state: z.enum(["pending", "passed", "failed"]),
    url: stringOrNull,
    failsOnBase: boolean,
  });
  const pullRequest = z.object({
    url: string,
    number,
    head: string,
    conflicts: boolean,
    unpushed: boolean,
    jobs: z.array(job),
    state: z.enum(["open", "draft", "merged", "closed"]),
    review: z.enum(["none", "approved", "changes_requested"]),
    ci: z.enum(CI_STATES),
    merging: z.enum(MERGING_STATES),
    blocker: stringOrNull,
    problem: stringOrNull,
    retryAt: stringOrNull,
  });
  return { summary: { pullRequest: z.nullable(pullRequest) }, requests: { "pull-request": choiceRequest } };
});

function requireOpen(context: ActionContext, id: number): [Task, PullRequest] {
  const task = context.app.store.tasks.get(id);
  refuseIfDone(task);
  const pullRequest = openPullRequestOf(task);
  if (!pullRequest) throw new TaskRefusal(id, `has no open pull request. To open one: baton pr ${id}`);
  rememberTokens(context, task);
  return [task, pullRequest];
}

async function syncAndView(context: ActionContext, id: number): Promise<TaskView> {
  await syncPullRequest(context, id, { isRequested: true });
  return currentView(context, id);
}

function renderState(task: TaskView, paint: Paint): string {
  const { id, state, pullRequest, warnings } = task;
  const lines =
    task.ending || !pullRequest
      ? [renderEnding(task)]
      : [plain(pullRequest.url), ...describePullRequest(task).map(plain)];
  const now =
    state !== "in_review" && state !== "done" && `Task ${id}: ${stateLabel(state, paint)}. See: baton open ${id}`;
  return [...lines, ...warnings.map((it) => paint("yellow", `! ${plain(it)}`)), now].filter(Boolean).join("\n");
}

export const open = defineAction({
  name: "pr",
  summary: "Push the change, and open or update its pull request",
  input: z.object({
    task: taskId,
    draft: flag("--draft", "open it as a draft", toggle),
    message: flag("-m, --message <text>", "the commit message, whose subject is the title", optionalText),
    onto: flag("--onto <branch>", "open it against this branch", optionalText),
    force: flag("--force", "push it even if checks fail", toggle),
    noVerify,
    run: flag("--run <n>", "push this candidate of a race in place of the winner", z.optional(runNumber)),
    tree: flag("--tree <id>", "refuse unless the files are this tree", z.optional(treeId)),
  }),
  output: taskWith({ link: string }),
  access: PEOPLE,
  command: {
    usage: "pr <task>",
    help: {
      group: "Finish",
      example: "baton pr 4 --draft",
      summary: "Open a pull request, which the task then follows through CI and review to the merge",
    },
    interruptible: true,
    slash: ["pr"],
  },
  async run({ task, ...options }, context) {
    const { url } = await openPullRequest(context, task, { ...options, staysOpen: true }).catch(async (error) => {
      if (error.cause instanceof PullRequestEnded) await syncPullRequest(context, task);
      throw error;
    });
    return { ...currentView(context, task), link: url };
  },
  text: renderState,
});

export const sync = defineAction({
  name: "pr-sync",
  summary: "Look for new CI results and comments now, and act on them",
  input: z.object({ task: taskId }),
  output: taskView,
  access: PEOPLE,
  command: { usage: "pr <task> sync", interruptible: true },
  async run({ task }, context) {
    const { tasks } = context.app.store;
    const known = tasks.get(task);
    if (known.pullRequest && !known.ending)
      tasks.append(task, context.actor, await noticeReopening(known, remotesFor(context, known)));
    if (!(known.ending && known.pullRequest)) requireOpen(context, task);
    return syncAndView(context, task);
  },
  text: renderState,
  failed: ({ pullRequest, state }) => Boolean(pullRequest?.problem) && state === "in_review",
});

export const ready = defineAction({
  name: "pr-ready",
  summary: "Mark a draft pull request as ready for review",
  input: z.object({ task: taskId }),
  output: taskView,
  access: PEOPLE,
  command: { usage: "pr <task> ready" },
  async run({ task: id }, context) {
    const [task, pullRequest] = requireOpen(context, id);
    const forge = await remotesFor(context, task).forgeOf(pullRequest);
    if ((await forge.read(pullRequest.number)).state === "draft") await forge.markReady(pullRequest.number);
    return syncAndView(context, id);
  },
  text: renderState,
});

function requireMergeable(task: Task, { head, state }: PullRequest, seen: string | undefined): void {
  const { id } = task;
  refuseIfRunning(task);
  refuseIfStacked(task);
  if (seen && !head.startsWith(seen))
    throw new TaskRefusal(id, "has had another commit since you saw it. Nothing was merged.");
  if (state === "draft") throw new TaskRefusal(id, `is still a draft. Run: baton pr ${id} ready`);
  if (viewPullRequest(task)?.unpushed)
    throw new TaskRefusal(id, `has changes that its pull request lacks. Push them first: baton pr ${id}`);
}

export const merge = defineAction({
  name: "pr-merge",
  summary: "Merge the pull request, unless someone has pushed since Baton last read it",
  input: z.object({
    task: taskId,
    auto: flag("--auto", "merge it once CI, review and the forge's protection allow", toggle),
    head: flag("--head <commit>", "refuse unless the head is this commit", z.optional(treeId)),
  }),
  output: taskView,
  access: PEOPLE,
  command: { usage: "pr <task> merge" },
  async run({ task: id, auto, head: seen }, context) {
    const { tasks } = context.app.store;
    await detectManualEdits(context, id);
    const [task, pullRequest] = requireOpen(context, id);
    const { number, head, isPolled } = pullRequest;
    requireMergeable(task, pullRequest, seen);
    if (auto) {
      tasks.append(id, context.actor, [changePullRequest({ autoMerge: head, refusal: null })]);
      if (!isPolled) context.warn(`Polling is off, so it is merged only by: baton pr ${id} sync`);
      const view = await syncAndView(context, id);
      if (!view.ending && !tasks.get(id).pullRequest?.hasCi)
        context.warn(`No CI job has started. Baton waits for one until the commit is ${CI_START_MINUTES} minutes old.`);
      return view;
    }
    const forge = await remotesFor(context, task).forgeOf(pullRequest);
    // An answer that was lost may have been a yes.
    const outcome = await forge.merge(number, head).catch(returning("refused", "outage"));
    if (outcome === "queued") tasks.append(id, context.actor, [changePullRequest({ enqueued: head })]);
    const view = await syncAndView(context, id);
    if (!(outcome instanceof ForgeError) || view.pullRequest?.state === "merged") return view;
    if (outcome.kind === "outage") throw new Refusal(`${outcome.message} To see if it was merged: baton pr ${id} sync`);
    const cause =
      view.pullRequest?.head === head
        ? `${outcome.message}\nTo merge it once it can be: baton pr ${id} merge --auto`
        : `Someone has pushed to it meanwhile. Look again: baton diff ${id}`;
    throw new TaskRefusal(id, `was not merged. ${view.ending ? "Its pull request has been closed." : cause}`);
  },
  text: renderState,
});

export const remotes = defineAction({
  name: "remotes",
  summary: "List the git remotes to which a task could be pushed",
  input: z.object({ task: taskId }),
  output: z.array(string),
  access: PEOPLE,
  readOnly: true,
  async run({ task }, { app }) {
    const { workspace } = app.store.tasks.get(task);
    return workspace.kind === "worktree" ? listRemotes(workspace.repository) : [];
  },
});
