import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { createServer as createSecureServer } from "node:https";
import { setTimeout as delay } from "node:timers/promises";
import { getRequestListener } from "@hono/node-server";
import { Hono } from "hono";
import { WebSocket, WebSocketServer } from "ws";
import { newKeyPair } from "../../channel/secure-channel.js";
import { messageOf } from "../../core/errors.js";
import { privateSecret } from "../../engine/hub-process.js";
import { phoneAccess } from "../../features/devices/devices.js";
import { PHONE_ACCESS, type PhoneAccess } from "../../features/devices/storage.js";
import { ONLY } from "../../store/collections.js";
import { notifyOnChanges, type ServiceContext } from "../hub/services.js";
import { serveWebApp, strictHeaders } from "../hub/static-files.js";
import { servePhone } from "./connection.js";
import { pushAlert } from "./push.js";

const MAX_FRAME_BYTES = 65_536;
const MAX_CONNECTIONS = 64;
const RETRY_MS = 10_000;
const REDIAL_MS = 2000;
/** The relay pings more often than this. */
const RELAY_SILENCE_MS = 75_000;

type Accept = (socket: WebSocket) => void;

/** Serves only the app's files and the channel, until `signal` aborts. Resolves once it listens. */
async function listen(
  { address, port, cert, key }: NonNullable<PhoneAccess["listener"]>,
  accept: Accept,
  signal: AbortSignal,
): Promise<void> {
  const app = new Hono().use(strictHeaders);
  serveWebApp(app, "index.html");
  const handler = getRequestListener(app.fetch, { overrideGlobalObjects: false });
  const server =
    cert && key
      ? createSecureServer({ cert: readFileSync(cert), key: readFileSync(key) }, handler)
      : createServer(handler);
  server.maxConnections = MAX_CONNECTIONS;
  await once(server.listen({ port, host: address, signal }), "listening");
  new WebSocketServer({ server, path: "/channel", maxPayload: MAX_FRAME_BYTES })
    .on("connection", accept)
    .on("error", () => undefined);
  signal.addEventListener("abort", () => server.closeAllConnections());
}

/** Holds a room at the relay, dialling again whenever the line drops. Resolves or rejects with the first attempt. */
function dialOut(
  { url, secret }: NonNullable<PhoneAccess["relay"]>,
  accept: Accept,
  signal: AbortSignal,
): Promise<unknown> {
  const dial = (path: string): WebSocket =>
    new WebSocket(`${url.replace(/^http/, "ws").replace(/\/$/, "")}/${path}`, {
      headers: { authorization: `Bearer ${secret}` },
      maxPayload: MAX_FRAME_BYTES,
      handshakeTimeout: 10_000,
    });

  function hold(): Promise<unknown> {
    const line = dial("host");
    const hangUp = (): void => line.terminate();
    const silence = setTimeout(hangUp, RELAY_SILENCE_MS);
    signal.addEventListener("abort", hangUp);
    line
      .on("ping", () => silence.refresh())
      .on("message", (ticket) => accept(dial(`answer?ticket=${encodeURIComponent(String(ticket))}`)))
      .on("error", () => undefined)
      .on("close", () => {
        clearTimeout(silence);
        signal.removeEventListener("abort", hangUp);
        delay(REDIAL_MS, undefined, { signal })
          .then(hold)
          .catch(() => undefined);
      });
    return once(line, "open");
  }
  return hold();
}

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
