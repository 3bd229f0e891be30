export const FAILURE_KINDS = [
  "auth",
  "quota",
  "unavailable",
  "budget",
  "checks",
  "conflict",
  "setup",
  "timeout",
  "stopped",
  "interrupted",
  "crashed",
] as const;
export type FailureKind = (typeof FAILURE_KINDS)[number];

export interface Failure {
  kind: FailureKind;
  /** The cause and the next step, for a person. */
  message: string;
  /** When a `quota` limit lifts, in epoch milliseconds, if the service said. */
  resetsAt?: number;
  /** It may pass by itself, as an outage or a rate limit does. */
  transient?: boolean;
}

/** Carries a failure up to whoever ends the run. It is also the reason of every abort. */
export class RunFailure extends Error {
  constructor(readonly failure: Failure) {
    super(failure.message);
  }
}

/** With no status, the service was not reached at all. 408 and 409 are timeouts, of the request and of a lock. */
export const isTransientStatus = (status: number | null | undefined): boolean =>
  !status || [408, 409, 429].includes(status) || status >= 500;
