import { setMaxListeners } from "node:events";
import { type AddressInfo, connect, createServer, type Server, type Socket } from "node:net";
import { pipeline } from "node:stream";
import { HAS_NAMESPACES } from "./confinement.js";
import { createProxy } from "./proxy.js";
import type { SandboxSession } from "./session.js";

const NO_PROXY = "localhost,127.0.0.1,0.0.0.0,::1";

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
    const proxy = `http://127.0.0.1:${this.#proxyPort}`;
    const variables = Object.entries({ HTTP_PROXY: proxy, HTTPS_PROXY: proxy, NO_PROXY });
    return Object.fromEntries(
      variables.flatMap(([name, value]) => [name, name.toLowerCase()].map((it) => [it, value])),
    );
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
      pipeline(client, service, client, () => undefined);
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
