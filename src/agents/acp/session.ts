import { setTimeout as delay } from "node:timers/promises";
import {
  type ClientConnection,
  type ContentBlock,
  client,
  type InitializeResponse,
  methods,
  type SessionConfigOption,
  type SessionUpdate,
} from "@agentclientprotocol/sdk";
import { type Host, type Job, type Outcome, startFolder } from "../../core/agent.js";
import { messageOf } from "../../core/errors.js";
import { type Failure, RunFailure } from "../../core/failure.js";
import { type Channel, crashOf, launch, openChannel } from "../program.js";
import { imagesIn } from "../prompt.js";
import { kindOfMessage, serviceFailure, soundsTransient } from "../service-errors.js";
import type { Dialect } from "./agent.js";
import { Calls } from "./calls.js";

const PROTOCOL = 1;
const START_SECONDS = 60;
const MAX_EXPLANATIONS = 20;
const AUTH_REQUIRED = -32000;

/** Beyond the protocol, Gemini reports what a turn used. */
interface TurnUsage {
  usage?: { cachedReadTokens?: number };
  _meta?: {
    quota?: { model_usage?: { model: string; token_count: { input_tokens: number; output_tokens: number } }[] };
  };
}

type Opened = { sessionId: string; configOptions?: SessionConfigOption[] | null };

const unavailable = (message: string): RunFailure => new RunFailure({ kind: "unavailable", message });

export async function runAcp(dialect: Dialect, job: Job, host: Host): Promise<Outcome> {
  const { argv, env } = dialect.start(job);
  const program = await launch(dialect.name, argv, { ...job, env: { ...job.env, ...env } }, host);
  const channel = openChannel<object>(program, host);
  return new Session(channel, dialect, job, host).run().finally(() => channel.close());
}

class Session {
  readonly #connection: ClientConnection;
  readonly #calls: Calls;
  #id: string | undefined;
  #draft = "";
  #lastMessage = "";
  #costUsd: number;

