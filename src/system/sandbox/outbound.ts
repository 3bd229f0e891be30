import { setMaxListeners } from "node:events";
import { createServer as createHttpServer, type IncomingMessage, request, type ServerResponse } from "node:http";
import { type AddressInfo, connect, createServer, type Server, type Socket } from "node:net";
import { type Duplex, pipeline } from "node:stream";
import { getProxyForUrl } from "proxy-from-env";
import { isLoopback } from "../../core/hosts.js";
import { HAS_NAMESPACES } from "./confinement.js";
import type { SandboxSession } from "./session.js";

const NO_PROXY = "localhost,127.0.0.1,0.0.0.0,::1";

const dropped = (): void => undefined;
const portOf = (url: URL): number => Number(url.port || 80);
const bareHost = (url: URL): string => url.hostname.replace(/^\[|\]$/g, "");

export interface OutboundRules {
  /** Asked for every connection. */
  permits(host: string, port: number): boolean;
  /** The ports of the machine's own loopback that are to appear on the sandbox's. */
  localPorts(): number[];
}

/** A sandbox's ways out: a proxy for HTTP, and a relay for each allowed local port, which any TCP client can use. */
export class Outbound {
  readonly #relays = new Map<number, Server[]>();
  #proxy: Promise<void> | undefined;
  #proxyPort = 0;

  constructor(
    readonly session: SandboxSession,
    readonly rules: OutboundRules,
  ) {
    setMaxListeners(0, session.signal);
  }

  /** Whether the host is what listens on this port inside. */
  owns(port: number): boolean {
    return port === this.#proxyPort || (this.#relays.get(port)?.length ?? 0) > 0;
  }

  /** Follows the rules as they are now. Returns the variables that lead programs to the proxy. */
  async update(): Promise<Record<string, string>> {
    const wanted = HAS_NAMESPACES ? this.rules.localPorts() : [];
    for (const [port, servers] of this.#relays) {
      if (wanted.includes(port)) continue;
      for (const server of servers) server.close();
      this.#relays.delete(port);
    }
    this.#proxy ??= this.#openProxy();
    await Promise.all([this.#proxy, ...wanted.filter((port) => !this.owns(port)).map((port) => this.#openRelay(port))]);
    const url = `http://127.0.0.1:${this.#proxyPort}`;
    return { HTTP_PROXY: url, http_proxy: url, HTTPS_PROXY: url, https_proxy: url, NO_PROXY, no_proxy: NO_PROXY };
  }

  #takeOver(inside: Server, server: Server): Server {
    this.session.signal.addEventListener("abort", () => server.close());
    return server.listen(inside).unref();
  }

  async #openProxy(): Promise<void> {
    const inside = await this.session.listenInside("127.0.0.1", 0);
    if (!inside) return;
    this.#proxyPort = (inside.address() as AddressInfo).port;
    this.#takeOver(inside, createProxy(this.rules.permits, this.session.signal));
  }

  async #openRelay(port: number): Promise<void> {
    const { session, rules } = this;
    function relay(client: Socket): void {
      if (!rules.permits("localhost", port)) return void client.destroy();
      const service = connect({ host: "localhost", port, allowHalfOpen: true, signal: session.signal });
      pipeline(client, service, client, dropped);
    }
    for (const host of ["127.0.0.1", "::1"]) {
      const inside = await session.listenInside(host, port);
      // Without the first, the port is the task's own.
      if (!inside) return;
      const server = this.#takeOver(inside, createServer({ allowHalfOpen: true }, relay));
      this.#relays.set(port, [...(this.#relays.get(port) ?? []), server]);
    }
  }
}

/** The user's own HTTP proxy for this address, if they have one. */
function upstreamFor(url: URL, protocol: string): { url: URL; headers: Record<string, string> } | undefined {
  const address = isLoopback(url.hostname) ? "" : getProxyForUrl(`${protocol}//${url.hostname}:${portOf(url)}`);
  if (!URL.canParse(address)) return undefined;
  const upstream = new URL(address);
  const credentials = Buffer.from(decodeURIComponent(`${upstream.username}:${upstream.password}`)).toString("base64");
  return { url: upstream, headers: upstream.username ? { "proxy-authorization": `Basic ${credentials}` } : {} };
}

/** An HTTP proxy that reaches only what `permits` accepts. Its connections end when `signal` aborts. */
export function createProxy(permits: (host: string, port: number) => boolean, signal: AbortSignal): Server {
  function destination(address: string): URL | undefined {
    const url = URL.canParse(address) ? new URL(address) : undefined;
    return url?.protocol === "http:" && permits(url.hostname, portOf(url)) ? url : undefined;
  }

  function forward(incoming: IncomingMessage, response: ServerResponse): void {
    const url = destination(incoming.url ?? "");
    if (!url) return void response.writeHead(403).end("Baton's sandbox does not allow this host.\n");
    const upstream = upstreamFor(url, "http:");
    const headers = { ...incoming.headers, ...upstream?.headers, host: url.host };
    const [next, path] = upstream ? [upstream.url, url.href] : [url, url.pathname + url.search];
    const options = { host: bareHost(next), port: portOf(next), path, method: incoming.method, headers, signal };
    const outgoing = request(options, (reply) => {
      pipeline(reply, response.writeHead(reply.statusCode ?? 502, reply.headers), dropped);
    });
    incoming.pipe(outgoing.on("error", () => response.destroy()));
  }

  function tunnel(incoming: IncomingMessage, client: Duplex, head: Buffer): void {
    const url = destination(`http://${incoming.url}`);
    if (!url) return void client.on("error", dropped).end("HTTP/1.1 403 Host not allowed in Baton's sandbox\r\n\r\n");
    const upstream = upstreamFor(url, "https:");
    const next = upstream?.url ?? url;
    const server = connect({ host: bareHost(next), port: portOf(next), signal });
    if (upstream) {
      const target = `${url.hostname}:${portOf(url)}`;
      const headers = Object.entries({ host: target, ...upstream.headers }).map((header) => header.join(": "));
      server.write([`CONNECT ${target} HTTP/1.1`, ...headers, "\r\n"].join("\r\n"));
    } else server.once("connect", () => client.write("HTTP/1.1 200 OK\r\n\r\n"));
    server.write(head);
    pipeline(client, server, client, dropped);
  }

  return createHttpServer(forward).on("connect", tunnel);
}
