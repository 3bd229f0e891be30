import { randomUUID } from "node:crypto";
import {
  type Attachment,
  type Host,
  type Job,
  type Outcome,
  type Question,
  type Steer,
  startFolder,
} from "../../core/agent.js";
import type { Failure } from "../../core/failure.js";
import type { ToolCall } from "../../core/operation.js";
import { estimateCost } from "../../models/prices.js";
import { type Channel, crashOf } from "../program.js";
import { RETRY_BUDGET_MS } from "../service-errors.js";
import { answerRequest, type CommandHook, threadSettings } from "./approvals.js";
import { failureOf } from "./failures.js";
import {
  greet,
  type Item,
  type Message,
  type Notification,
  openRpc,
  type Rpc,
  RpcError,
  type ServerRequest,
  type TokenUsage,
  type TurnError,
} from "./protocol.js";
import { checklistOf, operationsOf, outputOf } from "./tools.js";

const OUTPUT_TAIL_CHARS = 8000;

const userInput = (text: string, attachments: Attachment[] = []): object[] => [
  { type: "text", text },
  ...attachments.filter(({ imageType }) => imageType).map(({ path }) => ({ type: "localImage", path })),
];

/** One `codex app-server` process, from the prompt to the outcome. */
export class Session {
  readonly #rpc: Rpc;
  readonly #calls = new Map<string, ToolCall>();
  readonly #outputs = new Map<string, string>();
  readonly #openRequests = new Map<number, AbortController>();
  readonly #unreadSteers = new Map<string, Steer>();
  /** By thread. Codex repeats its last count now and then, and a repeat is no new use. */
  readonly #totalTokens = new Map<string | undefined, number>();
  #thread = { id: "", model: "" };
  #turnId: string | undefined;
  readonly #questions: Question[] = [];
  #steering: Promise<void> | undefined;
  #finalText = "";
  #resetsAt: number | undefined;
  #retryTimer: NodeJS.Timeout | undefined;
  #end: (outcome: Outcome) => void = () => undefined;

  constructor(
    private readonly channel: Channel<Message>,
    private readonly hook: CommandHook,
    private readonly job: Job,
    private readonly host: Host,
  ) {
    this.#rpc = openRpc(channel, { notification: (it) => this.#handle(it), request: (it) => this.#answer(it) });
  }

