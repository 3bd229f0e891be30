import { setTimeout as delay } from "node:timers/promises";
import type { Environment } from "../core/agent.js";
import { messageOf } from "../core/errors.js";
import { fetchFor } from "../system/network.js";
import { ForgeError } from "./forge.js";

const TIMEOUT_MS = 30_000;
const MAX_REDIRECTS = 5;
const MAX_PAGES = 100;
const LOG_CHARS = 500_000;
const MESSAGE_CHARS = 400;
/** What GitHub asks for when it names no time. */
const DEFAULT_PAUSE_MS = 60_000;

interface Page<Body> {
  body: Body;
  hasNext: boolean;
}

/** Answers by address. Asking again with the ETag is free of GitHub's hourly limit if nothing has changed. */
export type ResponseCache = Map<string, Page<unknown> & { etag: string }>;

export interface Connection {
  token: string;
  /** Where the token came from, for a message. */
  tokenSource: string;
  env: Environment;
  signal: AbortSignal;
  cache?: ResponseCache;
}

interface ApiOptions {
  root: string;
  /** How many items a page of a list is to have, and the parameter that asks for that. */
  page: { size: number; parameter: string };
  headers?: Record<string, string>;
  writeGapMs?: number;
}

/** A forge's HTTP API. The token goes to the API's own origin and nowhere else. */
export class ForgeClient {
  #lastWrite = Number.NEGATIVE_INFINITY;

  constructor(
    readonly connection: Connection,
    readonly api: ApiOptions,
  ) {}

