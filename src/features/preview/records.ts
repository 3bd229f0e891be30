import { BATON } from "../../core/events.js";
import type { PublishedPort } from "../../core/hosts.js";
import type { Task } from "../../core/task.js";
import type { App } from "../../engine/app.js";
import { isAlive } from "../../system/process-table.js";
import { PREVIEWS } from "./storage.js";

export const previewPorts = ({ ports = [] }: Task): PublishedPort[] =>
  ports.filter(({ run }) => run === undefined).map(({ port, url }) => ({ port, url }));

export function recordPorts({ store }: App, id: number, ports: PublishedPort[]): void {
  if (JSON.stringify(previewPorts(store.tasks.get(id))) !== JSON.stringify(ports))
    store.tasks.append(id, BATON, [{ type: "ports.changed", ports }]);
}

/** A preview that was killed, or a restart of the machine, must not leave its ports on show. */
export function forgetEndedPreviews(app: App): void {
  const previews = app.store.collection(PREVIEWS);
  for (const [id, { process, ending }] of previews.entries()) {
    if (ending !== undefined || isAlive(process)) continue;
    app.store.db.write(() => {
      if (previews.get(id)?.process.pid !== process.pid) return;
      recordPorts(app, Number(id), []);
      previews.remove(id);
    });
  }
}
