import { randomUUID } from "node:crypto";
import { setTimeout as delay } from "node:timers/promises";
import manifest from "../../../package.json" with { type: "json" };
import { knownAgents } from "../../agents/registry.js";
import { messageOf, Refusal } from "../../core/errors.js";
import { BATON, type LoggedEvent } from "../../core/events.js";
import { plural } from "../../core/format.js";
import { failWork } from "../../core/lifecycle.js";
import { activeRun, type Run, runAt, type Task } from "../../core/task.js";
import type { Worktree } from "../../core/workspace.js";
import { type App, openApp } from "../../engine/app.js";
import { configurationFor } from "../../engine/configuration.js";
import { privateSecret } from "../../engine/hub-process.js";
import { recoverAndSchedule, withRecovery } from "../../engine/worker/recovery.js";
import { schedule } from "../../engine/worker/scheduler.js";
import { ONLY } from "../../store/collections.js";
import { sendSignal } from "../../system/process-family.js";
import { isAlive, thisProcess } from "../../system/process-table.js";
import { makeBundle } from "../../workspace/bundle.js";
import { currentTree } from "../../workspace/files.js";
import { commitAsBaton, git } from "../../workspace/git.js";
import { applyDirection, removeAssignment, takeAssignment, unfinishedTasks } from "./assignments.js";
import { type Address, connectToBroker, NodeConnection, retryOnReload } from "./connection.js";
import { PLATFORM } from "./dependency-transfer.js";
import type { NodeInfo } from "./fleet.js";
import { consumerOf, fromNode, PRESENCE, type ToNode } from "./protocol.js";
import { type Report, reportedEvent } from "./report-format.js";
import { ASSIGNMENTS, type AssignedTask, NODE_PROCESS } from "./storage.js";

const BATCH = 200;
const CHECKPOINT_MS = 5000;
const HEARTBEAT_MS = 1000;
const FAREWELL_MS = 10_000;

/** A bundle with just what the tree adds to the task's base, which home has. */
async function bundleOf({ repository, base, key }: Worktree, tree: string): Promise<Buffer | undefined> {
  const ref = `refs/baton/${key}/reported`;
  const commit = await commitAsBaton(repository, tree, [base], "Files");
  await git(repository, ["update-ref", ref, commit]);
  return makeBundle(repository, [ref], [base]);
}

/** Sends home what the copies' logs hold, in order, with the files as they change. */
class Reporter {
  readonly #files = new Map<string, { tree?: string; at: number }>();

  constructor(
    readonly app: App,
    readonly link: NodeConnection,
    readonly node: string,
  ) {}

  /** Says whether anything was sent. */
  async round(): Promise<boolean> {
    let didSend = false;
    for (const [id, copy] of unfinishedTasks(this.app)) didSend = (await this.#report(id, copy)) || didSend;
    return didSend;
  }

  async #treeToSend(id: string, task: Task, { after }: Run, events: LoggedEvent[]): Promise<string | undefined> {
    const last = this.#files.get(id) ?? { tree: task.checkpoint?.tree, at: performance.now() };
    this.#files.set(id, last);
    if (events.some(({ type }) => type === "run.changed")) return after?.tree;
    const isDue =
      events.some(({ type }) => type === "request.opened") ||
      (task.hasSlot && performance.now() - last.at > CHECKPOINT_MS);
    // During the setup and the checks, the files hold more than the change.
    if (!isDue || after || !activeRun(task)?.briefed.context) return undefined;
    last.at = performance.now();
    // The agent may remove a file while git reads it. The next round tries again.
    const tree = await currentTree(task.workspace as Worktree).catch(() => undefined);
    return tree === last.tree ? undefined : tree;
  }

  async #report(id: string, copy: AssignedTask): Promise<boolean> {
    const { db, log, tasks } = this.app.store;
    const [task, events] = db.read((): [Task, LoggedEvent[]] => {
      const found: LoggedEvent[] = [];
      for (const event of log.read(copy.task, copy.reported)) if (found.push(event) === BATCH) break;
      return [tasks.get(copy.task), found];
    });
    const tree = await this.#treeToSend(id, task, runAt(task, copy.run), events);
    if (events.length === 0 && !tree) return false;
    const reported = events.at(-1)?.seq ?? copy.reported;
    const report: Report = {
      id,
      tree,
      events: events.flatMap(({ seq, ...event }) => (reportedEvent.safeParse(event).success ? { seq, ...event } : [])),
    };
    const bundle = tree ? await bundleOf(task.workspace as Worktree, tree) : undefined;
    if (tree || report.events.length > 0)
      await this.link.send(fromNode(this.node), `${id} ${reported} ${tree}`, report, bundle);
    if (tree) this.#files.set(id, { tree, at: performance.now() });
    const isOver = events.some(({ type }) => type === "run.ended");
    if (isOver) this.#files.delete(id);
    const assignments = this.app.store.collection(ASSIGNMENTS);
    db.write(() => assignments.get(id) && assignments.set(id, { ...copy, reported, isOver }), { durable: false });
    return true;
  }
}

