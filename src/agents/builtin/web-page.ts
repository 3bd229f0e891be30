import { lookup } from "node:dns/promises";
import { convert, type FormatCallback } from "html-to-text";
import ipaddr from "ipaddr.js";
import { Agent, fetch } from "undici";
import type { Environment } from "../../core/agent.js";
import { usesProxy } from "../../system/network.js";
import { proxyDispatcher } from "../../system/proxied.js";

const MAX_REDIRECTS = 5;
const MAX_BYTES = 3 * 1024 * 1024;
const TIMEOUT_MS = 30_000;
const SKIPPED_ELEMENTS = ["nav", "footer", "aside", "img", "svg", "noscript"];

export function isPublicAddress(address: string): boolean {
  return ipaddr.isValid(address) && ipaddr.process(address).range() === "unicast";
}

export interface PageOptions {
  env: Environment;
  signal: AbortSignal;
  /** Throws if the redirect must not be followed. */
  onRedirect(url: string): unknown;
  permits?(address: string): boolean;
}

async function readHop(url: URL, { env, signal, permits = isPublicAddress }: PageOptions): Promise<string | URL> {
  if (!/^https?:$/.test(url.protocol)) throw new Error(`${url} is no web address.`);
  // Behind a proxy, only the proxy may be able to resolve a public name.
  const addresses = await lookup(url.hostname.replace(/^\[|\]$/g, ""), { all: true }).catch((error) => {
    if (!usesProxy(env)) throw error;
    return [];
  });
  if (!addresses.every(({ address }) => permits(address)))
    throw new Error(`${url.hostname} is a private address, which is refused.`);
  // It connects to the very addresses that were checked, so a name cannot change in between.
  const dispatcher = usesProxy(env)
    ? proxyDispatcher(env)
    : new Agent({ autoSelectFamily: true, connect: { lookup: (_name, _options, found) => found(null, addresses) } });
  try {
    const headers = { "user-agent": "Baton" };
    const deadline = AbortSignal.any([signal, AbortSignal.timeout(TIMEOUT_MS)]);
    const response = await fetch(url, { dispatcher, headers, signal: deadline, redirect: "manual" });
    const [location, type] = [response.headers.get("location"), response.headers.get("content-type") ?? "text/plain"];
    if (location && response.status >= 300 && response.status < 400) return new URL(location, url);
    if (!response.ok) throw new Error(`${url} answered HTTP ${response.status}.`);
    if (!/^text\/|json|xml|javascript/.test(type)) throw new Error(`${url} is ${type}, not text.`);
    const chunks: Uint8Array[] = [];
    let size = 0;
    for await (const chunk of response.body ?? []) {
      chunks.push(chunk);
      size += chunk.length;
      if (size > MAX_BYTES) break;
    }
    const body = new TextDecoder().decode(Buffer.concat(chunks));
    return type.includes("html") ? readable(body) : body;
  } finally {
    await dispatcher.destroy();
  }
}

export async function fetchPage(address: string, options: PageOptions): Promise<string> {
  let hop = await readHop(new URL(address), options);
  for (let redirects = 0; hop instanceof URL; redirects++) {
    if (redirects === MAX_REDIRECTS) throw new Error(`${address} redirects too often.`);
    await options.onRedirect(hop.href);
    hop = await readHop(hop, options);
  }
  return hop;
}

function readable(html: string): string {
  const skipped = SKIPPED_ELEMENTS.map((selector) => ({ selector, format: "skip" }));
  const headings = [1, 2, 3, 4, 5, 6].map((level) => ({ selector: `h${level}`, options: { uppercase: false } }));
  return convert(html, { wordwrap: false, limits: { maxDepth: 100 }, selectors: [...skipped, ...headings] });
}

/** DuckDuckGo's titles, addresses and snippets. Another engine's page is given as plain text. */
export function searchResults(html: string): string {
  if (!html.includes("result__a")) return readable(html);
  const result: FormatCallback = (link, walk, builder) => {
    const href = new URL(link.attribs.href, "https://duckduckgo.com");
    builder.openBlock({ leadingLineBreaks: 2 });
    walk(link.children, builder);
    builder.addInline(` ${href.searchParams.get("uddg") ?? href}`);
    builder.closeBlock({ trailingLineBreaks: 1 });
  };
  return convert(html, {
    wordwrap: false,
    baseElements: { selectors: ["a.result__a", ".result__snippet"], orderBy: "occurrence" },
    formatters: { result },
    selectors: [
      { selector: "a.result__a", format: "result" },
      { selector: ".result__snippet", format: "block" },
    ],
  });
}
