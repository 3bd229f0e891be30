import { resolve } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import type { RequestPermissionRequest, RequestPermissionResponse, ToolCallUpdate } from "@agentclientprotocol/sdk";
import type { Host, Verdict } from "../../core/agent.js";
import { messageOf } from "../../core/errors.js";
import { describeCall, type Operation, type ToolCall } from "../../core/operation.js";
import { shellLine } from "../../system/shell.js";
import { hunksBetween, plannedDiff } from "../file-diff.js";
import type { Dialect } from "./agent.js";

type Described = Omit<ToolCallUpdate, "toolCallId">;

/** Where an agent that gives no raw input spells out its command. */
export type CommandReader = (call: Described) => { command: string; cwd?: string } | undefined;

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
    if (!option || this.host.signal.aborted) return { outcome: { outcome: "cancelled" } };
    return { outcome: { outcome: "selected", optionId: option.optionId } };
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

const inputOf = ({ rawInput }: Described): Record<string, unknown> => ({ ...(rawInput as object) });

/** A later message may leave a field empty that an earlier one filled. */
function merge(known: Described, update: Described): Described {
  return {
    title: update.title ?? known.title,
    kind: update.kind ?? known.kind,
    content: update.content?.length ? update.content : known.content,
    locations: update.locations?.length ? update.locations : known.locations,
    rawInput: { ...inputOf(known), ...inputOf(update) },
  };
}

function outputOf({ content }: Described): string {
  return (content ?? [])
    .flatMap((it) => (it.type === "content" && it.content.type === "text" ? it.content.text : []))
    .join("\n");
}

function writesOf({ content }: Described, paths: string[], startedIn: string): Operation[] {
  const diffs = new Map(
    (content ?? []).flatMap((it) => (it.type === "diff" ? [[resolve(startedIn, it.path), it] as const] : [])),
  );
  return [...new Set([...diffs.keys(), ...paths])].map((path) => {
    const change = diffs.get(path);
    const diff =
      change &&
      (change.oldText ? hunksBetween(change.oldText, change.newText) : plannedDiff(path, () => change.newText));
    return { type: "write", path, diff };
  });
}

/** Undefined if the agent has not said enough to tell. */
function operationsOf(call: Described, startedIn: string, readCommand?: CommandReader): Operation[] | undefined {
  const input = inputOf(call);
  const paths = (call.locations ?? []).map(({ path }) => resolve(startedIn, path));
  const unlessEmpty = (operations: Operation[]): Operation[] | undefined =>
    operations.length > 0 ? operations : undefined;
  switch (call.kind) {
    case "think":
      return [];
    case "read":
      return unlessEmpty(paths.map((path) => ({ type: "read", path })));
    case "search": {
      if (typeof input.query === "string") return undefined;
      const searched = paths.length > 0 ? paths : [resolve(startedIn, String(input.path ?? "."))];
      return searched.map((path) => ({ type: "read", path, recursive: true }));
    }
    case "edit":
    case "delete":
    case "move":
      return unlessEmpty(writesOf(call, paths, startedIn));
    case "fetch":
      return typeof input.url === "string" ? [{ type: "fetch", url: input.url }] : undefined;
    case "execute": {
      const { command, cwd } = readCommand?.(call) ?? { command: input.command, cwd: input.workdir ?? input.cwd };
      const line = Array.isArray(command) ? shellLine(command.map(String)) : command;
      return typeof line === "string"
        ? [{ type: "command", command: line, cwd: resolve(startedIn, String(cwd ?? ".")) }]
        : undefined;
    }
    default:
      return undefined;
  }
}

function asGenericCall(call: Described): Operation[] {
  const input = { title: call.title, ...inputOf(call), details: outputOf(call) || undefined };
  return [{ type: "tool", name: call.kind ?? "unknown", input }];
}
