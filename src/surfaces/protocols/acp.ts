import { randomUUID } from "node:crypto";
import { realpathSync } from "node:fs";
import { Readable, Writable } from "node:stream";
import {
  type AgentContext,
  agent,
  type ContentBlock,
  type ToolCall as EditorCall,
  methods,
  ndJsonStream,
  RequestError,
  type RequestPermissionResponse,
  type SessionModeState,
  type SessionUpdate,
} from "@agentclientprotocol/sdk";
import manifest from "../../../package.json" with { type: "json" };
import { Refusal } from "../../core/errors.js";
import { MODE_SUMMARIES, MODES } from "../../core/mode.js";
import type { Operation } from "../../core/operation.js";
import type { RequestView } from "../../core/view.js";
import type { ActionContext } from "../../engine/actions/action.js";
import { type Cursor, cursorBack, findTaskView, follow, type Update } from "../../engine/actions/live.js";
import { watchUntil } from "../../engine/actions/task-queries.js";
import { explainError } from "../../engine/errors.js";
import { type ChatState, EDITOR_SESSIONS } from "../../features/chat/storage.js";
import { invoke } from "../../features/registry.js";
import { saveUpload } from "../../features/tasks/actions/inbox.js";
import { entryOf, StreamedText } from "../../presenters/transcript.js";
import { unpainted } from "../../text/format.js";
import { parseSlash, say } from "../slash/interpreter.js";
import { renderEntry } from "../text/log.js";
import { renderReply } from "../text/reply.js";
import { renderRequest } from "../text/task.js";

const KINDS = { read: "read", write: "edit", command: "execute", fetch: "fetch", tool: "other" } as const;

const OPTIONS = [
  { optionId: "allow", name: "Allow", kind: "allow_once" as const },
  { optionId: "reject", name: "Refuse", kind: "reject_once" as const },
];

const said = (text: string): SessionUpdate => ({
  sessionUpdate: "agent_message_chunk",
  content: { type: "text", text },
});
const heard = (text: string): SessionUpdate => ({
  sessionUpdate: "user_message_chunk",
  content: { type: "text", text },
});

const shown = (text: string): EditorCall["content"] =>
  text ? [{ type: "content", content: { type: "text", text } }] : [];

function describeCall(toolCallId: string, title: string, operations: Operation[]): EditorCall {
  const locations = operations.flatMap((it) => ("path" in it ? { path: it.path } : []));
  return { toolCallId, title, kind: KINDS[operations[0]?.type ?? "tool"], locations };
}

/** A task's event as an editor takes it. A message that was streamed is not sent again. */
function editorUpdate(update: Update, streamed: StreamedText, isReplay: boolean): SessionUpdate | undefined {
  const entry = entryOf(update);
  switch (entry?.kind) {
    case "draft":
      return said(streamed.add(entry.text));
    case "message":
      return entry.subagent ? undefined : said(`${streamed.finish(entry.text) ?? entry.text}\n\n`);
    case "tool":
      return {
        sessionUpdate: "tool_call",
        status: "in_progress",
        ...describeCall(entry.call.id, entry.summary, entry.call.operations),
      };
    case "result":
      return {
        sessionUpdate: "tool_call_update",
        toolCallId: entry.id,
        status: entry.ok ? "completed" : "failed",
        content: shown(entry.output),
      };
    case "checklist":
      return {
        sessionUpdate: "plan",
        entries: entry.items.map(({ title, status }) => ({
          content: title,
          priority: "medium",
          status: status === "done" ? "completed" : status === "failed" ? "pending" : status,
        })),
      };
    case "request":
    case "said":
      return isReplay ? heard(entry.text) : undefined;
    case "check":
    case "line":
      return entry.kind === "check" || entry.topic === "notice"
        ? said(`${renderEntry(entry, unpainted)}\n\n`)
        : undefined;
    default:
      return undefined;
  }
}

function textOf(block: ContentBlock): string {
  if (block.type === "resource" && "text" in block.resource)
    return `<file uri="${block.resource.uri}">\n${block.resource.text}\n</file>`;
  return block.type === "text" ? block.text : block.type === "resource_link" ? block.uri : "";
}

/** One conversation in an editor. It is a chat: a task in place, which every other surface shows too. */
class EditorSession {
  readonly place: ChatState;

  constructor(
    readonly context: ActionContext,
    readonly client: AgentContext,
    readonly sessionId: string,
  ) {
    const place = context.app.store.collection(EDITOR_SESSIONS).get(sessionId);
    if (!place) throw new Refusal(`Baton has no session ${sessionId}.`);
    this.place = place;
  }

  async modes(): Promise<SessionModeState> {
    const { task, cwd, choices } = this.place;
    const usual = await invoke("usual-mode", { inPlace: true }, { ...this.context, cwd });
    const currentModeId = findTaskView(this.context, task ?? 0)?.mode ?? choices.mode ?? usual.mode;
    return { currentModeId, availableModes: MODES.map((id) => ({ id, name: id, description: MODE_SUMMARIES[id] })) };
  }

