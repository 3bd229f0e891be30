import { createServer, type IncomingMessage, request, type Server, type ServerResponse } from "node:http";
import { connect } from "node:net";
import { type Duplex, pipeline } from "node:stream";
import { getProxyForUrl } from "proxy-from-env";
import { isLoopback } from "../../core/hosts.js";

const dropped = (): void => undefined;
const portOf = (url: URL): number => Number(url.port || 80);
const bareHost = (url: URL): string => url.hostname.replace(/^\[|\]$/g, "");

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

  return createServer(forward).on("connect", tunnel);
}
