import { configurationFor } from "../../runner/configuration.js";
import type { Hosting } from "./service.js";

/** Loads nothing of NATS until a run is to go to a node. */
export async function serveNodes({ context: { baton, signal, cwd, configFile }, report }: Hosting): Promise<void> {
  const { db, tasks, repoData } = baton.store;
  await db.bell.until(() => tasks.runsAway().length > 0 || repoData.all("placement").length > 0, signal);
  const settings = () => configurationFor(baton, { repo: cwd, configFile }).settings.nodes;
  await (await import("../../nodes/home.js")).directNodes({ baton, signal, settings, report });
}
