import { hash, randomUUID } from "node:crypto";
import { readFileSync } from "node:fs";
import { Refusal } from "../../core/errors.js";
import { BATON } from "../../core/events.js";
import type { Failure } from "../../core/failure.js";
import { type Run, runAt, type Task } from "../../core/task.js";
import type { Worktree } from "../../core/workspace.js";
import type { App } from "../../engine/app.js";
import { configurationFor } from "../../engine/configuration.js";
import { failureOf } from "../../engine/errors.js";
import { taskForRun } from "../../engine/files/run-worktree.js";
import { documentsFor } from "../../engine/run/brief.js";
import { returnRun } from "../../engine/run/remote.js";
import { makeBundle, shallowCommits } from "../../workspace/bundle.js";
import { sendDependencies } from "./dependency-transfer.js";
import { type Fleet, nodesFor, type Presence } from "./fleet.js";
import { type Assignment, type Direction, type ToNode, toNode } from "./protocol.js";
import { PLACEMENTS, type Placement, SENT_COMMITS } from "./storage.js";

const KNOWN_COMMITS = 20;

export const isOnNode = ({ store }: App, { task, run }: Placement): boolean =>
  store.tasks.find(task)?.away.includes(run) === true;

const allPlacements = ({ store }: App): [string, Placement][] => store.collection(PLACEMENTS).entries();

export const activePlacements = (app: App): Placement[] =>
  allPlacements(app).flatMap(([, it]) => (isOnNode(app, it) ? it : []));

export function changePlacement({ store }: App, id: string, change: Partial<Placement>): void {
  store.db.write(() => {
    const placement = store.collection(PLACEMENTS).get(id);
    if (placement) store.collection(PLACEMENTS).set(id, { ...placement, ...change });
  });
}

export function recallRun({ store }: App, { task, run }: Pick<Placement, "task" | "run">, failure: Failure): void {
  store.tasks.update(task, BATON, (it) => (it.away.includes(run) ? returnRun(it, run, failure) : []));
}

/** The node of the task's last run has its conversation and its set-up. Otherwise it is the least loaded. */
function pickNode(app: App, task: Task, { node: wanted = "auto", agent, aside }: Run, present: Presence[]): string {
  const busy = app.store.tasks.runsAway().map(({ node }) => node);
  const load = ({ name, slots }: Presence): number => (busy.filter((it) => it === name).length + 1) / slots;
  const able = nodesFor(present, wanted, agent);
  const last = aside ? undefined : task.runs.findLast(({ outcome }) => outcome !== null);
  const previous = last?.failure?.kind === "interrupted" ? undefined : able.find(({ name }) => name === last?.node);
  return (previous ?? able.reduce((best, it) => (load(it) < load(best) ? it : best))).name;
}

/** Picks a node for each run that has none. A run whose worker is still getting it ready must wait. */
export function placeRuns(app: App, present: Presence[]): void {
  const { db, tasks } = app.store;
  for (const [task, run] of unplacedRuns(app)) {
    const ids = { task: task.id, run: run.number };
    try {
      const node = pickNode(app, task, run, present);
      const { key } = run.aside ?? (task.workspace as Worktree);
      const placement = { ...ids, node, key, isSent: false, received: 0, requests: [], told: "", tellings: 0 };
      db.write(() => {
        app.store.collection(PLACEMENTS).set(`${randomUUID()}.${tasks.newRequestId()}`, placement);
        tasks.append(task.id, BATON, [{ type: "run.placed", run: run.number, node }]);
      });
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      recallRun(app, ids, { kind: "unavailable", message: error.message });
    }
  }
}

export function unplacedRuns(app: App): [Task, Run][] {
  const { store } = app;
  const placed = new Set(allPlacements(app).map(([, { task, run }]) => `${task} ${run}`));
  return store.tasks
    .runsAway()
    .filter(({ task, run }) => !placed.has(`${task} ${run}`) && store.claims.of(task)?.purpose !== "work")
    .map(({ task: id, run }) => {
      const task = store.tasks.get(id);
      return [task, runAt(task, run)];
    });
}

