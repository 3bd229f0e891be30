import { configurationFor } from "../../engine/configuration.js";
import { PLACEMENTS } from "../../features/nodes/storage.js";
import type { ServiceContext } from "./service.js";

/** Loads nothing of NATS until a run is to go to a node. */
export async function serveNodes({ context: { app, signal, cwd, configFile }, report }: ServiceContext): Promise<void> {
  const { db, tasks } = app.store;
  await db.changes.until(
    () => tasks.runsAway().length > 0 || app.store.collection(PLACEMENTS).entries().length > 0,
    signal,
  );
  const settings = () => configurationFor(app, { repo: cwd, configFile }).settings.nodes;
  await (await import("../../features/nodes/coordinator.js")).coordinateNodes({ app, signal, settings, report });
}
