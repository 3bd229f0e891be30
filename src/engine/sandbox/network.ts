import { addressOf, isLoopback, splitAddress } from "../../core/hosts.js";
import { allowedPatterns, type HostPolicy, mayReach } from "../../policy/hosts.js";
import { HAS_NAMESPACES } from "../../system/sandbox/confinement.js";
import { listeners } from "../../system/sandbox/listening.js";
import type { OutboundRules } from "../../system/sandbox/outbound.js";

const REFUSED =
  /ECONNREFUSED|connection refused|(failed|couldn't|could not|can't|unable) to connect|couldn't connect|\.s\.PGSQL\./i;
const MAX_NAMED = 10;

export interface NetworkOwner {
  /** Read afresh for every connection, so that a new rule holds at once. */
  hostPolicy(): HostPolicy;
  notice(text: string): void;
  /** Tells the person which hosts a failure may be due to, or with null that none is. */
  warnBlocked(text: string | null): void;
}

export const allowHostCommand = (address: string): string => `baton policy allow --host ${address}`;

/** What a task's sandboxes may reach, and what they have been refused. */
export class SandboxNetwork {
  readonly #noticed = new Set<string>();
  readonly #ownPorts = new Set<number>();
  #refused = new Set<string>();
  #blocked: string[] = [];

  constructor(readonly owner: NetworkOwner) {}

  #policy(extra: string[] = []): HostPolicy {
    try {
      const policy = this.owner.hostPolicy();
      return { ...policy, allowedHosts: [...policy.allowedHosts, ...extra] };
    } catch {
      // Settings that can't be read allow nothing. The gate reports them at the next call.
      return { allowedHosts: extra, rules: [], approved: [] };
    }
  }

  /** Tells whether any of some addresses may be reached, by the policy as it is now. */
  reachTest(): (addresses: () => string[]) => boolean {
    const policy = this.#policy();
    return (addresses) => allowedPatterns(policy).length > 0 && addresses().some((it) => mayReach(it, policy));
  }

  /** `extra` is allowed besides the policy's hosts, as a confined agent's own service is. */
  rules(extra: string[] = []): OutboundRules {
    return {
      permits: (host, port) => {
        if (mayReach(`${host}:${port}`, this.#policy(extra))) return true;
        this.#refused.add(addressOf(host, port));
        this.#notice(addressOf(host, port));
        return false;
      },
      localPorts: () => {
        const policy = this.#policy(extra);
        const local = allowedPatterns(policy)
          .map(splitAddress)
          .filter(({ host }) => isLoopback(host));
        const ports = local.flatMap(({ port }) => port ?? listeners().map((it) => it.port));
        return [...new Set(ports)].filter((port) => mayReach(`localhost:${port}`, policy));
      },
    };
  }

  #notice(address: string): void {
    if (this.#noticed.has(address) || this.#noticed.size >= 10 * MAX_NAMED) return;
    this.#noticed.add(address);
    this.owner.notice(`The sandbox refused a connection to ${address}. To allow it: ${allowHostCommand(address)}`);
  }

  /** A port that the task itself listens on is not one that it lacks. */
  listensOn(ports: number[]): void {
    for (const port of ports) this.#ownPorts.add(port);
    this.#warn([]);
  }

  /**
   * The hosts that were refused to a command that has just ended. A local port leaves no trace outside, so it counts if
   * the command or its complaint names one that the machine listens on.
   */
  blockedFor(command: string, output: string, hasFailed: boolean): string[] {
    const named = new Set(REFUSED.test(output) && HAS_NAMESPACES ? `${command} ${output}`.match(/\b\d{2,5}\b/g) : []);
    const local = named.size > 0 ? listeners().filter(({ port }) => named.has(String(port))) : [];
    const found = this.#stillBlocked([...this.#refused, ...local.map(({ port }) => `localhost:${port}`)]);
    this.#refused = new Set();
    for (const address of found) this.#notice(address);
    this.#warn(hasFailed ? found : []);
    return found;
  }

  #stillBlocked(addresses: string[]): string[] {
    if (addresses.length === 0) return [];
    const policy = this.#policy();
    const own = [...this.#ownPorts].map((port) => `localhost:${port}`);
    return [...new Set(addresses)].filter((it) => !own.includes(it) && !mayReach(it, policy)).slice(0, MAX_NAMED);
  }

  #warn(added: string[]): void {
    const blocked = this.#stillBlocked([...this.#blocked, ...added]);
    if (String(blocked) === String(this.#blocked)) return;
    this.#blocked = blocked;
    const cure = blocked.map(allowHostCommand).join("; ");
    const text = `The sandbox blocked ${blocked.join(", ")}. To allow that: ${cure}`;
    this.owner.warnBlocked(blocked.length > 0 ? text : null);
  }
}