  async get<Body>(path: string): Promise<Body> {
    return (await this.#page<Body>(path)).body;
  }

  /** All pages. A full page is never taken for the last: its cached copy cannot know of a newer one. */
  async list<Item>(path: string, itemsOf = (body: never): Item[] => body): Promise<Item[]> {
    const { size, parameter } = this.api.page;
    const route = `${path}${path.includes("?") ? "&" : "?"}${parameter}=${size}`;
    const all: Item[] = [];
    for (let page = 1; page <= MAX_PAGES; page++) {
      const { body, hasNext } = await this.#page<never>(`${route}&page=${page}`);
      const items = itemsOf(body) ?? [];
      all.push(...items);
      if (items.length === 0 || (!hasNext && items.length < size)) break;
    }
    return all;
  }

  async write<Body>(method: "POST" | "PUT" | "PATCH" | "DELETE", path: string, body?: object): Promise<Body> {
    const wait = this.#lastWrite + (this.api.writeGapMs ?? 0) - performance.now();
    if (wait > 0) await delay(wait, undefined, { signal: this.connection.signal });
    this.#lastWrite = performance.now();
    return this.send(method, path, body);
  }

  /** Unlike `write`, it keeps no distance from the last request. */
  async send<Body>(method: string, path: string, body?: object): Promise<Body> {
    return this.#json(await this.#request(method, path, {}, body));
  }

  async tail(path: string): Promise<string> {
    const { body } = await this.#request("GET", path);
    let text = "";
    await this.#reaching(async () => {
      for await (const chunk of body?.pipeThrough(new TextDecoderStream()) ?? [])
        text = (text + chunk).slice(-LOG_CHARS);
    });
    return text;
  }

  async #page<Body>(path: string): Promise<Page<Body>> {
    const { cache } = this.connection;
    const key = this.api.root + path;
    const known = cache?.get(key);
    const response = await this.#request("GET", path, known && { "if-none-match": known.etag });
    if (known && response.status === 304) return known as Page<Body>;
    const hasNext = /rel="next"/.test(response.headers.get("link") ?? "");
    const page = { body: await this.#json<Body>(response), hasNext };
    const etag = response.headers.get("etag");
    if (etag) cache?.set(key, { ...page, etag });
    return page;
  }

  #json<Body>(response: Response): Promise<Body> {
    return this.#reaching(async () => JSON.parse((await response.text()) || "null"));
  }

  async #request(method: string, path: string, extra: Record<string, string> = {}, body?: object): Promise<Response> {
    const { token, env, signal } = this.connection;
    const { origin } = new URL(this.api.root);
    const own = { ...this.api.headers, ...extra, authorization: `Bearer ${token}`, "content-type": "application/json" };
    let url = new URL(this.api.root + path);
    for (let hops = 0; hops <= MAX_REDIRECTS; hops++) {
      const headers = { "user-agent": "baton", ...(url.origin === origin && own) };
      const limit = AbortSignal.any([signal, AbortSignal.timeout(TIMEOUT_MS)]);
      const response = await this.#reaching(() =>
        fetchFor(env)(url, { method, headers, body: body && JSON.stringify(body), redirect: "manual", signal: limit }),
      );
      if (response.ok || response.status === 304) return response;
      const location = response.status < 400 && response.headers.get("location");
      if (!location) throw await this.#errorOf(response);
      url = new URL(location, url);
      if (method !== "GET" && url.origin !== origin) break;
    }
    throw new ForgeError("refused", `${this.#host} sent the request on to ${url.host}. Check its address in "forges".`);
  }

  async #reaching<T>(attempt: () => Promise<T>): Promise<T> {
    return attempt().catch((error) => {
      this.connection.signal.throwIfAborted();
      const cause = error instanceof SyntaxError ? "its answer was not JSON" : messageOf(error.cause ?? error);
      throw new ForgeError("outage", `${this.#host} could not be reached (${cause}).`);
    });
  }

  async #errorOf(response: Response): Promise<ForgeError> {
    const { status, headers } = response;
    const said = describeRefusal(await response.text().catch(() => ""));
    const retryAt = limitedUntil(response, said);
    if (retryAt) return this.limitError(retryAt);
    if (status >= 500) return new ForgeError("outage", `${this.#host} answered HTTP ${status}.`, { status });
    const token = `the token from ${this.connection.tokenSource}`;
    if (status === 401) return new ForgeError("auth", `${this.#host} refused ${token}. It may have expired.`);
    const sso = headers.get("x-github-sso")?.match(/https:\S+/)?.[0];
    if (sso) return new ForgeError("auth", `Authorize ${token} for single sign-on: ${sso}`);
    const hint = status === 404 || status === 403 ? ` Check that ${token} has access.` : "";
    return new ForgeError("refused", `${this.#host} answered HTTP ${status}${said && `: ${said}`}.${hint}`, { status });
  }

  limitError(retryAt = Date.now() + DEFAULT_PAUSE_MS): ForgeError {
    return new ForgeError("limit", `The rate limit of ${this.#host} is used up.`, { retryAt });
  }

  get #host(): string {
    return new URL(this.api.root).host;
  }
}

function limitedUntil({ status, headers }: Response, said: string): number | undefined {
  if (status !== 403 && status !== 429) return undefined;
  const seconds = Number(headers.get("retry-after"));
  if (seconds > 0) return Date.now() + seconds * 1000;
  const header = (name: string): string | null => headers.get(`x-${name}`) ?? headers.get(name);
  const resetAt = Number(header("ratelimit-reset")) * 1000;
  if (header("ratelimit-remaining") === "0" && resetAt > 0) return resetAt;
  return status === 429 || /rate limit/i.test(said) ? Date.now() + DEFAULT_PAUSE_MS : undefined;
}

/** The forges put their reasons under several keys. A proxy's HTML page says nothing of use. */
function describeRefusal(text: string): string {
  try {
    const { message, error, details, errors } = JSON.parse(text);
    const reasons = [message, error, details, errors].flat().filter(Boolean);
    const said = reasons.map((it) => (typeof it === "string" ? it : (it.message ?? JSON.stringify(it)))).join("; ");
    return said.slice(0, MESSAGE_CHARS).replace(/\.$/, "");
  } catch {
    return "";
  }
}
