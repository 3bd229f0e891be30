import type { Agent, UsageWindow } from "../../core/agent.js";
import type { Failure } from "../../core/failure.js";
import type { App } from "../app.js";

/** How long an account is passed over when its service did not say. */
const UNSTATED_MS = 15 * 60_000;

export interface RateLimit {
  until: number;
  /** Whether the service stated `until`. */
  stated: boolean;
}

export const accountOf = ({ env }: App, agent: Agent, model?: string | null): string =>
  agent.billing(env, model ?? undefined).account;

export function activeRateLimit({ store }: App, account: string): RateLimit | undefined {
  const limit = store.repoData.get<RateLimit>(account, "limit");
  return limit && limit.until > Date.now() ? limit : undefined;
}

/** Remembers a limit, or with no failure that the account works again. */
export function recordRateLimit(app: App, account: string, failure?: Failure): void {
  const { repoData } = app.store;
  if (failure?.kind === "quota")
    repoData.set(account, "limit", {
      until: failure.resetsAt ?? Date.now() + UNSTATED_MS,
      stated: failure.resetsAt !== undefined,
    });
  else if (!failure && activeRateLimit(app, account)) repoData.remove(account, "limit");
}

export function windowsOf({ store }: App, agent: string): UsageWindow[] {
  return (store.repoData.get<UsageWindow[]>(agent, "windows") ?? []).filter(
    ({ resetsAt }) => !resetsAt || resetsAt > Date.now(),
  );
}
