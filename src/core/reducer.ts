import type { Usage } from "./agent.js";
import { isMessageRefused, messageAt } from "./commit-message.js";
import type { Actor, FlowEvents, StateEvent, TaskCreated } from "./events.js";
import { mergeFlows, requestHandler } from "./flow.js";
import { REACH_PREFIX } from "./hosts.js";
import { approvalKey } from "./operation.js";
import type { Answer, Input, Request, Run, Snapshot, Task } from "./task.js";

export function createTask(id: number, { origin, choices, scheduling }: TaskCreated, at: number): Task {
  return {
    ...mergeFlows((flow) => flow.initial),
    ...origin,
    id,
    createdAt: at,
    updatedAt: at,
    choices,
    scheduling,
    inputs: [],
    requests: [],
    grants: [],
    approved: [],
    inherited: null,
    isRemote: false,
    runs: [],
    away: [],
    next: null,
    failover: null,
    hasSlot: false,
    stopping: false,
    failure: null,
    warnings: {},
    setupDone: false,
    checkpoint: null,
    rewoundFrom: [],
    checkEdits: [],
    obstacle: null,
    conflicts: [],
    landing: null,
    ending: null,
    worktreeRemoved: false,
    collected: false,
  } as Task;
}

/** The task after one more event. The store keeps the result, so reading a task replays nothing. */
export function apply(task: Task, event: StateEvent, actor: Actor, at: number): Task {
  const inFlows = mergeFlows((flow) => flow.apply?.[event.type]?.(task, event as never));
  return { ...task, ...changesFor(task, event, actor, at), ...inFlows, updatedAt: at };
}