  constructor(
    readonly channel: Channel<object>,
    readonly dialect: Dialect,
    readonly job: Job,
    readonly host: Host,
  ) {
    this.#calls = new Calls(host, startFolder(job), dialect);
    this.#costUsd = job.resume?.costUsd ?? 0;
    const messages = channel.messages[Symbol.asyncIterator]();
    const readable = new ReadableStream({
      async pull(controller) {
        const { done, value } = await messages.next();
        host.emit({ type: "pulse" });
        if (done) controller.close();
        else controller.enqueue(value);
      },
    });
    this.#connection = client({ name: "baton" })
      .onRequest(methods.client.session.requestPermission, ({ params, signal }) => {
        this.#endMessage();
        return this.#calls.permit(params, signal);
      })
      // Until the session is open, updates only replay its history.
      .onNotification(methods.client.session.update, ({ params }) => void (this.#id && this.#onUpdate(params.update)))
      .connect({ readable, writable: new WritableStream({ write: (message) => channel.send(message) }) });
  }

  async run(): Promise<Outcome> {
    const { host, dialect } = this;
    const stopped = new Promise<Outcome>((resolve) =>
      host.signal.addEventListener("abort", () => {
        if (this.#id)
          this.#connection.agent.notify(methods.agent.session.cancel, { sessionId: this.#id }).catch(() => undefined);
        resolve({ type: "finished", text: this.#lastMessage });
      }),
    );
    const seconds = dialect.startSeconds ?? START_SECONDS;
    const late = delay(seconds * 1000, undefined, { ref: false }).then(() => {
      throw unavailable(
        `${dialect.name} did not open a session within ${seconds} s. Check that its command speaks ACP.`,
      );
    });
    const work = Promise.race([this.#open(), late]).then((able): Outcome | Promise<Outcome> =>
      able ? this.#converse(able) : { type: "conversation-lost" },
    );
    return Promise.race([
      stopped,
      work.catch(async (error): Promise<Outcome> => ({ type: "failed", failure: await this.#failureOf(error) })),
    ]);
  }

  async #open(): Promise<InitializeResponse | undefined> {
    const [{ agent }, { job }, { session }] = [this.#connection, this, methods.agent];
    const greeting = await agent.request(methods.agent.initialize, {
      protocolVersion: PROTOCOL,
      clientCapabilities: {},
    });
    if (greeting.protocolVersion !== PROTOCOL)
      throw unavailable(`${this.dialect.name} speaks ACP ${greeting.protocolVersion}, and Baton speaks ${PROTOCOL}.`);
    const { loadSession, sessionCapabilities } = greeting.agentCapabilities ?? {};
    const place = { cwd: startFolder(job), mcpServers: [] };

    const reopen = async (sessionId: string): Promise<Opened | undefined> => {
      if (!sessionCapabilities?.resume && !loadSession) return undefined;
      const request = sessionCapabilities?.resume
        ? agent.request(session.resume, { ...place, sessionId })
        : agent.request(session.load, { ...place, sessionId });
      return request.then(
        (it) => ({ ...it, sessionId }),
        () => undefined,
      );
    };
    const opened: Opened | undefined = job.resume
      ? await reopen(job.resume.id)
      : await agent.request(session.new, place);
    if (!opened) return undefined;
    const { sessionId, configOptions } = opened;
    this.host.emit({ type: "conversation", id: sessionId });
    if (job.model && !this.dialect.takesModel) {
      const option = configOptions?.find(({ category }) => category === "model");
      if (!option)
        throw unavailable(`${this.dialect.name} offers no choice of model. Put {model} in its manifest's command.`);
      await agent.request(session.setConfigOption, { sessionId, configId: option.id, value: job.model });
    }
    this.#id = sessionId;
    return greeting;
  }

  async #converse({ agentCapabilities }: InitializeResponse): Promise<Outcome> {
    const images = agentCapabilities?.promptCapabilities?.image ? imagesIn(this.job.attachments) : [];
    let prompt: ContentBlock[] = [
      { type: "text", text: this.job.prompt },
      ...images.map(({ type: mimeType, data }) => ({ type: "image" as const, mimeType, data })),
    ];
    for (let explanations = 0; ; explanations++) {
      const response = await this.#connection.agent.request(methods.agent.session.prompt, {
        sessionId: this.#id as string,
        prompt,
      });
      // The library hands over a response sooner than the updates that came just before it.
      await delay(0);
      this.#endMessage();
      await this.#reportUsage(response as TurnUsage);
      const refusals = this.#calls.refusals.splice(0);
      if (refusals.length > 0 && explanations < MAX_EXPLANATIONS && !this.host.signal.aborted) {
        const text = `${refusals.join("\n\n")}\n\nGo on without it, and end with your account of the whole task.`;
        prompt = [{ type: "text", text }];
        continue;
      }
      if (response.stopReason === "end_turn") return { type: "finished", text: this.#lastMessage };
      const message = `${this.dialect.name} stopped early: ${response.stopReason}.`;
      return { type: "failed", text: this.#lastMessage, failure: { kind: "crashed", message } };
    }
  }

  #endMessage(): void {
    const text = this.#draft.trim();
    this.#draft = "";
    if (!text) return;
    this.#lastMessage = text;
    this.host.emit({ type: "message", text });
  }

  #onUpdate(update: SessionUpdate): void {
    switch (update.sessionUpdate) {
      case "agent_message_chunk":
        if (update.content.type !== "text") break;
        this.#draft += update.content.text;
        this.host.emit({ type: "delta", text: update.content.text });
        break;
      case "tool_call":
      case "tool_call_update":
        this.#endMessage();
        this.#calls.update(update);
        break;
      case "plan": {
        const items = update.entries.map(({ content: title, status }, index) => ({
          id: String(index + 1),
          title,
          status: status === "completed" ? ("done" as const) : status,
        }));
        this.host.emit({ type: "checklist", items });
        break;
      }
      case "usage_update": {
        if (update.size > 0) {
          const use = { model: this.job.model ?? "", window: update.size, parts: { total: update.used } };
          this.host.emit({ type: "context", use });
        }
        const costUsd = update.cost?.currency === "USD" ? update.cost.amount - this.#costUsd : 0;
        if (costUsd <= 0) break;
        this.#costUsd += costUsd;
        this.host.emit({ type: "usage", usage: { inputTokens: 0, cachedTokens: 0, outputTokens: 0, costUsd } });
      }
    }
  }

  async #reportUsage({ usage, _meta }: TurnUsage): Promise<void> {
    let cached = usage?.cachedReadTokens ?? 0;
    for (const { model, token_count: count } of _meta?.quota?.model_usage ?? []) {
      const { estimateCost } = await import("../../models/prices.js");
      const tokens = {
        inputTokens: count.input_tokens,
        cachedTokens: Math.min(cached, count.input_tokens),
        outputTokens: count.output_tokens,
      };
      cached -= tokens.cachedTokens;
      this.host.emit({ type: "usage", usage: { ...tokens, costUsd: estimateCost("gemini", model, tokens) } });
    }
  }

  async #failureOf(error: unknown): Promise<Failure> {
    const { name: agent, signIn } = this.dialect;
    if (error instanceof RunFailure) return error.failure;
    const { code, data } = error as { code?: number; data?: unknown };
    if (typeof code !== "number") {
      await this.channel.close();
      this.channel.program.child.kill();
      return crashOf(agent, this.channel.program);
    }
    const detail = `${messageOf(error)}${data ? ` ${JSON.stringify(data)}` : ""}`;
    // Gemini gives the HTTP status as the code.
    const said = `${code} ${detail}`;
    const kind = code === AUTH_REQUIRED ? "auth" : (kindOfMessage(said) ?? "unavailable");
    return serviceFailure({ agent, signIn, detail, kind, transient: soundsTransient(said) });
  }
}
