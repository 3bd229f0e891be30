import { messageOf } from "../core/errors.js";
import { type Failure, isTransientStatus } from "../core/failure.js";
import type { Model } from "./providers.js";

export interface ModelFault extends Failure {
  /** `overflow`: the conversation no longer fits. `omit-reasoning`: the service does not take its own back. */
  remedy: "retry" | "overflow" | "omit-reasoning" | "none";
  /** The wait that the service asked for. */
  retryAfterMs?: number;
}

interface ServiceError {
  statusCode?: number;
  responseBody?: string;
  responseHeaders?: Record<string, string>;
  message?: string;
  cause?: { message?: string };
}

const OVERFLOW =
  /prompt is too long|context[ _](length|window)|maximum number of tokens|too many tokens|request_too_large/i;
const OUT_OF_CREDIT = /credit balance|insufficient_quota|usage.limit|PerDay/i;

function detailOf({ responseBody = "", message, cause }: ServiceError): string | undefined {
  const ollamas = /^\{"error":"(.*)"\}\s*$/.exec(responseBody)?.[1];
  return ollamas ?? (message === "fetch failed" || message === "terminated" ? cause?.message : message);
}

const SECONDS_PER = { ms: 0.001, s: 1, m: 60, h: 3600 };

/** OpenAI and Groq write "Please try again in 1m2.5s", or "in 35 seconds". */
function secondsStatedIn(text: string): string | undefined {
  const stated = /try again in ((?:[\d.]+(?:ms|[hms]))+|[\d.]+ (?:ms|seconds?))/i.exec(text)?.[1] ?? "";
  const parts = [...stated.matchAll(/([\d.]+) ?(ms|[hms])/g)];
  const seconds = parts.reduce((sum, [, amount, unit]) => sum + Number(amount) * SECONDS_PER[unit as "s"], 0);
  return parts.length > 0 ? String(seconds) : undefined;
}

export function retryAfterMs(
  { responseHeaders: headers = {}, responseBody = "" }: ServiceError,
  now: number,
): number | undefined {
  if (Number(headers["retry-after-ms"]) >= 0) return Number(headers["retry-after-ms"]);
  const given =
    headers["retry-after"] ?? /"retryDelay":\s*"([\d.]+)s"/.exec(responseBody)?.[1] ?? secondsStatedIn(responseBody);
  const wait = Number.isNaN(Number(given)) ? Date.parse(given ?? "") - now : Number(given) * 1000;
  return Number.isNaN(wait) ? undefined : Math.max(0, wait);
}

/** What went wrong with a request, what to tell the person, and whether to try again. */
export function faultOf(thrown: unknown, { name, id, provider }: Model): ModelFault {
  const error = (typeof thrown === "object" && thrown ? thrown : {}) as ServiceError;
  const { statusCode: status, responseBody = "" } = error;
  const detail = (detailOf(error) || messageOf(thrown)).slice(0, 500).trim().replace(/\.$/, "");
  const said = `${detail} ${responseBody}`;

  if (status === 401 || status === 403 || /API key not valid/.test(said)) {
    const message = `${provider.id} refused the key: ${detail}. Check ${provider.keyName ?? "its apiKeyEnv"}.`;
    return { kind: "auth", remedy: "none", message };
  }
  if (status === 429 || status === 402 || OUT_OF_CREDIT.test(said)) {
    const wait = retryAfterMs(error, Date.now());
    const resetsAt =
      Number(/"resets_at":\s*(\d+)/.exec(responseBody)?.[1]) * 1000 || (wait && Date.now() + wait) || undefined;
    const remedy = status === 429 && !OUT_OF_CREDIT.test(said) ? "retry" : "none";
    return { kind: "quota", remedy, retryAfterMs: wait, resetsAt, message: `${name} has hit a limit: ${detail}.` };
  }
  if (OVERFLOW.test(said))
    return { kind: "unavailable", remedy: "overflow", message: `The conversation does not fit in ${name}: ${detail}.` };
  if ((status === 400 || status === 422) && /reasoning_content.{0,80}(unsupported|not permitted)/is.test(said))
    return { kind: "unavailable", remedy: "omit-reasoning", message: `${name} refused the request: ${detail}.` };
  if (status === 404) {
    const advice =
      provider.id === "local" ? `Get it with: ollama pull ${id}` : "Check its name, and see: baton providers";
    const message = `${provider.id} has no model "${id}" (${detail}). ${advice}`;
    return { kind: "unavailable", remedy: "none", message };
  }
  if (status && status >= 400 && !isTransientStatus(status)) {
    const message = `${name} refused the request: ${detail}. Trying again will not help: change the request, --effort or --model.`;
    return { kind: "unavailable", remedy: "none", message };
  }
  const advice =
    provider.id === "local" && !status ? ` If Ollama is not running at ${provider.baseUrl}, run: ollama serve` : "";
  const message = `${name} gave no answer: ${detail}.${advice}`;
  return { kind: "unavailable", remedy: "retry", retryAfterMs: retryAfterMs(error, Date.now()), message };
}