  async run(): Promise<Outcome> {
    const crashed = this.#rpc.closed.then(
      async (): Promise<Outcome> => ({ type: "failed", failure: await crashOf("Codex", this.channel.program) }),
    );
    const ended = new Promise<Outcome>((resolve, reject) => {
      this.#end = resolve;
      this.host.signal.addEventListener("abort", () => resolve({ type: "finished", text: this.#finalText }));
      this.#begin().catch((error) => {
        if (!(error instanceof RpcError)) return reject(error);
        const message = `Codex could not start: ${error.message}`;
        resolve({ type: "failed", failure: { kind: "unavailable", message } });
      });
    });
    const outcome = await Promise.race([ended, crashed]);
    clearTimeout(this.#retryTimer);
    await Promise.race([this.#windDown(), crashed]);
    await this.channel.close();
    return outcome;
  }

  async #begin(): Promise<void> {
    const { effort, resume, prompt, attachments } = this.job;
    await greet(this.#rpc, this.channel);
    const policy = threadSettings(this.job, await this.hook.trust(this.#rpc, startFolder(this.job)));
    const opened = await this.#rpc
      .call<{ thread: { id: string }; model: string }>(
        resume ? (resume.fork ? "thread/fork" : "thread/resume") : "thread/start",
        resume ? { ...policy, threadId: resume.id, excludeTurns: true } : policy,
      )
      .catch((error) => {
        if (!resume || !/no rollout|not found|invalid (thread|session) id|is empty/i.test(error.message)) throw error;
      });
    if (!opened) return this.#end({ type: "conversation-lost" });
    this.#thread = { id: opened.thread.id, model: opened.model };
    this.host.emit({ type: "conversation", id: this.#thread.id });
    await this.#reportPayment();

    await this.#rpc.call("turn/start", {
      threadId: this.#thread.id,
      input: userInput(prompt, attachments),
      effort: effort === "max" ? "xhigh" : effort,
    });
  }

  async #reportPayment(): Promise<void> {
    type Account = { account: { type: string } | null; requiresOpenaiAuth: boolean };
    const found = await this.#rpc.call<Account>("account/read", {}).catch(() => undefined);
    if (!found) return;
    const isPlan = found.requiresOpenaiAuth && found.account?.type === "chatgpt";
    this.host.emit({ type: "payment", payment: isPlan ? "subscription" : "key" });
  }

  /** An interrupt alone leaves commands running, and killing them leaves Codex's placeholder files behind. */
  async #windDown(): Promise<void> {
    const [threadId, turnId] = [this.#thread.id, this.#turnId];
    if (!threadId) return;
    const interrupted = turnId && this.#rpc.call("turn/interrupt", { threadId, turnId });
    await Promise.allSettled([interrupted, this.#rpc.call("thread/backgroundTerminals/clean", { threadId })]);
  }

  async #forwardSteering(): Promise<void> {
    for await (const steer of this.host.steering) {
      const id = randomUUID();
      this.#unreadSteers.set(id, steer);
      await this.#tell(`The person says:\n${steer.text}`, steer.attachments, id);
    }
  }

  async #tell(text: string, attachments: Attachment[] = [], clientUserMessageId?: string): Promise<void> {
    const params = {
      threadId: this.#thread.id,
      expectedTurnId: this.#turnId,
      clientUserMessageId,
      input: userInput(text, attachments),
    };
    // It fails only when the turn has just ended. A person's message then stays undelivered, for the next run.
    await this.#rpc.call("turn/steer", params).catch(() => undefined);
  }

  async #answer(request: ServerRequest): Promise<object> {
    const withdrawal = new AbortController();
    this.#openRequests.set(request.id, withdrawal);
    const { host, job, hook } = this;
    const approvals = { host, job, hook, calls: this.#calls, tell: (text: string) => this.#tell(text) };
    return answerRequest(request, approvals, withdrawal.signal).finally(() => this.#openRequests.delete(request.id));
  }

  #handle(message: Notification): void {
    const { host } = this;
    host.emit({ type: "pulse" });
    const { threadId } = message.params ?? {};
    const subagent = threadId === this.#thread.id ? undefined : threadId;
    switch (message.method) {
      case "turn/started":
        if (subagent || this.#turnId) break;
        this.#turnId = message.params.turn.id;
        this.#steering ??= this.#forwardSteering();
        break;
      case "item/started":
        this.#onItemStarted(message.params.item, subagent);
        break;
      case "item/completed":
        this.#onItemCompleted(message.params.item, subagent);
        break;
      case "item/agentMessage/delta":
        if (!subagent) host.emit({ type: "delta", text: message.params.delta });
        break;
      case "item/commandExecution/outputDelta": {
        const { itemId: id, delta } = message.params;
        const tail = ((this.#outputs.get(id) ?? "") + delta).slice(-OUTPUT_TAIL_CHARS);
        this.#outputs.set(id, tail);
        host.emit({ type: "tool.output", id, tail });
        break;
      }
      case "turn/plan/updated":
        if (!subagent) host.emit({ type: "checklist", items: checklistOf(message.params.plan) });
        break;
      case "thread/tokenUsage/updated":
        if (subagent || message.params.turnId === this.#turnId) this.#onUsage(threadId, message.params.tokenUsage);
        break;
      case "account/rateLimits/updated": {
        const { primary, secondary } = message.params.rateLimits;
        const windows = [primary, secondary]
          .filter((it) => it !== null)
          .map((it) => ({
            name: it.windowDurationMins ? `${it.windowDurationMins / 60} hours` : "limit",
            usedPercent: it.usedPercent,
            resetsAt: it.resetsAt && it.resetsAt * 1000,
          }));
        host.emit({ type: "windows", windows });
        const full = [secondary, primary].find((window) => window && window.usedPercent >= 100);
        this.#resetsAt = full?.resetsAt ? full.resetsAt * 1000 : undefined;
        break;
      }
      case "serverRequest/resolved":
        this.#openRequests.get(message.params.requestId)?.abort();
        break;
      case "error":
        if (message.params.willRetry && !subagent) this.#onRetry(message.params.error);
        break;
      case "turn/completed":
        if (!subagent) this.#onTurnCompleted(message.params.turn);
        break;
    }
  }

  #onItemStarted(item: Item, subagent: string | undefined): void {
    if (item.type === "userMessage") this.#unreadSteers.get(item.clientId ?? "")?.delivered();
    clearTimeout(this.#retryTimer);
    this.#retryTimer = undefined;
    const asWritten =
      item.type === "commandExecution" ? { ...item, command: this.hook.recover(item.command).command } : item;
    const operations = operationsOf(asWritten, startFolder(this.job));
    if (!operations) return;
    const call = { id: item.id, tool: item.type, subagent, operations };
    this.#calls.set(item.id, call);
    this.host.emit({ type: "tool.started", call });
  }

  #onItemCompleted(item: Item, subagent: string | undefined): void {
    if (item.type === "agentMessage" && item.questions?.length && !subagent) {
      this.#questions.push(...item.questions.map(({ title, options }) => ({ text: title, options: options ?? [] })));
      // It would work on meanwhile, and might finish without the answer.
      void this.#rpc.call("turn/interrupt", { threadId: this.#thread.id, turnId: this.#turnId }).catch(() => undefined);
    } else if (item.type === "agentMessage" && item.text) {
      if (!subagent) this.#finalText = item.text;
      this.host.emit({ type: "message", text: item.text, subagent });
    } else if (this.#calls.delete(item.id)) {
      this.#outputs.delete(item.id);
      const ok = (item.status ?? "completed") === "completed";
      this.host.emit({ type: "tool.finished", id: item.id, ok, output: outputOf(item) });
    }
  }

  #onUsage(thread: string | undefined, { total, last, modelContextWindow: window }: TokenUsage): void {
    if (this.#totalTokens.get(thread) === total.totalTokens) return;
    this.#totalTokens.set(thread, total.totalTokens);
    const { id, model } = this.#thread;
    if (window && thread === id)
      this.host.emit({ type: "context", use: { model, window, parts: { total: last.totalTokens } } });
    const tokens = {
      inputTokens: last.inputTokens,
      cachedTokens: last.cachedInputTokens,
      outputTokens: last.outputTokens,
    };
    this.host.emit({ type: "usage", usage: { ...tokens, costUsd: estimateCost("openai", model, tokens) } });
  }

  async #askAndGoOn(): Promise<void> {
    const answers: string[] = [];
    for (const question of this.#questions.splice(0))
      answers.push(
        `You asked: ${question.text}\nThe person answered: ${await this.host.ask(question, this.host.signal)}`,
      );
    await this.#rpc.call("turn/start", { threadId: this.#thread.id, input: userInput(answers.join("\n\n")) });
  }

  /** With no network Codex retries for ever. */
  #onRetry(error: TurnError): void {
    this.host.emit({ type: "notice", text: `Codex is retrying: ${error.additionalDetails || error.message}` });
    const failure = failureOf(error, this.#resetsAt);
    // It also retries an unknown model. A key gets its retries, since that is when a token is renewed.
    const patience = failure.transient || failure.kind === "auth" ? (this.job.retryMs ?? RETRY_BUDGET_MS) : 0;
    this.#retryTimer ??= setTimeout(() => this.#end({ type: "failed", failure }), patience);
  }

  #onTurnCompleted({ status, error }: { status: string; error: TurnError | null }): void {
    this.#turnId = undefined;
    if (this.#questions.length > 0 && !error) {
      this.#askAndGoOn().catch(() =>
        this.#end({ type: "failed", failure: { kind: "crashed", message: "Codex could not be given the answer." } }),
      );
      return;
    }
    const failure: Failure = error
      ? failureOf(error, this.#resetsAt)
      : { kind: "crashed", message: `Codex's turn was ${status}.` };
    this.#end(status === "completed" ? { type: "finished", text: this.#finalText } : { type: "failed", failure });
  }
}
