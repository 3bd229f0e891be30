import type { Agent, UsageWindow } from "../../core/agent.js";
import type { Failure } from "../../core/failure.js";
import type { App } from "../app.js";
import { RATE_LIMITS, type RateLimit, USAGE_WINDOWS } from "../storage.js";

/** How long an account is passed over when its service did not say. */
const UNSTATED_MS = 15 * 60_000;

export const accountOf = ({ env }: App, agent: Agent, model?: string | null): string =>
  agent.billing(env, model ?? undefined).account;

export function activeRateLimit({ store }: App, account: string): RateLimit | undefined {
  const limit = store.collection(RATE_LIMITS).get(account);
  return limit && limit.until > Date.now() ? limit : undefined;
}

/** Remembers a limit, or with no failure that the account works again. */
export function recordRateLimit(app: App, account: string, failure?: Failure): void {
  if (failure?.kind === "quota")
    app.store.collection(RATE_LIMITS).set(account, {
      until: failure.resetsAt ?? Date.now() + UNSTATED_MS,
      stated: failure.resetsAt !== undefined,
    });
  else if (!failure && activeRateLimit(app, account)) app.store.collection(RATE_LIMITS).remove(account);
}

export function windowsOf({ store }: App, agent: string): UsageWindow[] {
  return (store.collection(USAGE_WINDOWS).get(agent) ?? []).filter(
    ({ resetsAt }) => !resetsAt || resetsAt > Date.now(),
  );
}
