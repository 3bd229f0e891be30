import type { WebSocket } from "ws";
import { newKeyPair } from "../../channel/secure-channel.js";
import { messageOf } from "../../core/errors.js";
import { privateSecret } from "../../engine/hub-process.js";
import { phoneAccess } from "../../features/devices/devices.js";
import { PHONE_ACCESS } from "../../features/devices/storage.js";
import { ONLY } from "../../store/collections.js";
import { notifyOnChanges } from "../hub/notifications.js";
import type { ServiceContext } from "../hub/services.js";
import { servePhone } from "./connection.js";
import { pushAlert } from "./push.js";
import { dialOut, listen } from "./routes.js";

const RETRY_MS = 10_000;

/** Keeps the listener and the line to the relay as `baton pair` last set them. */
export async function servePhones(service: ServiceContext): Promise<void> {
  const { context, report } = service;
  const { app, signal } = context;
  const { db } = app.store;
  const accept = (socket: WebSocket): void =>
    servePhone(context, JSON.parse(privateSecret(app, "phone.key", () => JSON.stringify(newKeyPair()))), socket);
  const routes = (): string => JSON.stringify([phoneAccess(app)?.listener, phoneAccess(app)?.relay]);

  async function keepOpen(): Promise<void> {
    for (;;) {
      const [{ listener, relay } = {}, current, closing] = [phoneAccess(app), routes(), new AbortController()];
      const until = AbortSignal.any([signal, closing.signal]);
      const opening = [listener && listen(listener, accept, until), relay && dialOut(relay, accept, until)];
      const problem = await Promise.all(opening).then(() => undefined, messageOf);
      report(problem);
      do {
        const access = phoneAccess(app);
        // Neither true nor false says that the attempt has failed.
        if (access?.isOpen === false && routes() === current)
          app.store.collection(PHONE_ACCESS).set(ONLY, { ...access, isOpen: problem ? undefined : true });
        const isChanged = (): boolean => routes() !== current || phoneAccess(app)?.isOpen === false;
        // The address may come back, as when a laptop rejoins its network.
        const retry = problem ? [AbortSignal.timeout(RETRY_MS)] : [];
        await db.changes.until(isChanged, AbortSignal.any([signal, ...retry])).catch((error) => {
          if (!retry[0]?.aborted || signal.aborted) throw error;
        });
      } while (routes() === current && !problem);
      closing.abort();
    }
  }
  await Promise.all([keepOpen(), notifyOnChanges(service, "push", (task) => pushAlert(app, task, report))]);
}
