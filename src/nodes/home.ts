import { setTimeout as delay } from "node:timers/promises";
import type { Settings } from "../config/settings.js";
import { messageOf } from "../domain/errors.js";
import { dispatch } from "../runner/dispatch.js";
import type { Baton } from "../runner/installation.js";
import { startBrokerIfNeeded } from "./broker.js";
import { Fleet, type Presence } from "./fleet.js";
import type { Link } from "./link.js";
import { isAway, type Placement, placeRuns, takeBack, tellNodes, unplacedRuns } from "./placing.js";
import { HUB_CONSUMER } from "./protocol.js";
import { takeIn } from "./taking-in.js";

const ROUND_MS = 1000;

interface Duty {
  baton: Baton;
  signal: AbortSignal;
  settings(): Settings["nodes"];
  report(problem: string | undefined): void;
}

/** Counts silence only in rounds that reached the server, so a laptop's sleep or a broker's restart condemns no node. */
function silenceWatch({ baton, settings }: Duty, fleet: Fleet): (present: Presence[]) => Promise<void> {
  const heard = new Map<string, { revision?: number; silentMs: number }>();
  let last = performance.now();
  return async (present) => {
    const elapsed = Math.min(performance.now() - last, 2 * ROUND_MS);
    last = performance.now();
    const placements = baton.store.repoData
      .all<Placement>("placement")
      .flatMap(([, it]) => (isAway(baton, it) ? it : []));
    for (const node of new Set([...heard.keys(), ...placements.map((it) => it.node)])) {
      const [earlier, revision] = [heard.get(node), present.find(({ name }) => name === node)?.revision];
      const silentMs = earlier && (!revision || revision === earlier.revision) ? earlier.silentMs + elapsed : 0;
      heard.set(node, { revision, silentMs });
      const own = placements.filter((it) => it.node === node);
      const isOverdue = own.length > 0 && silentMs > 0 && silentMs >= settings().graceSeconds * 1000;
      if (!isOverdue || (await fleet.hasBacklog())) continue;
      for (const placement of own) {
        const message = `The node ${node} has gone silent. To carry on from the last checkpoint: baton rerun ${placement.task} --node auto, or --node local`;
        takeBack(baton, placement, { kind: "interrupted", message });
      }
    }
  };
}

const serverIn = ({ url, credentials, ca }: Settings["nodes"]): string => JSON.stringify([url, credentials, ca]);

/** The hub's part: it sends runs and the person's answers to the nodes, and takes in what they report. */
export async function directNodes(duty: Duty): Promise<void> {
  const { baton, signal, report } = duty;
  for (;;) {
    const leaving = new AbortController();
    try {
      const settings = duty.settings();
      const fleet = await Fleet.open(baton, settings);
      const take: Parameters<Link["receive"]>[1] = (...it) => takeIn(baton, signal, ...it).then(() => dispatch(baton));
      void fleet.link.receive(HUB_CONSUMER, take, { signal: AbortSignal.any([signal, leaving.signal]), report });
      await direct(duty, fleet, settings).finally(() => fleet.connection.close());
    } catch (error) {
      signal.throwIfAborted();
      report(messageOf(error));
      for (const [task, run] of unplacedRuns(baton))
        takeBack(baton, { task: task.id, run: run.number }, { kind: "unavailable", message: messageOf(error) });
      dispatch(baton);
      await delay(ROUND_MS, undefined, { signal });
    } finally {
      leaving.abort();
    }
  }
}

/** Returns when the settings name another server, or this one has ended the connection for good. */
async function direct(duty: Duty, fleet: Fleet, settings: Settings["nodes"]): Promise<void> {
  const { baton, signal, report } = duty;
  const { db, log, tasks } = baton.store;
  const watchSilence = silenceWatch(duty, fleet);
  let [present, lookedAt]: [Presence[], number] = [[], -ROUND_MS];
  const isDue = (): boolean => performance.now() - lookedAt > ROUND_MS * 0.9 && tasks.runsAway().length > 0;
  // Undefined stands for all tasks: at the start, and after a fault.
  for (let heard: number | undefined; ; ) {
    const seq = log.lastSeq();
    try {
      const changed = heard === undefined || isDue() ? undefined : log.changedTasks(heard);
      if (isDue() || unplacedRuns(baton).length > 0) {
        lookedAt = performance.now();
        if (fleet.connection.isClosed() || serverIn(duty.settings()) !== serverIn(settings)) return;
        if (!settings.url) startBrokerIfNeeded(baton);
        present = await fleet.nodes();
        placeRuns(baton, present);
        await watchSilence(present);
      }
      await tellNodes(baton, fleet, present, changed);
      heard = seq;
      report(undefined);
      dispatch(baton);
    } catch (error) {
      heard = undefined;
      report(`The nodes cannot be reached: ${messageOf(error)}`);
      await delay(ROUND_MS, undefined, { signal });
    }
    await db.bell.until(() => isDue() || log.changedTasks(seq).length > 0, signal);
  }
}