export interface Membership extends Address {
  name: string;
  slots: number;
  signal: AbortSignal;
  tell(news: string): void;
}

function claimName({ store }: App, name: string): void {
  store.db.write(() => {
    const other = store.collection(NODE_PROCESS).get(ONLY);
    if (other && isAlive(other))
      throw new Refusal(`The node ${name} is already running here, as process ${other.pid}.`);
    store.collection(NODE_PROCESS).set(ONLY, thisProcess());
  });
}

/** Ends its runs as interrupted, so that they can go on elsewhere. */
function interruptRuns({ store: { claims, tasks } }: App, name: string): void {
  const message = `The node ${name} was shut down.`;
  for (const { id } of tasks.inStates(["queued"]).filter((task) => claims.isFree(task.id)))
    tasks.update(id, BATON, (task) => failWork(task, { kind: "interrupted", message }));
  for (const { owner } of claims.all()) if (isAlive(owner)) sendSignal(owner.pid, "SIGTERM");
}

/** Works for another machine's Baton, until it is drained or `signal` aborts. */
export async function joinAsNode(user: App, membership: Membership): Promise<void> {
  const { name, slots, signal } = membership;
  const app = { ...user, ...openApp({ ...user.env, BATON_NODE: name }, user.features) };
  const { db, log, tasks } = app.store;
  claimName(app, name);
  const link = new NodeConnection(await connectToBroker(membership, name));
  const [reporter, leaving] = [new Reporter(app, link, name), new AbortController()];
  const agents = knownAgents(configurationFor(app, { repo: app.home.private })).flatMap((it) =>
    it.whyUnavailable(app.env) ? [] : it.id,
  );
  const instance = privateSecret(app, "instance", randomUUID);
  let [state, lastNews]: [NodeInfo["state"], string] = ["ready", ""];
  function tell(news: string): void {
    if (news !== lastNews) membership.tell(news);
    lastNews = news;
  }
  const tellWaiting = (cause: unknown): void => tell(`Waiting for the server: ${messageOf(cause)}`);
  function advertise(): Promise<void> {
    const free = Math.max(0, slots - (tasks.counts().working ?? 0));
    const info: NodeInfo = { version: manifest.version, instance, platform: PLATFORM, slots, free, agents, state };
    return link.publish(`$KV.${PRESENCE}.${name}`, info);
  }
  async function obey(given: unknown, _node: string, bundle?: Uint8Array): Promise<void> {
    const message = given as ToNode;
    if (message.type === "assign") {
      await takeAssignment(app, { link, name, slots }, message, bundle);
      const { policy, task } = message;
      tell(`Took run ${policy.run} of task ${task.id}, with ${bundle?.length ?? 0} bytes of git objects.`);
    } else if (message.type === "direct") await applyDirection(app, leaving.signal, message.id, message.direction);
    else if (message.type === "forget") await removeAssignment(app, leaving.signal, message.key);
    else state = "draining";
    schedule(app);
  }
  async function reportUntil(isDone: () => boolean): Promise<void> {
    while (!isDone()) {
      const [seq, began] = [log.lastSeq(), performance.now()];
      const didSend = await reporter.round().catch((error) => {
        tellWaiting(error);
        return delay(HEARTBEAT_MS, false);
      });
      if (!didSend)
        await db.changes.until(() => log.lastSeq() > seq || performance.now() - began > HEARTBEAT_MS || isDone());
    }
  }

  await retryOnReload(advertise).catch(async (error) => {
    await link.connection.close();
    throw new Refusal(
      `The server does not take "${name}" as a node (${messageOf(error)}). At home, run: baton node invite ${name}`,
    );
  });
  tell(`${name} has joined, with ${plural(slots, "slot")} and these agents: ${agents.join(", ") || "none"}.`);
  const heartbeat = setInterval(() => advertise().catch(tellWaiting), HEARTBEAT_MS);
  await recoverAndSchedule(app);
  void link.receive(consumerOf(name), obey, { signal: AbortSignal.any([signal, leaving.signal]), report: tellWaiting });
  await withRecovery(app, async () => {
    await reportUntil(() => signal.aborted || (state === "draining" && unfinishedTasks(app).length === 0));
    interruptRuns(app, name);
    const farewell = AbortSignal.timeout(FAREWELL_MS);
    await reportUntil(() => farewell.aborted || unfinishedTasks(app).length === 0);
  });
  clearInterval(heartbeat);
  state = "left";
  await advertise().catch(() => undefined);
  leaving.abort();
  await link.connection.close();
}
