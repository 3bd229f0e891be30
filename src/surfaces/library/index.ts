import { execFile } from "node:child_process";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { EventSourceParserStream } from "eventsource-parser/stream";
import type { Pushed } from "../../channel/messages.js";
import type { Mode } from "../../core/mode.js";
import type { TaskState } from "../../core/task.js";
import type { RequestView, RunView, TaskSummary, TaskView } from "../../core/view.js";

export type {
  Mode,
  Pushed as BatonEvent,
  RequestView as Request,
  RunView as Run,
  TaskState,
  TaskSummary,
  TaskView as Task,
};

/** Each action's input and result. The build fills this in from their definitions. */
// biome-ignore lint/suspicious/noEmptyInterface: see scripts/build/library-types.js
export interface Actions {}

/** Any other action also takes an untyped input, and then has an unknown result. */
type AlwaysTyped =
  | ("new" | "race" | "debate" | "act" | "list" | "diff" | "open" | "wait" | "allow" | "reject" | "answer")
  | ("note" | "steer" | "stop" | "rerun" | "accept" | "close");

export interface CallOptions {
  /** A registered repository's name or path. */
  repo?: string;
  /** A repeat with the same key does not run again. */
  key?: string;
  signal?: AbortSignal;
}

export class BatonError extends Error {
  constructor(
    message: string,
    readonly status: number,
  ) {
    super(message);
  }
}

export class Baton {
  readonly #origin: string;
  readonly #token: string;

  constructor({ origin, token }: { origin: string; token: string }) {
    [this.#origin, this.#token] = [origin, token];
  }

  call<Name extends keyof Actions>(
    name: Name,
    input: Actions[Name][0],
    options?: CallOptions,
  ): Promise<Actions[Name][1]>;
  call<Name extends string>(name: Exclude<Name, AlwaysTyped>, input: object, options?: CallOptions): Promise<unknown>;
  async call(name: string, input: object, { repo, key, signal }: CallOptions = {}): Promise<unknown> {
    const path = `actions/${name}?${new URLSearchParams(repo ? { repo } : {})}`;
    const headers: Record<string, string> = key ? { "idempotency-key": key } : {};
    return (await this.#send(path, headers, { method: "POST", body: JSON.stringify(input), signal })).json();
  }

  /** The events of all tasks as they happen, or from the one after `after`. */
  async *events({ after, signal }: { after?: number; signal?: AbortSignal } = {}): AsyncGenerator<Pushed> {
    const { body } = await this.#send("events", { "last-event-id": String(after ?? "") }, { signal });
    const messages = body?.pipeThrough(new TextDecoderStream()).pipeThrough(new EventSourceParserStream()) ?? [];
    for await (const { data } of messages) yield JSON.parse(data);
  }

  async #send(path: string, headers: Record<string, string>, init: RequestInit): Promise<Response> {
    const response = await fetch(`${this.#origin}/api/${path}`, {
      ...init,
      headers: { ...headers, authorization: `Bearer ${this.#token}` },
    });
    if (response.ok) return response;
    throw new BatonError((await response.json()).error, response.status);
  }
}

/** Connects to this user's hub, starting it if need be. */
export async function connect(): Promise<Baton> {
  const cli = fileURLToPath(new URL("./cli.js", import.meta.url));
  return new Baton(JSON.parse((await promisify(execFile)(process.execPath, [cli, "ui", "--json"])).stdout));
}
