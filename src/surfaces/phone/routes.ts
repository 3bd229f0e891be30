import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { createServer as createSecureServer } from "node:https";
import { setTimeout as delay } from "node:timers/promises";
import { getRequestListener } from "@hono/node-server";
import { Hono } from "hono";
import { WebSocket, WebSocketServer } from "ws";
import type { PhoneAccess } from "../../features/devices/storage.js";
import { serveWebApp, strictHeaders } from "../hub/static-files.js";

const MAX_FRAME_BYTES = 65_536;
const MAX_CONNECTIONS = 64;
const REDIAL_MS = 2000;
/** The relay pings more often than this. */
const RELAY_SILENCE_MS = 75_000;

type Accept = (socket: WebSocket) => void;

/** Serves only the app's files and the channel, until `signal` aborts. Resolves once it listens. */
export async function listen(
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
export function dialOut(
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
      .on("message", (ticket) => accept(dial(`answer?ticket=${encodeURIComponent(String(ticket))}`)));
    line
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
