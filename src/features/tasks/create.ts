import { relative } from "node:path";
import type { Configuration } from "../../config/load.js";
import type { Effort } from "../../core/agent.js";
import { Refusal, UsageError } from "../../core/errors.js";
import type { TaskEvent } from "../../core/events.js";
import { listFiles } from "../../core/format.js";
import { queue } from "../../core/lifecycle.js";
import { defaultMode, type Mode } from "../../core/mode.js";
import type { Act } from "../../core/pack.js";
import {
  type AdoptedConversation,
  type Issue,
  isBusyExternally,
  type Role,
  type Step,
  type Task,
  type TaskKind,
  titleOf,
  type WarningTopic,
} from "../../core/task.js";
import type { TaskView } from "../../core/view.js";
import type { Repository, Workspace } from "../../core/workspace.js";
import type { ActionContext } from "../../engine/actions/action.js";
import { currentView } from "../../engine/actions/task-queries.js";
import { configurationFor, noChecksWarning, schedulingOf, trustWarning } from "../../engine/configuration.js";
import { callerEnvironment, saveEnvironment } from "../../engine/environment/task-environment.js";
import { outsideWorktrees } from "../../engine/files/task-location.js";
import { inspectAttachment, storeAttachments } from "../../engine/run/attachments.js";
import {
  confirmAgent,
  guardWarning,
  participantNamed,
  refuseIfNotPortable,
  refuseIfUnguarded,
} from "../../engine/run/routing.js";
import type { CommandContext } from "../../engine/worker/task-lock.js";
import type { Claim } from "../../store/claims.js";
import { isInside, realFolder, taskFolder } from "../../system/paths.js";
import { thisProcess } from "../../system/process-table.js";
import { planWorktree } from "../../workspace/branches.js";
import { tryGit } from "../../workspace/git.js";
import { describeHead, findRepository, type Head } from "../../workspace/repository.js";
import { type Base, resolveBase } from "../../workspace/target.js";
import { startHubIfNeeded } from "../hub/autostart.js";
import { registerRepository } from "../repos/registry.js";
import { lacksRequiredSpec } from "../specs/flow.js";

const FILES_NAMED = 5;

export interface NewTask {
  /** By default a change, or with `chat` a chat. */
  kind?: TaskKind;
  text: string;
  cwd: string;
  configFile?: string;
  agent?: string;
  model?: string;
  effort?: Effort;
  mode?: Mode;
  maxSteps?: number;
  budget?: number;
  /** With one, `agent` has been confirmed with the nodes. */
  node?: string;
  checks?: string[];
  attachments?: string[];
  /** The file that the request was read from, by its path in the repository. The task has no need of it. */
  requestFile?: string;
  inPlace?: boolean;
  /** The branch, tag or commit to start from, in place of HEAD. */
  base?: string;
  /** The same, for a caller that has worked it out. */
  start?: Base;
  hasForeignCode?: boolean;
  parent?: number;
  /** Whether its first step must wait for other tasks. It is asked as the task is made. */
  order?(task: Task, first: Step): TaskEvent[];
  /** Recorded before the first step. */
  events?(task: Task): TaskEvent[];
  /** It has no first step, and waits for something to happen. */
  startsIdle?: boolean;
  /** Draft a spec first. */
  spec?: boolean;
  review?: string;
  chat?: boolean;
  /** In place of the request's first line. */
  title?: string;
  act?: Act;
  issue?: Issue;
  inherited?: AdoptedConversation;
  /** The role of the first step, for a flow that runs on the task's own agent. */
  firstStep?: Role;
  /** The first events of a flow that picks its own agents. `agent` is then not used. */
  opening?(task: Task, configuration: Configuration): TaskEvent[];
  /** Whether the task that `opening` starts is to make a change, as a race is. */
  makesChange?: boolean;
  /** Claims the task for this process, in place of a background worker. */
  foreground?: boolean;
}

interface ProjectInfo {
  root: string;
  /** Where in the repository the person is, if not at its root. */
  folder?: string;
  repository?: Repository;
  head?: Head;
}

