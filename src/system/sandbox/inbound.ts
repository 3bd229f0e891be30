import { once } from "node:events";
import { type AddressInfo, connect, createServer, type Server } from "node:net";
import { pipeline } from "node:stream";
import type { PublishedPort } from "../../core/hosts.js";
import type { Listener } from "./listening.js";
import type { SandboxSession } from "./session.js";

const MAX_PORTS = 20;
const PROBE_MS = 1000;

const published = (port: number, reachedAt: number): PublishedPort => ({ port, url: `http://127.0.0.1:${reachedAt}` });

async function listenOnLoopback(server: Server): Promise<number> {
  await once(server.listen(0, "127.0.0.1").unref(), "listening");
  return (server.address() as AddressInfo).port;
}

/** Gives each port that listens in the sandbox a free one on the machine's loopback, for as long as the sandbox lasts. */
export function publishPorts(
  session: SandboxSession,
  isBatons: (port: number) => boolean,
  onChange: (ports: PublishedPort[]) => void,
): Promise<void> {
  // A server that restarts keeps its URL.
  const relays = new Map<number, Promise<PublishedPort>>();
  let current: Listener[] = [];

  async function openRelay(port: number): Promise<PublishedPort> {
    const server = createServer({ allowHalfOpen: true }, (client) => {
      const host = current.find((it) => it.port === port)?.host ?? "127.0.0.1";
      pipeline(client, session.request({ type: "dial", host, port }), client, () => undefined);
    });
    session.signal.addEventListener("abort", () => server.close());
    return published(port, await listenOnLoopback(server));
  }

  function relayFor({ port }: Listener): Promise<PublishedPort> {
    const relay = relays.get(port) ?? openRelay(port);
    relays.set(port, relay);
    return relay;
  }

  return session.serve(async (listeners) => {
    const reported = listeners.filter((it) => Number.isInteger(it?.port) && !isBatons(it.port)).slice(0, MAX_PORTS);
    current = reported;
    const ports = await Promise.all(reported.map(relayFor)).catch(() => []);
    if (current === reported && !session.signal.aborted) onChange(ports);
  });
}

/** For work that shares the machine's loopback: a free port for its PORT variable, published while it answers. */
export async function assignPort(signal: AbortSignal, onChange: (ports: PublishedPort[]) => void): Promise<number> {
  const server = createServer();
  const port = await listenOnLoopback(server);
  await once(server.close(), "close");
  const timer = setInterval(() => {
    const probe = connect({ host: "127.0.0.1", port }, () => {
      probe.destroy();
      if (!signal.aborted) onChange([published(port, port)]);
    });
    probe.on("error", () => onChange([]));
  }, PROBE_MS).unref();
  signal.addEventListener("abort", () => clearInterval(timer));
  return port;
}
