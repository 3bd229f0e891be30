import type { App } from "../../engine/app.js";
import { spawnWorker } from "../../engine/worker/scheduler.js";
import { ProcessFamily } from "../../system/process-family.js";
import { isAlive } from "../../system/process-table.js";
import { recordPorts } from "./records.js";
import { PREVIEWS, type Preview } from "./storage.js";

export function runningPreview({ store }: App, id: number): Preview | undefined {
  const preview = store.collection(PREVIEWS).get(id);
  return preview && preview.ending === undefined && isAlive(preview.process) ? preview : undefined;
}

/** It holds no claim, so the task can be run again, accepted or closed meanwhile. */
export function startPreview(app: App, id: number, command: string): void {
  app.store.db.write(() => {
    if (runningPreview(app, id)) return;
    app.store.collection(PREVIEWS).set(id, { command, process: spawnWorker(app, id, "preview") });
  });
}

/** Returns once nothing of it runs, and says whether anything did. */
export async function stopPreview(app: App, id: number): Promise<boolean> {
  const previews = app.store.collection(PREVIEWS);
  if (!previews.get(id)) return false;
  const preview = runningPreview(app, id);
  if (preview) await new ProcessFamily([preview.process]).end();
  app.store.db.write(() => {
    recordPorts(app, id, []);
    previews.remove(id);
  });
  return preview !== undefined;
}