export interface Created {
  task: Task;
  claim: Claim | undefined;
  configuration: Configuration;
}

export async function createTask(command: CommandContext, options: NewTask): Promise<Created> {
  return (await prepareTask(command, options))();
}

/** Makes a task, by default where the person is and with their settings file, and reports it. */
export async function startTask(
  context: ActionContext,
  options: Partial<NewTask> & { text: string },
): Promise<TaskView> {
  const { task } = await createTask(context, { cwd: context.cwd, configFile: context.configFile, ...options });
  return currentView(context, task.id);
}

/** Does all that takes time or may be refused. What it returns makes the task, and can be part of a transaction. */
export async function prepareTask(command: CommandContext, options: NewTask): Promise<() => Created> {
  const { app, actor } = command;
  const { db, tasks, claims } = app.store;
  if (options.cwd === app.home.root) throw new UsageError("Pick a repository first, with /repos.");
  const project = await inspectProject(outsideWorktrees(app, options.cwd));
  const env = callerEnvironment(command, project.root);
  const base = options.start ?? (await baseOf(project, options));
  const configuration = configurationFor(app, { repo: project.root, configFile: options.configFile });
  const { settings } = configuration;
  const agent =
    options.opening || options.node
      ? undefined
      : confirmAgent(options.agent ?? settings.routing.default, configuration, env, options.model);
  const reviewer = options.review && participantNamed(options.review, configuration, env);
  if (reviewer && !project.head?.commit) throw new Refusal("A review needs a git repository with a commit.");
  const sources = (options.attachments ?? []).map((path) => inspectAttachment(options.cwd, path));
  const worktrees = realFolder(app.home.worktrees);

  startHubIfNeeded(app, settings, options.configFile);

  return () =>
    db.write(() => {
      const { id } = tasks.create((id) => {
        const title = titleOf(app.secrets.redact(options.title ?? options.text));
        const workspace = chooseWorkspace(project, options, base, {
          folder: worktrees,
          title,
          // The suffix keeps apart the refs of two homes that share a repository.
          key: `${id}-${Math.random().toString(16).slice(2, 6)}`,
        });
        const mode = options.mode ?? defaultMode(settings.mode, workspace.kind !== "worktree");
        if (options.node) refuseIfNotPortable(workspace);
        if (agent) refuseIfUnguarded(agent, options.spec ? "observe" : mode, workspace);
        const attachments = storeAttachments(sources, taskFolder(app.home, id));
        const { text: request, checks = [], configFile, model, effort, maxSteps, budget, chat, act, issue } = options;
        return {
          type: "task.created",
          origin: {
            kind: options.kind ?? (chat ? "chat" : "change"),
            title,
            request,
            repo: project.root,
            workspace,
            folder: project.folder,
            checks,
            attachments,
            configFile,
            chat,
            act,
            issue,
            hasForeignCode: options.hasForeignCode,
            parent: options.parent,
          },
          choices: {
            agent: agent?.id ?? ((options.node && options.agent) || "auto"),
            node: options.node,
            model,
            effort,
            mode,
            maxSteps,
            budget,
          },
          scheduling: schedulingOf(configuration),
        };
      }, actor);
      if (project.repository) registerRepository(app, project.root);
      const neighbour = tasks
        .inStates(["needs_you", "working"])
        .find((other) => other.workspace.path === project.root && hasBegun(other));
      const task = tasks.update(id, actor, (it) => [
        ...projectWarnings(project, it.workspace, options, neighbour),
        ...trustWarning(it, configuration),
        ...(makesChange(options) ? noChecksWarning(it, configuration) : []),
        ...(agent ? guardWarning(it, agent) : []),
        ...(reviewer ? [{ type: "review.wanted" as const, reviewer }] : []),
        ...(options.inherited ? [{ type: "conversation.inherited" as const, conversation: options.inherited }] : []),
        ...(options.events?.(it) ?? []),
        ...(options.opening?.(it, configuration) ?? firstStep(it, options, configuration)),
      ]);
      saveEnvironment(command, task, env);
      return { task, configuration, claim: options.foreground ? claims.take(id, "work", thisProcess()) : undefined };
    });
}