function assignmentOf(app: App, id: string, { run, key }: Placement, task: Task): Assignment {
  const { settings, rules, capabilities, agentFiles, hooks } = configurationFor(app, task);
  const { checks, setup, dependencies, sandbox, timeouts, maxSteps, toolTiers, models } = settings;
  const scripts = hooks.flatMap(({ command }) => (typeof command === "string" ? [] : command));
  return {
    type: "assign",
    id,
    key,
    repository: hash("sha256", task.repo).slice(0, 16),
    task: taskForRun(task, run),
    policy: {
      run,
      rules,
      capabilities,
      agentFiles,
      hooks,
      documents: documentsFor(app, task),
      settings: { checks, setup, dependencies, sandbox, timeouts, maxSteps, toolTiers, models },
    },
    shallow: shallowCommits((task.workspace as Worktree).repository),
    attachments: task.attachments.map(({ path }) => readFileSync(path, "base64")),
    scripts: Object.fromEntries(scripts.map((path) => [path, readFileSync(path, "base64")])),
  };
}

/** The server keeps only those of a repository's archives that a run on the node may still fetch. */
async function dropOldArchives(app: App, { link }: Fleet, node: string, repository: string): Promise<void> {
  const inUse = activePlacements(app).flatMap((it) => (it.node === node ? (it.archives ?? []) : []));
  await link.deleteObjects(node, (name) => name.startsWith(`${repository}-`) && !inUse.includes(name));
}

async function sendRun(app: App, fleet: Fleet, id: string, placement: Placement, node: Presence): Promise<void> {
  const { tasks } = app.store;
  const task = tasks.get(placement.task);
  const worktree = task.workspace as Worktree;
  const { repository, base } = worktree;
  // A node that has lost its home folder is a new instance, which knows nothing.
  const sentKey = `${node.instance} ${task.repo}`;
  const known = app.store.collection(SENT_COMMITS).get(sentKey) ?? [];
  let assignment: Assignment;
  let bundle: Buffer | undefined;
  try {
    assignment = assignmentOf(app, id, placement, task);
    bundle = await makeBundle(repository, [task.runs[placement.run - 1]?.before?.ref ?? ""], known);
  } catch (error) {
    return recallRun(app, placement, failureOf(app.home, error));
  }
  await fleet.prepare(node.name);
  const dependencies = await sendDependencies(fleet.link, node, assignment, worktree, app.env);
  changePlacement(app, id, { archives: dependencies.archives.map(({ name }) => name) });
  await dropOldArchives(app, fleet, node.name, assignment.repository);
  await fleet.link.send(toNode(node.name), id, { ...assignment, dependencies }, bundle);
  app.store.collection(SENT_COMMITS).set(sentKey, [...known.filter((it) => it !== base), base].slice(-KNOWN_COMMITS));
  changePlacement(app, id, { isSent: true });
}

function directionOf(task: Task, { run, requests }: Placement): Direction {
  const { inputs, approved, isRemote, choices, grants, away } = task;
  const closed = requests.filter((id) => !task.requests.some((it) => it.id === id));
  const granted = grants.map(({ request }) => request);
  const stopping = task.stopping || !away.includes(run);
  return { inputs, approved, isRemote, mode: choices.mode, closed, granted, stopping };
}

/** Sends each node what it has not heard yet: stops before new runs, since they may share a worktree. */
export async function sendDirections(app: App, fleet: Fleet, present: Presence[], ofTasks?: number[]): Promise<void> {
  const { tasks } = app.store;
  const all = allPlacements(app)
    .filter(([, { task }]) => ofTasks?.includes(task) ?? true)
    .sort(([, a], [, b]) => Number(b.isSent) - Number(a.isSent) || a.task - b.task || a.run - b.run);
  for (const [id, placement] of all) {
    const { isSent, told, tellings, key, run } = placement;
    const [task, node] = [tasks.find(placement.task), present.find(({ name }) => name === placement.node)];
    const tell = (message: ToNode): Promise<void> =>
      fleet.link.send(toNode(placement.node), `${id} ${tellings} ${hash("sha256", JSON.stringify(message))}`, message);
    if (!task || task.ending || (task.runs[run - 1]?.aside && task.runs[run - 1]?.outcome)) {
      await tell({ type: "forget", key });
      app.store.collection(PLACEMENTS).remove(id);
    } else if (!isSent && isOnNode(app, placement)) {
      if (node) await sendRun(app, fleet, id, placement, node);
    } else if (told !== "over") {
      const direction = directionOf(task, placement);
      const digest = task.away.includes(run) ? hash("sha256", JSON.stringify(direction)) : "over";
      if (digest === told) continue;
      await tell({ type: "direct", id, direction });
      changePlacement(app, id, { told: digest, tellings: tellings + 1 });
    }
  }
}