function changesFor(task: Task, event: StateEvent, actor: Actor, at: number): Partial<Task> {
  const addInput = (input: Input): Partial<Task> => ({ inputs: [...task.inputs, input] });
  const changeRun = (number: number, change: (run: Run) => Partial<Run>): Partial<Task> => ({
    runs: task.runs.map((run) => (run.number === number ? { ...run, ...change(run) } : run)),
  });
  const unlessAside = (run: number, change: Partial<Task>): Partial<Task> => (task.runs[run - 1]?.aside ? {} : change);
  const home = (run: number): Partial<Task> => ({ away: task.away.filter((it) => it !== run) });
  const otherPorts = (run: number | undefined) => (task.ports ?? []).filter((it) => it.run !== run);
  const without = (id: string): Request[] => task.requests.filter((request) => request.id !== id);

  switch (event.type) {
    case "task.configured":
      return { choices: { ...task.choices, ...event.choices }, scheduling: event.scheduling ?? task.scheduling };
    case "checks.replaced":
      return {
        checks: event.checks,
        // Earlier results say nothing of the new checks. The log still has them.
        runs: task.runs.map((run) => ({ ...run, checks: [] })),
        lastChecked: undefined,
        obstacle: task.obstacle && { ...task.obstacle, checks: [] },
      };
    case "task.attached": {
      const added = event.attachments.map((it) => ({ ...it, afterRun: task.runs.length }));
      const text = `The person attached: ${added.map(({ path }) => path).join(", ")}`;
      return { attachments: [...task.attachments, ...added], ...addInput({ type: "fact", text }) };
    }
    case "task.renamed":
      return { title: event.title, isTitleFixed: !event.follows, firstTitle: task.firstTitle ?? task.title };
    case "commit-message.edited":
      return { editedMessage: event.text, obstacle: isMessageRefused(task) ? null : task.obstacle };
    case "task.warned": {
      const { [event.topic]: _replaced, ...others } = task.warnings;
      return { warnings: event.text === null ? others : { ...others, [event.topic]: event.text } };
    }
    case "task.failed":
      return { failure: event.failure, next: null, stopping: false };
    case "task.ended":
      return { ending: event.ending, next: null, landing: null, obstacle: null, stopping: false };
    case "task.reopened": {
      const { "left-behind": _, ...warnings } = task.warnings;
      return { ending: null, landing: null, worktreeRemoved: false, collected: false, warnings };
    }
    case "task.moved": {
      const { repository } = event;
      const { workspace } = task;
      if (workspace.kind === "folder") return {};
      const path = workspace.kind === "worktree" ? workspace.path : repository.root;
      const runs = task.runs.map((run) => (run.aside ? { ...run, aside: { ...run.aside, repository } } : run));
      return { repo: repository.root, workspace: { ...workspace, repository, path }, runs };
    }
    case "task.failedOver":
      return { failover: event.failover };
    case "task.restored":
      return event.state;
    case "conversation.inherited":
      return { inherited: event.conversation };
    case "step.queued":
      if (actor.kind === "baton") return { next: event.step, failure: null };
      return { next: event.step, failure: null, failover: null, isRemote: actor.kind !== "local" };
    case "step.dropped":
      return { next: null };
    case "slot.taken":
      return { hasSlot: true };
    case "slot.released":
      return { hasSlot: false };
    case "stop.requested":
      return { stopping: true };
    case "note.added":
      return addInput({ type: "note", text: event.text, fromAgent: actor.kind === "agent" });
    case "message.sent":
      return { ...addInput({ type: "message", text: event.text }), isRemote: task.isRemote || actor.kind !== "local" };
    case "fact.recorded":
      return addInput({ type: "fact", text: event.text });
    case "input.delivered":
      return {
        inputs: task.inputs.map((it, index) => (index === event.index ? { ...it, deliveredTo: event.run } : it)),
      };
    case "request.opened":
      return { requests: [...task.requests, { ...event.request, openedAt: at }] };
    case "request.answered":
      return { requests: without(event.id), ...answered(task, event.id, event.answer) };
    case "request.withdrawn":
      return { requests: without(event.id) };
    case "grant.used":
      return { grants: task.grants.map((it) => (it.request === event.request ? { ...it, usedIn: event.run } : it)) };
    case "grant.ended":
      return { grants: task.grants.filter((grant) => grant.request !== event.request) };
    case "run.started": {
      const away = event.place?.node ? [...task.away, event.run] : task.away;
      return { runs: [...task.runs, newRun(task, event, at)], next: null, away };
    }
    case "run.placed":
      return changeRun(event.run, () => ({ node: event.node }));
    case "run.begun":
      return changeRun(event.run, () => ({ isBegun: true }));
    case "run.returned":
      return { ...changeRun(event.run, () => ({ failure: event.failure })), ...home(event.run) };
    case "run.briefed":
      return changeRun(event.run, () => ({ continuity: event.continuity, briefed: event.briefed }));
    case "run.conversation":
      return changeRun(event.run, () => ({ conversation: event.id }));
    case "run.usage":
      return changeRun(event.run, (run) => ({
        model: event.model ?? run.model,
        usage: run.usage ? addUsage(run.usage, event.usage) : event.usage,
      }));
    case "run.reported":
      return { ...changeRun(event.run, () => ({ result: event.result, isPlan: event.isPlan })), failover: null };
    case "run.billed":
      return changeRun(event.run, () => ({ payment: event.payment }));
    case "run.waiting":
      return changeRun(event.run, () => ({ waitsUntil: event.until ?? undefined }));
    case "run.described":
      return {
        ...changeRun(event.run, () => ({ commitMessage: event.message, commits: event.commits })),
        ...unlessAside(event.run, {
          proposedMessage: event.message,
          // Otherwise the hook would be given the same message again.
          editedMessage: isMessageRefused(task) ? undefined : task.editedMessage,
        }),
      };
    case "run.cutOff":
      return changeRun(event.run, () => ({ lastWords: event.lastWords }));
    case "run.prepared":
      return {
        ...changeRun(event.run, () => ({ before: event.before })),
        ...unlessAside(event.run, { checkpoint: event.before }),
      };
    case "run.changed": {
      const { after, changedFiles, checkEdits } = event;
      return {
        ...changeRun(event.run, () => ({ after, changedFiles })),
        ...unlessAside(event.run, { ...movedTo(task, after), checkEdits }),
      };
    }
    case "run.checked":
      return { ...changeRun(event.run, (run) => ({ checks: [...run.checks, event.check] })), lastChecked: undefined };
    case "run.ended": {
      const { failure } = event;
      const outcome = failure ? "failed" : "succeeded";
      return {
        ...changeRun(event.run, () => ({ outcome, failure, endedAt: at })),
        ...home(event.run),
        ...(task.ports && { ports: otherPorts(event.run) }),
        obstacle: null,
      };
    }
    case "ports.changed":
      return { ports: [...otherPorts(event.run), ...event.ports.map((it) => ({ ...it, run: event.run }))] };
    case "base.checked":
      return { baseChecks: [...(task.baseChecks ?? []), event.check] };
    case "workspace.changed":
      return task.workspace.kind === "worktree" ? { workspace: { ...task.workspace, ...event.change } } : {};
    case "workspace.created":
      return { setupDone: false };
    case "workspace.setUp":
      return { setupDone: true };
    case "workspace.merged":
      return {
        ...movedTo(task, event.checkpoint),
        conflicts: event.conflicts,
        conflictTree: event.checkpoint.tree,
        obstacle: null,
        setupDone: false,
      };
    case "workspace.rewound": {
      const { checkpoint, undo, checkEdits, failure } = event;
      const rewoundFrom = [...task.rewoundFrom, undo];
      const proposedMessage = messageAt(task, checkpoint);
      return { ...movedTo(task, checkpoint), proposedMessage, rewoundFrom, checkEdits, failure, obstacle: null };
    }
    case "workspace.kept":
      return {
        ...movedTo(task, event.checkpoint),
        agentTree: task.agentTree ?? task.checkpoint?.tree,
        checkEdits: event.checkEdits ?? task.checkEdits,
      };
    case "workspace.removed":
      return { worktreeRemoved: true };
    case "workspace.collected":
      return { collected: true };
    case "accept.blocked":
      return { obstacle: event.obstacle };
    case "accept.started":
      return { landing: { ...event.landing, forced: event.forced, reverts: event.reverts } };
    case "accept.checked":
      return { lastChecked: { tree: event.tree, checks: event.checks } };
    case "accept.abandoned":
      return { landing: null, stopping: false };
    default:
      event satisfies { type: keyof FlowEvents };
      return {};
  }
}

