/** A port that a task listens on, and where the person's browser reaches it. */
export interface PublishedPort {
  port: number;
  url: string;
}

/** Those whose registries Baton can find, and whose caches it can replace. */
export const ECOSYSTEMS = ["npm", "python", "cargo", "go"] as const;
export type Ecosystem = (typeof ECOSYSTEMS)[number];

/** Names the ruling that asks for a package registry. One approval of it holds for the repository. */
export const REGISTRY_RULE = "sandbox:registry";

/** Stands in a task's `approved` for a host that its sandbox may reach. */
export const REACH_PREFIX = "reach ";

/** With this first line and a host's name, an agent asks for its commands to reach that host. */
export const HOST_MARK = "# allow-host";

export const isLoopback = (host: string): boolean => /^(localhost|127\.0\.0\.1|0\.0\.0\.0|\[::1?\])$/i.test(host);

export function splitAddress(address: string): { host: string; port?: number } {
  const [, host = address, port] = /^(.+):(\d+)$/.exec(address) ?? [];
  return { host, port: port === undefined ? undefined : Number(port) };
}

/** What a rule names for a connection. A local port is a service of its own, and any other host counts as a whole. */
export function addressOf(host: string, port: number): string {
  return isLoopback(host) ? `localhost:${port}` : host.toLowerCase();
}

export function addressOfUrl(text: string): string | undefined {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (!url || !/^https?:$/.test(url.protocol)) return undefined;
  return addressOf(url.hostname, Number(url.port || (url.protocol === "https:" ? 443 : 80)));
}

/** A host's name or a pattern for one, with a port or without. */
export function isAddress(text: string): boolean {
  const { host, port = 1 } = splitAddress(text);
  return /^([\w*][\w.*-]*|\[[\da-f:]+\])$/i.test(host) && !/^\d+$/.test(host) && port > 0 && port < 65_536;
}

/** The hosts that a command's first line asks for. */
export function hostsAskedIn(command: string): string[] {
  const [line = ""] = command.trimStart().split("\n", 1);
  const words = line.startsWith(`${HOST_MARK} `) ? line.slice(HOST_MARK.length).split(/[\s,]+/) : [];
  // An agent names what it needs. A pattern, or all local ports at once, is for the person to write.
  return words.filter((word) => isAddress(word) && !word.includes("*") && !isLoopback(word));
}
