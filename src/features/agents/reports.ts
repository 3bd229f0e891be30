import { knownAgents } from "../../agents/registry.js";
import type { Configuration } from "../../config/load.js";
import type { Agent } from "../../core/agent.js";
import type { App } from "../../engine/app.js";
import { activeRateLimit, windowsOf } from "../../engine/run/rate-limits.js";

export type AgentReport = Pick<Agent, "id" | "displayName" | "kind" | "guard" | "can"> & {
  available: boolean;
  version: string | null;
  /** The release line that Baton is tested with. */
  tested: string | null;
  advice: string | null;
  billing: string;
  /** Set while its account is at a limit. `resetsAt` is null if the service did not say. */
  limit: { resetsAt: string | null } | null;
  windows: { name: string; usedPercent: number; resetsAt: string | null }[];
};

const iso = (time: number | null): string | null => (time ? new Date(time).toISOString() : null);

export function reportAgents(app: App, configuration: Configuration): Promise<AgentReport[]> {
  const reports = knownAgents(configuration).map(async (agent) => {
    const { id, displayName, kind, guard, can, tested = null } = agent;
    const { route, account } = agent.billing(app.env);
    const limit = activeRateLimit(app, account);
    return {
      ...{ id, displayName, kind, guard, can, tested, advice: null, billing: route },
      ...(await agent.detect(app.env)),
      limit: limit ? { resetsAt: iso(limit.stated ? limit.until : null) } : null,
      windows: windowsOf(app, id).map((it) => ({ ...it, resetsAt: iso(it.resetsAt) })),
    };
  });
  return Promise.all(reports);
}
