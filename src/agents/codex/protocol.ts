// The parts of the `codex app-server` protocol that Baton reads, and the connection that carries it.
// `codex app-server generate-ts` prints all of it.

import type { Channel } from "../program.js";

export interface FileChange {
  path: string;
  kind: { type: "add" | "delete" | "update"; move_path?: string | null };
  diff: string;
}

export type Item = { id: string; status?: string } & (
  | { type: "userMessage"; clientId: string | null }
  | { type: "agentMessage"; text: string; questions?: { title: string; options: string[] | null }[] | null }
  | { type: "commandExecution"; command: string; cwd: string; aggregatedOutput: string | null }
  | { type: "fileChange"; changes: FileChange[] }
  | { type: "mcpToolCall"; server: string; tool: string; arguments: unknown; result: unknown; error: unknown }
  | { type: "webSearch"; query: string }
  | { type: "imageView"; path: string }
  | { type: "reasoning" }
);

export interface TurnError {
  message: string;
  additionalDetails?: string | null;
  codexErrorInfo: string | Record<string, { httpStatusCode?: number | null }> | null;
}

export interface Tokens {
  inputTokens: number;
  cachedInputTokens: number;
  outputTokens: number;
  totalTokens: number;
}

export interface TokenUsage {
  total: Tokens;
  last: Tokens;
  modelContextWindow?: number | null;
}

export interface PlanStep {
  step: string;
  status: "pending" | "inProgress" | "completed";
}

export interface LimitWindow {
  usedPercent: number;
  windowDurationMins: number | null;
  resetsAt: number | null;
}

type Call<Method, Params> = { method: Method; params: Params & { threadId?: string } };

export type Notification =
  | Call<"item/started" | "item/completed", { item: Item }>
  | Call<"item/agentMessage/delta", { delta: string }>
  | Call<"thread/tokenUsage/updated", { turnId: string; tokenUsage: TokenUsage }>
  | Call<"item/commandExecution/outputDelta", { itemId: string; delta: string }>
  | Call<"turn/plan/updated", { plan: PlanStep[] }>
  | Call<"account/rateLimits/updated", { rateLimits: { primary: LimitWindow | null; secondary: LimitWindow | null } }>
  | Call<"error", { error: TurnError; willRetry: boolean }>
  | Call<"serverRequest/resolved", { requestId: number }>
  | Call<"turn/started", { turn: { id: string } }>
  | Call<"turn/completed", { turn: { status: string; error: TurnError | null } }>;

export type ServerRequest = { id: number } & (
  | Call<
      "item/commandExecution/requestApproval",
      { itemId: string; kind?: string; command?: string | null; cwd?: string | null; reason?: string | null }
    >
  | Call<"item/fileChange/requestApproval", { itemId: string }>
  | Call<
      "item/tool/requestUserInput",
      { questions: { id: string; question: string; options: { label: string; description: string }[] | null }[] }
    >
  | Call<"item/permissions/requestApproval", { itemId: string; permissions: object }>
  | Call<"mcpServer/elicitation/request", { serverName: string; message?: string }>
);

interface Reply {
  id: number;
  method?: undefined;
  result?: unknown;
  error?: { message: string };
}

export type Message = Reply | ServerRequest | (Notification & { id?: undefined });

/** Codex answered a call with an error. */
export class RpcError extends Error {}

interface Handlers {
  notification(message: Notification): void;
  request(message: ServerRequest): Promise<object>;
}

export interface Rpc {
  /** Never settles if the program dies first, so race it with `closed`. */
  call<Result>(method: string, params: object): Promise<Result>;
  readonly closed: Promise<void>;
}

export function openRpc(channel: Channel<Message>, handlers: Handlers): Rpc {
  const waiting = new Map<number, (reply: Reply) => void>();
  let lastId = 0;

  function serve(request: ServerRequest): void {
    handlers.request(request).then(
      (result) => channel.send({ id: request.id, result }),
      (error) => channel.send({ id: request.id, error: { code: -32603, message: String(error) } }),
    );
  }

  async function read(): Promise<void> {
    for await (const message of channel.messages) {
      if (message.method === undefined) waiting.get(message.id)?.(message);
      else if (message.id === undefined) handlers.notification(message);
      else serve(message);
    }
  }

  async function call<Result>(method: string, params: object): Promise<Result> {
    const id = ++lastId;
    channel.send({ id, method, params });
    const { result, error } = await new Promise<Reply>((resolve) => waiting.set(id, resolve));
    waiting.delete(id);
    if (error) throw new RpcError(error.message);
    return result as Result;
  }

  return { call, closed: read() };
}

/** Opens the connection. The experimental API holds the call that ends background commands. */
export async function greet(rpc: Rpc, channel: Channel<Message>): Promise<void> {
  await rpc.call("initialize", {
    clientInfo: { name: "baton", version: "1" },
    capabilities: { experimentalApi: true },
  });
  channel.send({ method: "initialized" });
}
