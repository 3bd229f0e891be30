import type { Failure, FailureKind } from "../core/failure.js";

/** How long an agent retries its model service by itself, unless its job says otherwise. Then Baton takes over the wait. */
export const RETRY_BUDGET_MS = 12_000;

const NO_ALLOWANCE = /quota|usage.limit|credit balance|insufficient.balance|per.?day/i;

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
  transient: boolean;
}

export function serviceFailure({ agent, kind, detail, signIn, resetsAt, transient }: ServiceError): Failure {
  const cause = detail.trim().replace(/\.$/, "");
  if (kind === "auth")
    return { kind, message: `${agent} could not sign in: ${cause}. Check its key, or run: ${signIn}` };
  if (kind !== "quota" && transient)
    return { kind, transient, message: `${agent} got no answer from its model: ${cause}. Try again later.` };
  if (kind !== "quota") {
    const advice = /model/i.test(cause)
      ? "Choose another with --model."
      : "Change the request, or use another --model or --agent.";
    return { kind, message: `${agent}'s model service refused the request: ${cause}. ${advice}` };
  }
  const when = resetsAt ? `after ${new Date(resetsAt).toISOString().slice(0, 19)}Z` : "later";
  return {
    kind,
    resetsAt,
    ...(transient && !NO_ALLOWANCE.test(cause) && { transient }),
    message: `${agent} has hit a limit: ${cause}. Try again ${when}, or now with another --agent.`,
  };
}

/** For an agent that reports its service's errors only as text. */
export function kindOfMessage(text: string): FailureKind | undefined {
  if (/\b(429|402)\b|rate.?limit|quota|usage.limit|credit balance|insufficient.balance/i.test(text)) return "quota";
  return /\b(401|403)\b|unauthori[sz]ed|authenticat|api.?key|\bAUTH\b/i.test(text) ? "auth" : undefined;
}

export const soundsTransient = (text: string): boolean =>
  /\b(408|429|50[0234]|529)\b|rate.?limit|overloaded|server.(had an )?error|timed? ?out|ECONN|ENOTFOUND|EAI_AGAIN|fetch failed|(unable to|cannot) connect/i.test(
    text,
  );
