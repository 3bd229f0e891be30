import type { Failure, FailureKind } from "../../core/failure.js";
import { kindOfStatus, serviceFailure } from "../service-errors.js";
import type { TurnError } from "./protocol.js";

function kindOf({ codexErrorInfo: info, message, additionalDetails }: TurnError): FailureKind {
  if (typeof info === "string" && /(usage|rate|spend)LimitExceeded$/i.test(info)) return "quota";
  if (info === "unauthorized" || /Missing environment variable/.test(message)) return "auth";
  const status = info && typeof info === "object" ? Object.values(info)[0]?.httpStatusCode : undefined;
  return kindOfStatus(status ?? Number(/status (\d{3})/.exec(`${message} ${additionalDetails}`)?.[1]));
}

export function failureOf(error: TurnError, resetsAt: number | undefined): Failure {
  const detail = error.additionalDetails || error.message;
  return serviceFailure({ agent: "Codex", kind: kindOf(error), detail, signIn: "codex login", resetsAt });
}
