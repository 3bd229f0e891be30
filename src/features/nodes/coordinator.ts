import { setTimeout as delay } from "node:timers/promises";
import type { Settings } from "../../config/settings.js";
import { messageOf } from "../../core/errors.js";
import type { App } from "../../engine/app.js";
import { schedule } from "../../engine/worker/scheduler.js";
import { startBrokerIfNeeded } from "./broker.js";
import type { Handler } from "./connection.js";
import { Fleet, type Presence } from "./fleet.js";
import { ingestReport } from "./ingest.js";
import { HUB_CONSUMER } from "./protocol.js";
import { activePlacements, placeRuns, recallRun, sendDirections, unplacedRuns } from "./scheduler.js";

const ROUND_MS = 1000;

interface Duty {
  app: App;
  signal: AbortSignal;
  settings(): Settings["nodes"];
  report(problem: string | undefined): void;
}

/** Counts silence only in rounds that reached the server, so a laptop's sleep or a broker's restart condemns no node. */
function heartbeatMonitor({ app, settings }: Duty, fleet: Fleet): (present: Presence[]) => Promise<void> {
  const heard = new Map<string, { revision?: number; silentMs: number }>();
  let last = performance.now();
  return async (present) => {
    const elapsed = Math.min(performance.now() - last, 2 * ROUND_MS);
    last = performance.now();
    const placements = activePlacements(app);
    for (const node of new Set([...heard.keys(), ...placements.map((it) => it.node)])) {
      const [earlier, revision] = [heard.get(node), present.find(({ name }) => name === node)?.revision];
      const silentMs = earlier && (!revision || revision === earlier.revision) ? earlier.silentMs + elapsed : 0;
      heard.set(node, { revision, silentMs });
      const own = placements.filter((it) => it.node === node);
      const isOverdue = own.length > 0 && silentMs > 0 && silentMs >= settings().graceSeconds * 1000;
      if (!isOverdue || (await fleet.hasBacklog())) continue;
      for (const placement of own) {
        const message = `The node ${node} has gone silent. To carry on from the last checkpoint: baton rerun ${placement.task} --node auto, or --node local`;
        recallRun(app, placement, { kind: "interrupted", message });
      }
    }
  };
}

const serverIn = ({ url, credentials, ca }: Settings["nodes"]): string => JSON.stringify([url, credentials, ca]);

/** The hub's part: it sends runs and the person's answers to the nodes, and takes in what they report. */
export async function coordinateNodes(duty: Duty): Promise<void> {
  const { app, signal, report } = duty;
  for (;;) {
    const leaving = new AbortController();
    try {
      const settings = duty.settings();
      const fleet = await Fleet.open(app, settings);
      const take: Handler = (...it) => ingestReport(app, signal, ...it).then(() => schedule(app));
      void fleet.link.receive(HUB_CONSUMER, take, { signal: AbortSignal.any([signal, leaving.signal]), report });
      await direct(duty, fleet, settings).finally(() => fleet.connection.close());
    } catch (error) {
      signal.throwIfAborted();
      report(messageOf(error));
      for (const [task, run] of unplacedRuns(app))
        recallRun(app, { task: task.id, run: run.number }, { kind: "unavailable", message: messageOf(error) });
      schedule(app);
      await delay(ROUND_MS, undefined, { signal });
    } finally {
      leaving.abort();
    }
  }
}

/** Returns when the settings name another server, or this one has ended the connection for good. */
async function direct(duty: Duty, fleet: Fleet, settings: Settings["nodes"]): Promise<void> {
  const { app, signal, report } = duty;
  const { db, log, tasks } = app.store;
  const watchSilence = heartbeatMonitor(duty, fleet);
  let [present, lookedAt]: [Presence[], number] = [[], -ROUND_MS];
  const isDue = (): boolean => performance.now() - lookedAt > ROUND_MS * 0.9 && tasks.runsAway().length > 0;
  // Undefined stands for all tasks: at the start, and after a fault.
  for (let heard: number | undefined; ; ) {
    const seq = log.lastSeq();
    try {
      const changed = heard === undefined || isDue() ? undefined : log.changedTasks(heard);
      if (isDue() || unplacedRuns(app).length > 0) {
        lookedAt = performance.now();
        if (fleet.connection.isClosed() || serverIn(duty.settings()) !== serverIn(settings)) return;
        if (!settings.url) startBrokerIfNeeded(app);
        present = await fleet.nodes();
        placeRuns(app, present);
        await watchSilence(present);
      }
      await sendDirections(app, fleet, present, changed);
      heard = seq;
      report(undefined);
      schedule(app);
    } catch (error) {
      heard = undefined;
      report(`The nodes cannot be reached: ${messageOf(error)}`);
      await delay(ROUND_MS, undefined, { signal });
    }
    await db.changes.until(() => isDue() || log.changedTasks(seq).length > 0, signal);
  }
}
