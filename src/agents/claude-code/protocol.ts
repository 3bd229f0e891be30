// The parts of Claude Code's stream-json protocol that Baton reads.

export type ToolInput = Record<string, unknown>;

export type Block =
  | { type: "text"; text: string }
  | { type: "tool_result"; tool_use_id: string; content?: string | Block[]; is_error?: boolean }
  | { type: "tool_use"; id: string; name: string; input: ToolInput }
  | { type: "thinking" | "image" };

/** What its tools return beside the text for the model. Each fills its own fields. */
export interface ToolResult {
  file?: { numLines?: number };
  mode?: string;
  numLines?: number;
  numFiles?: number;
  task?: { id: string };
}

export interface ToolUse {
  tool_name: string;
  tool_input: ToolInput;
  tool_use_id: string;
  cwd: string;
  agent_id?: string;
}

export type ControlRequest =
  | { subtype: "hook_callback"; input: ToolUse }
  | {
      subtype: "can_use_tool";
      tool_name: string;
      input: ToolInput;
      tool_use_id: string;
      agent_id?: string;
      requires_user_interaction?: boolean;
    };

export interface Result {
  type: "result";
  subtype: string;
  is_error: boolean;
  result?: string;
  errors?: string[];
  api_error_status?: number | null;
  terminal_reason?: string;
  /** For the whole conversation, across turns and resumes. */
  total_cost_usd?: number;
  modelUsage?: Record<string, { contextWindow?: number }>;
  /** For this turn. */
  usage?: {
    input_tokens: number;
    output_tokens: number;
    cache_read_input_tokens: number;
    cache_creation_input_tokens: number;
  };
}

export interface Retry {
  type: "system";
  subtype: "api_retry";
  attempt: number;
  retry_delay_ms: number;
  error_status: number | null;
  error: string;
}

export type Message =
  | Result
  | Retry
  | { type: "system"; subtype: "init"; session_id: string; apiKeySource?: string }
  | {
      type: "system";
      subtype: "task_started" | "task_notification";
      task_id: string;
      task_type?: string;
      description?: string;
    }
  | {
      type: "assistant";
      message: { id: string; model: string; content: Block[]; usage?: Result["usage"] };
      parent_tool_use_id: string | null;
      error?: string;
    }
  | { type: "user"; message: { content: string | Block[] }; tool_use_result?: ToolResult | null }
  | { type: "stream_event"; event: { delta?: { text?: string } }; parent_tool_use_id: string | null }
  | { type: "command_lifecycle"; command_uuid: string; state: string }
  | {
      type: "rate_limit_event";
      rate_limit_info: {
        status: string;
        resetsAt?: number;
        unifiedWindows?: Record<string, { utilization: number; resetsAt?: number }>;
      };
    }
  | { type: "control_request"; request_id: string; request: ControlRequest }
  | { type: "control_cancel_request"; request_id: string };

export function textOf(content: string | Block[] = []): string {
  if (typeof content === "string") return content;
  return content.flatMap((block) => (block.type === "text" ? block.text : [])).join("\n");
}
