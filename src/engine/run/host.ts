import type { AgentEvent, Host, Steer } from "../../core/agent.js";
import { RunFailure } from "../../core/failure.js";
import { traitsOf } from "../../core/flow.js";
import { undelivered } from "../../core/lifecycle.js";
import { describeCall, type ToolCall } from "../../core/operation.js";
import { settledLength } from "../../core/secrets.js";
import { isPrimaryRun, runAt, type Task } from "../../core/task.js";
import { openGate } from "../gate/gate.js";
import type { RunSandbox } from "../sandbox/run-sandbox.js";
import { COMMAND_OUTPUT, USAGE_WINDOWS } from "../storage.js";
import type { StepContext } from "../worker/step-context.js";
import type { RunHook } from "./hooks.js";
import { budgetFailure } from "./limits.js";
import { askPerson } from "./requests.js";

const DRAFT_BATCH_MS = 100;
const TOOL_OUTPUT_CHARS = 16_000;
/** Most commands have ended by then, and cost no write. */
const WRITE_EVERY_MS = 250;
const TAIL_CHARS = 4000;

/** What an agent sees of Baton during one run. It goes quiet once `ctx.signal` aborts and `close` is called. */
export function openHost(
  ctx: StepContext,
  run: number,
  sandbox: RunSandbox,
  fire: RunHook,
  onActivity: (event: AgentEvent) => void,
): Host & { close(): void } {
  const { journal } = ctx;
  const liveOutput = new LiveOutput(ctx);
  const gate = openGate(ctx, run, sandbox, fire, (id, tail) => recording(() => liveOutput.show(id, tail)));
  const { conversations, edits, spending } = ctx.app.store;
  const task = journal.task();
  const ownRun = runAt(task, run);
  const mayHaveBudget = task.choices.budget !== undefined || task.parent !== undefined;
  const openCalls = new Map<string, ToolCall>();
  const inform: (...args: Parameters<RunHook>) => void = (event, details) => void fire(event, details).catch(ctx.abort);
  let payment = ownRun.payment;
  let draft = "";
  let flushTimer: NodeJS.Timeout | undefined;
  let closed = false;

  function flushDraft(length: number): void {
    if (length > 0) journal.draft(run, ctx.app.secrets.redact(draft.slice(0, length)));
    [draft, flushTimer] = [draft.slice(length), undefined];
  }

  /** A run that cannot be recorded must not go on. */
  function recording(write: () => void): void {
    try {
      if (!closed) write();
    } catch (error) {
      ctx.abort(error);
    }
  }

  function record(event: AgentEvent): void {
    switch (event.type) {
      case "conversation":
        journal.append({ type: "run.conversation", run, id: event.id });
        break;
      case "delta":
        if (!flushTimer)
          flushTimer = setTimeout(() => recording(() => flushDraft(settledLength(draft))), DRAFT_BATCH_MS);
        draft += event.text;
        break;
      case "message":
        if (!event.subagent) draft = "";
        journal.append({ type: "trace.message", run, text: event.text, subagent: event.subagent });
        if (!event.subagent) inform("post-response", { text: event.text });
        break;
      case "tool.started": {
        const { input: _, ...call } = event.call;
        openCalls.set(call.id, event.call);
        const summary = call.title ?? describeCall(call, task.workspace.path);
        journal.append({ type: "trace.tool", run, call, summary });
        break;
      }
      case "tool.output":
        liveOutput.show(event.id, event.tail);
        break;
      case "tool.finished": {
        const [{ id, ok, found }, output] = [event, event.output.slice(-TOOL_OUTPUT_CHARS)];
        journal.append({ type: "trace.result", run, id, ok, output, found });
        liveOutput.finish(id);
        gate.finished(id);
        const { tool, input, operations, subagent } = openCalls.get(id) ?? {};
        openCalls.delete(id);
        if (sandbox.holdsAgent) sandbox.afterAgentCall(JSON.stringify(operations ?? []), output, !ok);
        inform("post-tool", { tool, input, operations, subagent, ok, output });
        break;
      }
      case "usage": {
        const covered = { ...event.usage, costUsd: 0, listPriceUsd: event.usage.costUsd ?? undefined };
        const usage = payment === "subscription" ? covered : event.usage;
        journal.append({ type: "run.usage", run, usage, model: event.model });
        const spent = mayHaveBudget && budgetFailure(ctx.app, journal.task());
        if (spent) ctx.abort(new RunFailure(spent));
        break;
      }
      case "payment":
        if (event.payment !== payment) journal.append({ type: "run.billed", run, payment: event.payment });
        payment = event.payment;
        break;
      case "windows":
        if (event.windows.length > 0)
          journal.keep(() => ctx.app.store.collection(USAGE_WINDOWS).set(ownRun.agent, event.windows));
        break;
      case "checklist":
        journal.append({ type: "trace.checklist", run, items: event.items });
        break;
      case "context":
        journal.append({ type: "trace.context", run, use: event.use });
        break;
      case "edit":
        if (isPrimaryRun(ownRun)) journal.keep(() => edits.add(task.id, run, event));
        break;
      case "notice":
        journal.append({ type: "trace.notice", run, text: event.text });
        break;
      case "pulse":
        break;
    }
  }

  return {
    emit(event) {
      onActivity(event);
      recording(() => record(event));
    },
    authorize: gate.authorize,
    start: sandbox.holdsAgent ? sandbox.startAgent : undefined,
    ask: (question, withdrawn) => askPerson(ctx, run, question, withdrawn),
    track: (pid) => recording(() => journal.processes.add(pid)),
    steering: steering(ctx, run, (index) => recording(() => journal.append({ type: "input.delivered", run, index }))),
    conversation: {
      load: (id) => conversations.load(id),
      append: (id, entry) => journal.keep(() => conversations.append(task.id, id, entry)),
    },
    spentWith: (provider) => spending.thisMonth(provider),
    signal: ctx.signal,
    close() {
      clearTimeout(flushTimer);
      recording(() => flushDraft(draft.length));
      liveOutput.close();
      closed = true;
    },
  };
}

