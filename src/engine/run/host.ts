import type { AgentEvent, Host } from "../../core/agent.js";
import { RunFailure } from "../../core/failure.js";
import type { ToolCall } from "../../core/operation.js";
import { describeCall } from "../../core/operation.js";
import { settledLength } from "../../core/secrets.js";
import type { Run } from "../../core/task.js";
import { isPrimaryRun } from "../../core/task.js";
import { openGate } from "../gate/gate.js";
import type { RunSandbox } from "../sandbox/run-sandbox.js";
import { USAGE_WINDOWS } from "../storage.js";
import type { StepContext } from "../worker/step-context.js";
import { budgetFailure } from "./budget.js";
import type { RunHook } from "./hooks.js";
import { LiveOutput } from "./live-output.js";
import { askPerson } from "./requests.js";
import { steering } from "./steering.js";

const DRAFT_BATCH_MS = 100;
const TOOL_OUTPUT_CHARS = 16_000;

/** What an agent sees of Baton during one run. It goes quiet once `ctx.signal` aborts and `close` is called. */
export function openHost(
  ctx: StepContext,
  run: number,
  sandbox: RunSandbox,
  fire: RunHook,
  onActivity: (event: AgentEvent) => void,
): Host & { close(): void } {
  const { journal } = ctx;
  const workspace = journal.task().workspace.path;
  const liveOutput = new LiveOutput(ctx);
  const gate = openGate(ctx, run, sandbox, fire, (id, tail) => recording(() => liveOutput.show(id, tail)));
  const { conversations, edits, spending } = ctx.app.store;
  const {
    id: task,
    runs,
    choices: { budget },
    parent,
  } = journal.task();
  const isOwnWork = isPrimaryRun(runs[run - 1] as Run);
  const openCalls = new Map<string, ToolCall>();
  const inform: (...args: Parameters<RunHook>) => void = (event, details) => void fire(event, details).catch(ctx.abort);
  let payment = runs[run - 1]?.payment;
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
        journal.append({ type: "trace.tool", run, call, summary: call.title ?? describeCall(call, workspace) });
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
        journal.append({
          type: "run.usage",
          run,
          usage: payment === "subscription" ? covered : event.usage,
          model: event.model,
        });
        const spent = (budget !== undefined || parent !== undefined) && budgetFailure(ctx.app, journal.task());
        if (spent) ctx.abort(new RunFailure(spent));
        break;
      }
      case "payment":
        if (event.payment !== payment) journal.append({ type: "run.billed", run, payment: event.payment });
        payment = event.payment;
        break;
      case "windows":
        if (event.windows.length > 0)
          journal.keep(() => ctx.app.store.collection(USAGE_WINDOWS).set(runs[run - 1]?.agent ?? "", event.windows));
        break;
      case "checklist":
        journal.append({ type: "trace.checklist", run, items: event.items });
        break;
      case "context":
        journal.append({ type: "trace.context", run, use: event.use });
        break;
      case "edit":
        if (isOwnWork) journal.keep(() => edits.add(task, run, event));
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
      append: (id, entry) => journal.keep(() => conversations.append(task, id, entry)),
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
