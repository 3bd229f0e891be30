import { randomUUID } from "node:crypto";
import type { Attachment, Host, Job, Outcome, Steer } from "../../core/agent.js";
import { type Channel, crashOf, launch, openChannel } from "../program.js";
import { imagesIn } from "../prompt.js";
import { argumentsFor, prepareUntrusted, type UntrustedProject } from "./arguments.js";
import { controlResponder } from "./control.js";
import { describeRetry, failureOfRetry, NO_CONVERSATION, outcomeOfResult, type Trouble } from "./failures.js";
import { Meter, paymentOf } from "./meter.js";
import { type ControlRequest, type Message, type Result, textOf } from "./protocol.js";
import { ToolResults } from "./tools.js";

/** A hook that times out blocks its call, and a person may take days. This is the longest that a timer takes. */
const HOOK_TIMEOUT_SECONDS = 2_000_000;
/** How long a background command, perhaps a server, may keep a finished turn open. */
const BACKGROUND_GRACE_MS = 60_000;

const imageBlocks = (attachments: Attachment[]): object[] =>
  imagesIn(attachments).map(({ type, data }) => ({
    type: "image",
    source: { type: "base64", media_type: type, data },
  }));

export async function runSession(command: string, job: Job, host: Host): Promise<Outcome> {
  const warn = (text: string): void => host.emit({ type: "notice", text });
  const project = job.projectTrusted ? undefined : prepareUntrusted(job, warn);
  const argv = [command, ...argumentsFor(job), ...(project?.arguments ?? [])];
  const program = await launch("Claude Code", argv, job, host);
  return new Session(openChannel(program, host), job, host, project).run();
}

/** One Claude Code process, from the prompt to the outcome. */
class Session {
  readonly #respond: ReturnType<typeof controlResponder>;
  readonly #openRequests = new Map<string, AbortController>();
  readonly #unreadSteers = new Map<string, Steer>();
  readonly #backgroundTasks = new Map<string, string | undefined>();
  #trouble: Trouble = { waitedMs: 0 };
  readonly #meter: Meter;
  readonly #results: ToolResults;
  readonly #subagentTitles = new Map<string, string | undefined>();
  #conversation: string | undefined;
  #outcome: Outcome | undefined;
  #plan: string | undefined;
  #wasPlanning: boolean | undefined;
  #backgroundTimer: NodeJS.Timeout | undefined;
  #settle: () => void = () => undefined;

