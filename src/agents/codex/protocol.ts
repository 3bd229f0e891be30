// The parts of the `codex app-server` protocol that Baton reads. `codex app-server generate-ts` prints all of it.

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

export interface Reply {
  id: number;
  method?: undefined;
  result?: unknown;
  error?: { message: string };
}

export type Message = Reply | ServerRequest | (Notification & { id?: undefined });