function movedTo({ workspace }: Task, checkpoint: Snapshot): Partial<Task> {
  if (workspace.kind !== "worktree") return { checkpoint };
  const base = checkpoint.base ?? workspace.base;
  return { checkpoint, agentTree: checkpoint.tree, workspace: { ...workspace, base } };
}

function answered(task: Task, id: string, answer: Answer): Partial<Task> {
  const request = task.requests.find((open) => open.id === id);
  if (request && requestHandler(request.kind)) return {};
  if (request?.kind === "decision" && answer.type === "answer") {
    const input: Input = { type: "answer", request: id, question: request.question.text, text: answer.text };
    return { inputs: [...task.inputs, input] };
  }
  if (request?.kind === "permission" && answer.type === "allow") {
    const { call, targets, summary, run } = request;
    const approved = [
      ...task.approved,
      ...call.operations.flatMap((operation) => approvalKey(operation) ?? []),
      ...(request.hosts ?? []).map((host) => REACH_PREFIX + host),
      ...(request.rule.startsWith("pack:") ? [request.rule] : []),
    ];
    return { grants: [...task.grants, { request: id, call, targets, summary, run }], approved };
  }
  if (request && answer.type === "reject") {
    const input: Input = { type: "refusal", request: id, summary: request.summary, reason: answer.reason };
    return { inputs: [...task.inputs, input] };
  }
  throw new Error(`Request ${id} cannot take the answer "${answer.type}"`);
}

function newRun(task: Task, event: Extract<StateEvent, { type: "run.started" }>, at: number): Run {
  return {
    ...event.place,
    number: event.run,
    role: event.role,
    agent: event.agent,
    guard: event.guard,
    routing: event.routing,
    model: event.model,
    continuity: "fresh",
    conversation: null,
    briefed: { inputs: task.inputs.length, context: "" },
    startedAt: at,
    endedAt: null,
    outcome: null,
    result: null,
    failure: null,
    before: null,
    after: null,
    changedFiles: [],
    checks: [],
    usage: null,
  };
}

export function sumCosts(costs: (number | null)[]): number | null {
  const known = costs.filter((cost) => cost !== null);
  return known.length > 0 ? known.reduce((sum, cost) => sum + cost) : null;
}

function addUsage(a: Usage, b: Usage): Usage {
  return {
    inputTokens: a.inputTokens + b.inputTokens,
    cachedTokens: a.cachedTokens + b.cachedTokens,
    outputTokens: a.outputTokens + b.outputTokens,
    costUsd: sumCosts([a.costUsd, b.costUsd]),
    listPriceUsd: sumCosts([a.listPriceUsd ?? null, b.listPriceUsd ?? null]) ?? undefined,
  };
}

export const costOf = ({ runs }: Task): number | null => sumCosts(runs.map((run) => run.usage?.costUsd ?? null));

/** What these runs would have cost with no subscription. */
export const listPriceOf = (runs: Pick<Run, "usage">[]): number =>
  runs.reduce((sum, { usage }) => sum + (usage?.costUsd ?? 0) + (usage?.listPriceUsd ?? 0), 0);
