import type { Failure, FailureKind } from "../../core/failure.js";
import { isTransientStatus, kindOfStatus, serviceFailure } from "../service-errors.js";
import type { TurnError } from "./protocol.js";

const PERMANENT = /^(badRequest|contextWindowExceeded|(usage|spend)LimitExceeded)$/;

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

export function failureOf(error: TurnError, resetsAt: number | undefined): Failure {
  const detail = error.additionalDetails || error.message;
  const isRefusal = PERMANENT.test(String(error.codexErrorInfo)) || /invalid_request_error/.test(detail);
  const transient = isTransientStatus(statusOf(error)) && !isRefusal;
  return serviceFailure({ agent: "Codex", kind: kindOf(error), detail, signIn: "codex login", resetsAt, transient });
}
