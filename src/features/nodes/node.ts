import { randomUUID } from "node:crypto";
import { setTimeout as delay } from "node:timers/promises";
import manifest from "../../../package.json" with { type: "json" };
import { knownAgents } from "../../agents/registry.js";
import { messageOf, Refusal } from "../../core/errors.js";
import { BATON } from "../../core/events.js";
import { plural } from "../../core/format.js";
import { failWork } from "../../core/lifecycle.js";
import { type App, openApp } from "../../engine/app.js";
import { configurationFor } from "../../engine/configuration.js";
import { privateSecret } from "../../engine/hub-process.js";
import { recoverAndSchedule, withRecovery } from "../../engine/worker/recovery.js";
import { schedule } from "../../engine/worker/scheduler.js";
import { ONLY } from "../../store/collections.js";
import { sendSignal } from "../../system/process-family.js";
import { isAlive, thisProcess } from "../../system/process-table.js";
import { applyDirection, removeAssignment, takeAssignment, unfinishedTasks } from "./assignments.js";
import { type Address, connectToBroker, NodeConnection, retryOnReload } from "./connection.js";
import { PLATFORM } from "./dependency-transfer.js";
import type { NodeInfo } from "./fleet.js";
import { consumerOf, PRESENCE, type ToNode } from "./protocol.js";
import { Reporter } from "./reporter.js";
import { NODE_PROCESS } from "./storage.js";

const HEARTBEAT_MS = 1000;
const FAREWELL_MS = 10_000;

export interface Membership extends Address {
  name: string;
  slots: number;
  signal: AbortSignal;
  tell(news: string): void;
}

function claimName(app: App, name: string): void {
  const { db } = app.store;
  db.write(() => {
    const other = app.store.collection(NODE_PROCESS).get(ONLY);
    if (other && isAlive(other))
      throw new Refusal(`The node ${name} is already running here, as process ${other.pid}.`);
    app.store.collection(NODE_PROCESS).set(ONLY, thisProcess());
  });
}

/** Ends its runs as interrupted, so that they can go on elsewhere. */
function interruptRuns({ store: { claims, tasks } }: App, name: string): void {
  for (const { id } of tasks.inStates(["queued"]).filter((task) => claims.isFree(task.id)))
    tasks.update(id, BATON, (task) =>
      failWork(task, { kind: "interrupted", message: `The node ${name} was shut down.` }),
    );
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