/** An imported plan or an offer of work may wait for the person before anything has run. */
const hasBegun = (task: Task): boolean => task.hasSlot || task.checkpoint !== null || isBusyExternally(task);

function firstStep(task: Task, options: NewTask, { settings }: Configuration): TaskEvent[] {
  const needsPlan = options.spec || lacksRequiredSpec(task, settings.requireSpec);
  const step: Step = { role: options.firstStep ?? (needsPlan ? "plan" : "work") };
  return options.startsIdle ? [] : (options.order?.(task, step) ?? [queue(step)]);
}

async function inspectProject(cwd: string): Promise<ProjectInfo> {
  const [found, status] = await Promise.allSettled([findRepository(cwd), describeHead({ root: cwd })]);
  if (found.status === "rejected") throw found.reason;
  if (!found.value) return { root: cwd };
  if (status.status === "rejected") throw status.reason;
  const repository = found.value;
  return { root: repository.root, folder: await subfolderOf(repository, cwd), repository, head: status.value };
}

/** An ignored folder is no part of a change, so a task started in one works at the root. */
async function subfolderOf(repository: Repository, cwd: string): Promise<string | undefined> {
  const folder = isInside(cwd, repository.root) ? relative(repository.root, cwd) : "";
  if (!folder) return undefined;
  const options = { env: { GIT_LITERAL_PATHSPECS: "0" } };
  const { code } = await tryGit(repository, ["check-ignore", "--quiet", "--", `./${folder}`], options);
  return code === 0 ? undefined : folder;
}

async function baseOf({ repository, head }: ProjectInfo, { base, inPlace }: NewTask): Promise<Base | undefined> {
  if (base === undefined) return head?.commit ? { base: head.commit, target: head.branch } : undefined;
  if (inPlace) throw new UsageError("--base needs a worktree, so it can't be used with --in-place. Leave one out.");
  if (!repository || !head) throw new UsageError("--base needs a git repository, and this folder is not in one.");
  return resolveBase(repository, base, head);
}

const makesChange = (options: NewTask): boolean =>
  options.makesChange ?? !(options.opening || options.firstStep || options.chat);

function chooseWorkspace(
  { root, repository }: ProjectInfo,
  options: NewTask,
  base: Base | undefined,
  naming: { folder: string; key: string; title: string },
): Workspace {
  if (!repository) return { kind: "folder", path: root };
  if (options.inPlace || !base) return { kind: "in-place", path: root, repository, key: naming.key };
  return planWorktree({ ...naming, repository, ...base });
}

function projectWarnings(
  { root, head }: ProjectInfo,
  workspace: Workspace,
  options: NewTask,
  neighbour: Task | undefined,
): TaskEvent[] {
  const warnings: TaskEvent[] = [];
  const warn = (topic: WarningTopic, text: string) => warnings.push({ type: "task.warned", topic, text });
  if (!head) {
    warn("no-worktree", `${root} is not a git repository, so the task runs in place, with no diff or rewind.`);
  } else if (workspace.kind === "in-place" && !options.inPlace) {
    warn("no-worktree", "The repository has no commit yet, so the task runs in place.");
  }
  if (workspace.kind === "worktree") {
    // Baton reads its own folder from the main checkout, committed or not.
    const unseen =
      head?.uncommitted.filter((path) => !path.startsWith(".baton/") && path !== options.requestFile) ?? [];
    const startsHere = workspace.base === head?.commit && workspace.target === head.branch;
    if (startsHere && unseen.length > 0) warn("uncommitted", uncommittedWarning(unseen));
    if (!workspace.target) warn("detached", "HEAD is detached, so there is no branch for accept to land on.");
  } else if (neighbour && !options.opening) {
    warn("shared-folder", `Task ${neighbour.id} is at work in the same folder, so their changes will mix.`);
  }
  return warnings;
}

function uncommittedWarning(paths: string[]): string {
  const named = listFiles(paths, FILES_NAMED);
  return `The worktree does not have your uncommitted work (${named}). To include it, commit first or use --in-place.`;
}