  async say(line: string, attachments: string[] = []): Promise<string> {
    const reply = await say(this.context, this.place, line, { attachments });
    this.context.app.store.collection(EDITOR_SESSIONS).set(this.sessionId, this.place);
    return renderReply(reply, unpainted);
  }

  async replay(): Promise<void> {
    if (this.place.task) await this.#stream(this.place.task, { event: 0, draft: 0 }, true);
  }

  async prompt(blocks: ContentBlock[]): Promise<void> {
    const { context, place } = this;
    const line = blocks.map(textOf).filter(Boolean).join("\n");
    const images = blocks.flatMap((it) =>
      it.type === "image"
        ? saveUpload(context, `image.${it.mimeType.split("/")[1]}`, Buffer.from(it.data, "base64"))
        : [],
    );
    const cursor = cursorBack(context, place.task ?? 0, 0);
    const reply = await this.say(line || "See the attached image.", images);
    if (parseSlash(line)) this.#send(said(`${reply}\n\n`));
    while (place.task) {
      await this.#stream(place.task, cursor, false);
      const task = findTaskView(context, place.task);
      const request = task?.requests[0];
      if (task && request && request.kind !== "decision") await this.#ask(task.id, request);
      else if (request) return this.#send(said(renderRequest(request, unpainted)));
      else if (task?.failure && !parseSlash(line)) throw new Refusal(task.failure.message);
      else if (task?.state !== "working" && task?.state !== "queued") return;
    }
  }

  #send(update: SessionUpdate | undefined): void {
    if (update)
      this.client.notify(methods.client.session.update, { sessionId: this.sessionId, update }).catch(() => undefined);
  }

  #stream(task: number, cursor: Cursor, isReplay: boolean): Promise<void> {
    const streamed = new StreamedText();
    const send = (update: Update): void => this.#send(editorUpdate(update, streamed, isReplay));
    return follow(this.context, { task, cursor, live: !isReplay }, send);
  }

  /** The request may also be answered on another surface. */
  async #ask(task: number, request: RequestView): Promise<void> {
    const { context, sessionId } = this;
    const call = describeCall(request.id, request.summary, request.kind === "permission" ? request.operations : []);
    const toolCall = { ...call, content: shown(renderRequest(request, unpainted)) };
    const closing = watchUntil(
      context,
      () => !findTaskView(context, task)?.requests.some(({ id }) => id === request.id),
    );
    const answering = this.client.request<RequestPermissionResponse>(methods.client.session.requestPermission, {
      sessionId,
      toolCall,
      options: OPTIONS,
    });
    const answer = await Promise.race([closing, answering]);
    if (answer !== true && answer.outcome.outcome === "selected")
      await invoke(answer.outcome.optionId === "allow" ? "allow" : "reject", { task, request: request.id }, context);
    await closing;
  }
}

/** Serves an editor on stdio, until it hangs up. */
export async function serveAcp(caller: ActionContext, choices: ChatState["choices"]): Promise<void> {
  const context: ActionContext = { ...caller, actor: { ...caller.actor, surface: "acp" } };
  const turns = new Map<string, AbortController>();
  async function within<T>(
    { params, client }: { params: { sessionId: string }; client: AgentContext },
    use: (session: EditorSession) => Promise<T>,
    signal = context.signal,
  ): Promise<T> {
    try {
      return await use(new EditorSession({ ...context, signal }, client, params.sessionId));
    } catch (error) {
      throw new RequestError(-32603, signal.aborted ? "Cancelled" : explainError(context.app.home, error));
    }
  }

  const { session } = methods.agent;
  await agent({ name: "baton" })
    .onRequest(methods.agent.initialize, () => ({
      protocolVersion: 1,
      agentInfo: { name: "baton", version: manifest.version },
      agentCapabilities: { loadSession: true, promptCapabilities: { image: true, embeddedContext: true } },
    }))
    .onRequest(session.new, ({ params, client }) => {
      const sessionId = randomUUID();
      const cwd = realpathSync(params.cwd);
      context.app.store.collection(EDITOR_SESSIONS).set(sessionId, { cwd, choices, chat: true });
      return within({ params: { sessionId }, client }, async (it) => ({ sessionId, modes: await it.modes() }));
    })
    .onRequest(session.load, (call) =>
      within(call, async (it) => it.replay().then(async () => ({ modes: await it.modes() }))),
    )
    .onRequest(session.setMode, (call) => within(call, (it) => it.say(`/mode ${call.params.modeId}`).then(() => ({}))))
    .onRequest(session.prompt, async (call) => {
      const turn = new AbortController();
      turns.set(call.params.sessionId, turn);
      await within(call, (it) => it.prompt(call.params.prompt), turn.signal).catch((error) => {
        if (!turn.signal.aborted) throw error;
      });
      if (!turn.signal.aborted) return { stopReason: "end_turn" };
      await within(call, async (it) => it.place.task && it.say("/stop"));
      return { stopReason: "cancelled" };
    })
    .onNotification(session.cancel, ({ params }) => turns.get(params.sessionId)?.abort())
    .connect(ndJsonStream(Writable.toWeb(process.stdout), Readable.toWeb(process.stdin) as ReadableStream)).closed;
}
