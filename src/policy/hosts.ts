import { ECOSYSTEMS, isLoopback, REACH_PREFIX, REGISTRY_RULE, splitAddress } from "../core/hosts.js";
import type { PolicyDecision, Rule } from "../core/rule.js";
import type { PolicyContext } from "./context.js";
import { byMode, type Finding, matchesHost, ruleOn } from "./rules.js";

/** All that decides what a sandbox may reach. */
export interface HostPolicy {
  allowedHosts: string[];
  rules: Rule[];
  approved: string[];
}

/** Where either names no port, any port matches. */
export function matchesAddress(pattern: string, address: string): boolean {
  const [wanted, given] = [splitAddress(pattern), splitAddress(address)];
  const isSameHost = (isLoopback(wanted.host) && isLoopback(given.host)) || matchesHost(wanted.host, given.host);
  return isSameHost && (wanted.port === undefined || given.port === undefined || wanted.port === given.port);
}

const approvedHosts = ({ approved }: HostPolicy): string[] =>
  approved.flatMap((key) => (key.startsWith(REACH_PREFIX) ? key.slice(REACH_PREFIX.length) : []));

const ruleOnHost = (rules: Rule[], address: string): PolicyDecision | undefined =>
  ruleOn(rules, "host", ({ pattern }) => matchesAddress(pattern, address));

export function mayReach(address: string, policy: HostPolicy): boolean {
  const isIn = (patterns: string[]): boolean => patterns.some((pattern) => matchesAddress(pattern, address));
  const decision = ruleOnHost(policy.rules, address)?.decision ?? (isIn(policy.allowedHosts) ? "allow" : "ask");
  return decision === "allow" || (decision === "ask" && isIn(approvedHosts(policy)));
}

/** Every pattern that allows something. A rule may still deny what it matches. */
export function allowedPatterns(policy: HostPolicy): string[] {
  const ruled = policy.rules.filter(({ kind, decision }) => kind === "host" && decision === "allow");
  return [...new Set([...policy.allowedHosts, ...ruled.map(({ pattern }) => pattern), ...approvedHosts(policy)])];
}

/** For a confined command that is known to need these hosts. One host of a registry stands for all of it. */
export function judgeHosts(addresses: string[], { mode, rules, approved, sandbox }: PolicyContext): Finding[] {
  const policy = { rules, approved, allowedHosts: sandbox?.allowedHosts ?? [] };
  const isMissing = (address: string): boolean => !mayReach(address, policy);
  return addresses.filter(isMissing).map((address) => {
    const rule = ruleOnHost(rules, address);
    if (rule?.decision === "deny") return rule;
    if (mode === "observe") return byMode(mode, "deny", `It needs ${address}, and observe mode opens no host.`);
    const registry = ECOSYSTEMS.map((it) => sandbox?.registries?.(it) ?? []).find((it) => it.includes(address));
    if (!registry || rule) {
      const reason = "It needs a host that the sandbox does not reach.";
      return { decision: "ask", reason, rule: "sandbox:host", hosts: [address] };
    }
    const reason = "It needs the project's package registry. This is asked once for the repository.";
    return { decision: "ask", reason, rule: REGISTRY_RULE, hosts: registry.filter(isMissing) };
  });
}
