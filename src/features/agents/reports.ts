import * as z from "zod/mini";
import { knownAgents } from "../../agents/registry.js";
import type { Configuration } from "../../config/load.js";
import { isConfinable } from "../../core/agent.js";
import { describeProtection } from "../../core/format.js";
import { boolean, guard, number, string, stringOrNull } from "../../engine/actions/outputs.js";
import type { App } from "../../engine/app.js";
import { activeRateLimit, windowsOf } from "../../engine/run/routing.js";
import { whyNoSandbox } from "../../engine/sandbox/sandbox.js";
import { columns, localTime, type Paint, plain } from "../../text/format.js";

export const agentReport = z.object({
  id: string,
  displayName: string,
  kind: z.enum(["native", "acp", "command", "builtin"]),
  guard,
  can: z.object({ resume: boolean, steer: boolean, images: boolean, usage: boolean, sandbox: boolean }),
  available: boolean,
  version: stringOrNull,
  advice: stringOrNull,
  billing: string,
  /** Whether the sandbox holds its commands here, below full-access. */
  confined: boolean,
  /** The release line that Baton is tested with. */
  tested: stringOrNull,
  oldest: stringOrNull,
  /** Set while its account is at a limit. `resetsAt` is null if the service did not say. */
  limit: z.nullable(z.object({ resetsAt: stringOrNull })),
  windows: z.array(z.object({ name: string, usedPercent: number, resetsAt: stringOrNull })),
});
export type AgentReport = z.output<typeof agentReport>;

const iso = (time: number | null): string | null => (time ? new Date(time).toISOString() : null);

export function reportAgents(app: App, configuration: Configuration): Promise<AgentReport[]> {
  const trial = whyNoSandbox(configuration.settings, app.env);
  const reports = knownAgents(configuration).map(async (agent) => {
    const { id, displayName, kind, guard, can, tested = null, oldest = null } = agent;
    const { route, account } = agent.billing(app.env);
    const limit = activeRateLimit(app, account);
    return {
      id,
      displayName,
      kind,
      guard,
      can,
      tested,
      oldest,
      advice: null,
      billing: route,
      ...(await agent.detect(app.env)),
      confined: isConfinable(agent) && !(await trial),
      limit: limit ? { resetsAt: iso(limit.stated ? limit.until : null) } : null,
      windows: windowsOf(app, id).map((it) => ({ ...it, resetsAt: iso(it.resetsAt) })),
    };
  });
  return Promise.all(reports);
}

function readiness({ available, limit }: AgentReport, paint: Paint): string {
  if (!available) return paint("red", "not ready");
  return limit ? paint("yellow", "limited") : paint("green", "ready");
}

function detailsOf({ version, advice, can, billing, limit, windows }: AgentReport): string[] {
  const abilities = Object.entries(can).flatMap(([name, isAble]) => (isAble && name !== "sandbox" ? name : []));
  const details = [advice ?? [version, `billed by ${billing}`, abilities.join(", ")].filter(Boolean).join(" · ")];
  if (limit) details.push(`Its limit lifts at ${limit.resetsAt ? localTime(limit.resetsAt) : "an unknown time"}`);
  for (const { name, usedPercent, resetsAt } of windows)
    details.push(`${name}: ${usedPercent}% used${resetsAt ? `, resets at ${localTime(resetsAt)}` : ""}`);
  return details;
}

export function renderAgents(agents: AgentReport[], paint: Paint): string {
  const rows = agents.flatMap((agent) => {
    const lead = [paint("bold", agent.id), readiness(agent, paint), agent.kind, describeProtection(agent)];
    const blank = lead.map(() => "");
    return detailsOf(agent).map((detail, index) => [...(index === 0 ? lead : blank), paint("dim", plain(detail))]);
  });
  return columns(rows);
}
