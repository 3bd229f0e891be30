import { setTimeout as delay } from "node:timers/promises";
import type { RequestPermissionRequest, RequestPermissionResponse, ToolCallUpdate } from "@agentclientprotocol/sdk";
import type { Host, Verdict } from "../../core/agent.js";
import { messageOf } from "../../core/errors.js";
import { describeCall, type Operation, type ToolCall } from "../../core/operation.js";
import type { Dialect } from "./agent.js";
import { asGenericCall, type Described, merge, operationsOf, outputOf } from "./tools.js";

/** An agent may ask about a call a moment before it says what the call is. */
const DETAILS_MS = 500;
const POLL_MS = 20;

/** The tool calls of one session, pieced together from updates and permission requests. */
export class Calls {
  /** ACP has no place for the reason of a refusal, so these go in a further prompt. */
  readonly refusals: string[] = [];
  readonly #known = new Map<string, Described>();
  readonly #announced = new Set<string>();

  constructor(
    readonly host: Host,
    readonly cwd: string,
    readonly dialect: Dialect,
  ) {}

  update(update: ToolCallUpdate): void {
    const { toolCallId: id, status } = update;
    this.#learn(update);
    if (status === "in_progress" && this.#announced.has(id) && update.content)
      this.host.emit({ type: "tool.output", id, tail: outputOf(update) });
    if (status !== "completed" && status !== "failed") return;
    this.#announce(id);
    this.host.emit({ type: "tool.finished", id, ok: status === "completed", output: outputOf(update) });
    this.#known.delete(id);
    this.#announced.delete(id);
  }

  async permit(
    { toolCall, options }: RequestPermissionRequest,
    withdrawn: AbortSignal,
  ): Promise<RequestPermissionResponse> {
    const id = toolCall.toolCallId;
    this.#learn(toolCall);
    for (let waited = 0; !this.#operations(id) && waited < DETAILS_MS; waited += POLL_MS) await delay(POLL_MS);
    const call = this.#announce(id);
    const verdict = await this.host
      .authorize(call, withdrawn)
      .catch((error): Verdict => ({ type: "deny", reason: messageOf(error) }));
    // Never "always": the agent would stop asking, and the gate would stop seeing.
    const option = options.find(({ kind }) => kind === (verdict.type === "allow" ? "allow_once" : "reject_once"));
    if (verdict.type === "deny")
      this.refusals.push(`This was not allowed: ${describeCall(call, this.cwd)}\n${verdict.reason}`);
    else if (!option)
      this.host.emit({
        type: "notice",
        text: "The agent offered no way to allow this call just once, so it did not run.",
      });
    return {
      outcome:
        option && !this.host.signal.aborted
          ? { outcome: "selected", optionId: option.optionId }
          : { outcome: "cancelled" },
    };
  }

  #learn(update: ToolCallUpdate): void {
    this.#known.set(update.toolCallId, merge(this.#known.get(update.toolCallId) ?? {}, update));
  }

  #operations(id: string): Operation[] | undefined {
    return operationsOf(this.#known.get(id) ?? {}, this.cwd, this.dialect.readCommand);
  }

  #announce(id: string): ToolCall {
    const known = this.#known.get(id) ?? {};
    const { permissions } = this.dialect;
    const call: ToolCall = {
      id,
      tool: known.kind ?? "unknown",
      input: known.rawInput,
      title: (known.kind === "search" && known.title && `Search: ${known.title}`) || undefined,
      operations: this.#operations(id) ?? asGenericCall(known),
      standingAnswer: permissions === "interactive" ? undefined : permissions,
    };
    if (!this.#announced.has(id)) this.host.emit({ type: "tool.started", call });
    this.#announced.add(id);
    return call;
  }
}
