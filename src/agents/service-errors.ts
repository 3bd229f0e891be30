import type { Failure, FailureKind } from "../core/failure.js";

/** How long an agent may go on retrying its model service before the run fails with a reason. */
export const RETRY_BUDGET_MS = 12_000;

export function kindOfStatus(status: number | null | undefined): FailureKind {
  if (status === 401 || status === 403) return "auth";
  return status === 429 || status === 402 ? "quota" : "unavailable";
}

export interface ServiceError {
  agent: string;
  kind: FailureKind;
  detail: string;
  /** The command that signs in. */
  signIn: string;
  resetsAt?: number;
}

export function serviceFailure({ agent, kind, detail, signIn, resetsAt }: ServiceError): Failure {
  const cause = detail.trim().replace(/\.$/, "");
  if (kind === "auth")
    return { kind, message: `${agent} could not sign in: ${cause}. Check its key, or run: ${signIn}` };
  if (kind !== "quota") return { kind, message: `${agent} got no answer from its model: ${cause}. Try again later.` };
  const when = resetsAt ? `after ${new Date(resetsAt).toISOString().slice(0, 19)}Z` : "later";
  return {
    kind,
    resetsAt,
    message: `${agent} has hit a limit: ${cause}. Try again ${when}, or now with another --agent.`,
  };
}

/** For an agent that reports its service's errors only as text. */
export function kindOfMessage(text: string): FailureKind | undefined {
  if (/\b(429|402)\b|rate.?limit|quota|usage.limit|credit balance|insufficient.balance/i.test(text)) return "quota";
  return /\b(401|403)\b|unauthori[sz]ed|authenticat|api.?key|\bAUTH\b/i.test(text) ? "auth" : undefined;
}