/** Shares the output of a run's commands with the screens while they run. Only a command's result is logged. */
class LiveOutput {
  readonly #tails = new Map<string, string>();
  #timer: NodeJS.Timeout | undefined;
  #hasWritten = false;

  constructor(readonly ctx: StepContext) {}

  show(call: string, tail: string): void {
    this.#tails.set(call, tail);
    this.#timer ??= setTimeout(() => this.#write(), WRITE_EVERY_MS);
  }

  finish(call: string): void {
    this.#tails.delete(call);
  }

  close(): void {
    this.#tails.clear();
    clearTimeout(this.#timer);
    if (this.#hasWritten) this.#write();
  }

  #write(): void {
    const { app, journal, abort } = this.ctx;
    this.#timer = undefined;
    if (this.#tails.size === 0 && !this.#hasWritten) return;
    // The end may be the first half of a secret, which could not be recognised yet.
    const safe = (tail: string): string => app.secrets.redact(tail.slice(0, settledLength(tail))).slice(-TAIL_CHARS);
    const tails = Object.fromEntries([...this.#tails].map(([call, tail]) => [call, safe(tail)]));
    this.#hasWritten = this.#tails.size > 0;
    try {
      const [stored, { id }] = [app.store.collection(COMMAND_OUTPUT), journal.task()];
      journal.keep(() => (this.#hasWritten ? stored.set(id, tails) : stored.remove(id)));
    } catch (error) {
      abort(error);
    }
  }
}

/** What the person says to a run while it works, with the images that they attach meanwhile. */
async function* steering(ctx: StepContext, run: number, markDelivered: (index: number) => void): AsyncGenerator<Steer> {
  let offeredInput = -1;
  let offeredImages = 0;

  function next(task: Task): (Omit<Steer, "delivered"> & { index?: number }) | undefined {
    // The person speaks to whoever writes the change, not to its judge or reviewer.
    if (traitsOf(task.runs[run - 1]?.role).isolated) return undefined;
    const images = task.attachments.filter(({ imageType, afterRun = 0 }) => imageType && afterRun >= run);
    const attachments = images.slice(offeredImages);
    for (const { input, index } of undelivered(task, runAt(task, run))) {
      if (input.type === "message" && index > offeredInput) return { text: input.text, attachments, index };
    }
    // An agent takes an answer only as text, so the images follow as a message.
    if (attachments.length > 0 && task.inputs.at(-1)?.type === "answer")
      return { text: "These images go with my answer.", attachments };
    return undefined;
  }

  try {
    for (;;) {
      const { text, attachments, index } = await ctx.journal.until(next, ctx.signal);
      offeredInput = index ?? offeredInput;
      offeredImages += attachments.length;
      yield { text, attachments, delivered: () => index !== undefined && markDelivered(index) };
    }
  } catch (error) {
    ctx.abort(error);
  }
}
