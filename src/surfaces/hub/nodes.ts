import { configurationFor } from "../../engine/configuration.js";
import type { Hosting } from "./service.js";

/** Loads nothing of NATS until a run is to go to a node. */
export async function serveNodes({ context: { app, signal, cwd, configFile }, report }: Hosting): Promise<void> {
  const { db, tasks, repoData } = app.store;
  await db.changes.until(() => tasks.runsAway().length > 0 || repoData.all("placement").length > 0, signal);
  const settings = () => configurationFor(app, { repo: cwd, configFile }).settings.nodes;
  await (await import("../../features/nodes/coordinator.js")).coordinateNodes({ app, signal, settings, report });
}
