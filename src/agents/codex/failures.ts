import { type Failure, type FailureKind, isTransientStatus } from "../../core/failure.js";
import { kindOfStatus, serviceFailure, soundsTransient } from "../service-errors.js";
import type { TurnError } from "./protocol.js";

const PASSING = /^(serverOverloaded|internalServerError)$/;

function statusOf({ codexErrorInfo: info, message, additionalDetails }: TurnError): number | undefined {
  const status = info && typeof info === "object" ? Object.values(info)[0]?.httpStatusCode : undefined;
  return status ?? (Number(/status (\d{3})/.exec(`${message} ${additionalDetails}`)?.[1]) || undefined);
}

function kindOf(error: TurnError): FailureKind {
  const { codexErrorInfo: info, message } = error;
  if (typeof info === "string" && /(usage|rate|spend)LimitExceeded$/i.test(info)) return "quota";
  if (info === "unauthorized" || /Missing environment variable/.test(message)) return "auth";
  return kindOfStatus(statusOf(error));
}

function isTransient(error: TurnError, detail: string): boolean {
  const [status, info] = [statusOf(error), error.codexErrorInfo];
  if (/LimitExceeded$/.test(String(info)) || /invalid_request_error/.test(detail)) return info === "rateLimitExceeded";
  if (status) return isTransientStatus(status);
  // An object names a connection that failed.
  if (info && typeof info === "object") return true;
  return PASSING.test(String(info)) || soundsTransient(detail) || /stream disconnected/.test(detail);
}

export function failureOf(error: TurnError, resetsAt: number | undefined): Failure {
  const detail = error.additionalDetails || error.message;
  const transient = isTransient(error, detail);
  return serviceFailure({ agent: "Codex", kind: kindOf(error), detail, signIn: "codex login", resetsAt, transient });
}
