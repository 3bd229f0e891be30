import type { Outcome } from "../../core/agent.js";
import { type Failure, type FailureKind, isTransientStatus } from "../../core/failure.js";
import { kindOfStatus, RETRY_BUDGET_MS, serviceFailure } from "../service-errors.js";
import type { Result, Retry } from "./protocol.js";

export const NO_CONVERSATION = "No conversation found";

const KINDS: Record<string, FailureKind> = {
  authentication_failed: "auth",
  rate_limit: "quota",
  billing_error: "quota",
};

/** What the stream has said about trouble with the model service. */
export interface Trouble {
  error?: string;
  resetsAt?: number;
  waitedMs: number;
}

function failure(kind: FailureKind, detail: string, resetsAt: number | undefined, transient: boolean): Failure {
  return serviceFailure({ agent: "Claude Code", kind, detail, signIn: "claude auth login", resetsAt, transient });
}

export function describeRetry({ error_status, error }: Retry): string {
  return error_status ? `HTTP ${error_status} (${error})` : "the service cannot be reached";
}

/** Left alone it retries for three minutes. One retry on a 401 is needed, as that is when it renews a token. */
export function failureOfRetry(
  retry: Retry,
  { waitedMs, resetsAt }: Trouble,
  budgetMs = RETRY_BUDGET_MS,
): Failure | undefined {
  const kind = kindOfStatus(retry.error_status);
  if (kind === "auth" ? retry.attempt < 2 : waitedMs + retry.retry_delay_ms <= budgetMs) return undefined;
  const liftsAt = kind === "quota" ? (resetsAt ?? Date.now() + retry.retry_delay_ms) : undefined;
  return failure(kind, describeRetry(retry), liftsAt, true);
}

export function outcomeOfResult(result: Result, { error, resetsAt }: Trouble): Outcome {
  if (!result.is_error) return { type: "finished", text: result.result ?? "" };
  if (result.subtype === "error_max_budget_usd")
    return { type: "failed", failure: { kind: "budget", message: "It has used up its budget." } };
  const detail = result.result || result.errors?.join("; ") || result.terminal_reason || "it gave no reason";
  if (detail.includes(NO_CONVERSATION)) return { type: "conversation-lost" };
  if (!error && !result.api_error_status) {
    return { type: "failed", failure: { kind: "crashed", message: `Claude Code stopped with an error: ${detail}` } };
  }
  const isTransient =
    isTransientStatus(result.api_error_status) && !/invalid_request|model_not_found|billing/.test(error ?? "");
  const kind = KINDS[error ?? ""] ?? kindOfStatus(result.api_error_status);
  return { type: "failed", failure: failure(kind, detail, resetsAt, isTransient) };
}