  constructor(
    readonly channel: Channel<Message>,
    readonly job: Job,
    readonly host: Host,
    project?: UntrustedProject,
  ) {
    this.#respond = controlResponder(job, host, {
      project,
      onCall: (call) => {
        this.#results.noteAnnounced(call.id);
        const subagentTitle = call.subagent && this.#subagentTitles.get(call.subagent);
        host.emit({ type: "tool.started", call: { ...call, subagentTitle } });
      },
      onPlan: (text) => {
        this.#plan = text;
      },
    });
    this.#wasPlanning = job.resume?.isPlanning;
    this.#meter = new Meter(job, host);
    this.#results = new ToolResults(host, job.workspace);
  }

  async run(): Promise<Outcome> {
    const settled = new Promise<void>((resolve) => {
      this.#settle = resolve;
    });
    this.#control({
      subtype: "initialize",
      hooks: { PreToolUse: [{ hookCallbackIds: ["gate"], timeout: HOOK_TIMEOUT_SECONDS }] },
    });
    this.#say([{ type: "text", text: this.job.prompt }, ...imageBlocks(this.job.attachments)]);
    this.host.signal.addEventListener("abort", () => this.#control({ subtype: "interrupt" }));
    void this.#forwardSteering();

    await Promise.race([this.#read(), settled]);
    clearTimeout(this.#backgroundTimer);
    await this.channel.close();
    await this.#meter.flush();
    return this.#outcome ?? this.#outcomeOfExit();
  }

  async #outcomeOfExit(): Promise<Outcome> {
    const failure = await crashOf("Claude Code", this.channel.program);
    return failure.message.includes(NO_CONVERSATION) ? { type: "conversation-lost" } : { type: "failed", failure };
  }

  #control(request: object): void {
    this.channel.send({ type: "control_request", request_id: randomUUID(), request });
  }

  #say(blocks: object[]): string {
    // It would read the files that the last block names with @, and no hook would hear of that.
    const content = JSON.stringify(blocks).includes("@")
      ? [...blocks, { type: "text", text: "(End of message)" }]
      : blocks;
    const uuid = randomUUID();
    this.channel.send({ type: "user", uuid, message: { role: "user", content } });
    return uuid;
  }

  async #forwardSteering(): Promise<void> {
    for await (const steer of this.host.steering) {
      // The lead-in also keeps a message that starts with a slash from being run as a command.
      const blocks = [{ type: "text", text: `The person says:\n${steer.text}` }, ...imageBlocks(steer.attachments)];
      if (!this.#outcome) this.#unreadSteers.set(this.#say(blocks), steer);
    }
  }

  async #read(): Promise<void> {
    for await (const message of this.channel.messages) {
      this.host.emit({ type: "pulse" });
      if (message.type === "assistant") await this.#meter.estimate(message.message);
      this.#handle(message);
    }
  }

  #end(outcome: Outcome): void {
    this.#outcome ??= outcome.type === "failed" ? { ...outcome, wasPlanning: this.#wasPlanning } : outcome;
    this.#settle();
  }

  #handle(message: Message): void {
    const { host } = this;
    switch (message.type) {
      case "system":
        this.#onSystem(message);
        break;
      case "stream_event":
        if (message.event.delta?.text && !message.parent_tool_use_id)
          host.emit({ type: "delta", text: message.event.delta.text });
        break;
      case "assistant": {
        this.#trouble = { ...this.#trouble, error: message.error, waitedMs: 0 };
        this.#results.noteCalls(message.message.content, message.parent_tool_use_id ?? undefined);
        if (!message.parent_tool_use_id && !message.error) this.#meter.noteContext(message.message);
        const text = textOf(message.message.content);
        if (text && !message.error)
          host.emit({ type: "message", text, subagent: message.parent_tool_use_id ?? undefined });
        break;
      }
      case "user":
        if (Array.isArray(message.message.content))
          this.#results.report(message.message.content, message.tool_use_result ?? undefined);
        break;
      case "command_lifecycle":
        if (message.state !== "started" || this.#outcome) break;
        this.#unreadSteers.get(message.command_uuid)?.delivered();
        this.#unreadSteers.delete(message.command_uuid);
        break;
      case "rate_limit_event": {
        const { status, resetsAt, unifiedWindows = {} } = message.rate_limit_info;
        const windows = Object.entries(unifiedWindows).map(([name, it]) => ({
          name: name.replaceAll("_", " "),
          usedPercent: Math.round(it.utilization * 100),
          resetsAt: it.resetsAt ? it.resetsAt * 1000 : null,
        }));
        host.emit({ type: "windows", windows });
        this.#trouble.resetsAt = status === "rejected" && resetsAt ? resetsAt * 1000 : undefined;
        break;
      }
      case "control_request":
        if (message.request.subtype === "hook_callback" && message.request.input.tool_name === "EnterPlanMode")
          this.#wasPlanning = true;
        void this.#answer(message.request_id, message.request);
        break;
      case "control_cancel_request":
        this.#openRequests.get(message.request_id)?.abort();
        break;
      case "result":
        this.#onResult(message);
        break;
    }
  }

  #onSystem(message: Extract<Message, { type: "system" }>): void {
    switch (message.subtype) {
      case "init":
        clearTimeout(this.#backgroundTimer);
        if (message.session_id !== this.#conversation) this.host.emit({ type: "conversation", id: message.session_id });
        this.#conversation = message.session_id;
        this.host.emit({ type: "payment", payment: paymentOf(message.apiKeySource, this.job.env) });
        break;
      case "task_started":
        this.#subagentTitles.set(message.task_id, message.description);
        this.#backgroundTasks.set(message.task_id, message.task_type);
        break;
      case "task_notification":
        this.#backgroundTasks.delete(message.task_id);
        break;
      case "api_retry": {
        const failure = failureOfRetry(message, this.#trouble, this.job.retryMs);
        this.#trouble.waitedMs += message.retry_delay_ms;
        this.host.emit({ type: "notice", text: `A request to the model failed: ${describeRetry(message)}.` });
        if (!failure) break;
        this.#control({ subtype: "interrupt" });
        this.#end({ type: "failed", failure });
      }
    }
  }

  async #answer(id: string, request: ControlRequest): Promise<void> {
    const reply = (response: object): void => this.channel.send({ type: "control_response", response });
    if (request.subtype !== "hook_callback" && request.subtype !== "can_use_tool")
      return reply({ subtype: "error", request_id: id, error: "Not supported" });
    const withdrawal = new AbortController();
    this.#openRequests.set(id, withdrawal);
    const response = await this.#respond(request, withdrawal.signal);
    this.#openRequests.delete(id);
    reply({ subtype: "success", request_id: id, response });
  }

  /** A result ends a turn. Another follows if a message is unread or a background task is still to report. */
  #onResult(result: Result): void {
    this.#meter.settle(result);
    if (this.#plan) this.#end({ type: "finished", text: this.#plan, isPlan: true });
    const outcome = outcomeOfResult(result, this.#trouble);
    const tasks = [...this.#backgroundTasks.values()];
    const goesOn =
      outcome.type === "finished" && !this.host.signal.aborted && this.#unreadSteers.size + tasks.length > 0;
    if (!goesOn) this.#end(outcome);
    else if (this.#unreadSteers.size === 0 && tasks.every((type) => type === "local_bash")) {
      this.#backgroundTimer = setTimeout(() => this.#end(outcome), BACKGROUND_GRACE_MS);
    }
  }
}
