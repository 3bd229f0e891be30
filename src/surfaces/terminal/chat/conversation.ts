import type { AutocompleteItem } from "@earendil-works/pi-tui";
import { messageOf, Refusal } from "../../../core/errors.js";
import type { Mode } from "../../../core/mode.js";
import type { RequestView } from "../../../core/view.js";
import type { ActionContext } from "../../../engine/actions/action.js";
import type { ChatState } from "../../../features/chat/storage.js";
import { type ActionName, type InputOf, invoke, type ResultOf } from "../../../features/registry.js";
import { meaningOf } from "../../../presenters/reply.js";
import { renderNumberedDiff } from "../../../text/diff.js";
import { type Paint, plain } from "../../../text/format.js";
import type { Offer, Reply } from "../../slash/command.js";
import { nameOf, parseSlash, projectCommands, SLASH_COMMANDS, say } from "../../slash/interpreter.js";
import { type Block, textBlock, toolBlock } from "../blocks.js";
import { DEBATE_HINT, DebateRoom, type DebateSettings } from "./debate-room.js";
import { type Line, shellCommandIn } from "./input-area.js";
import { TaskFollower } from "./task-follower.js";

/** Full access is never one key away. */
const NEXT_MODE: Record<Mode, Mode> = { ask: "active", active: "observe", observe: "ask", "full-access": "ask" };
const SHELL_LINES = 20;

const completionOf = ({ usage, summary }: { usage: string; summary: string }): AutocompleteItem => ({
  value: plain(`/${nameOf({ usage })}`),
  label: plain(`/${usage}`),
  description: plain(summary),
});

/** The person's own command or their hooks, which the chat waits for and Esc ends. */
interface RunningCommand {
  label: string;
  output: string;
  stop: AbortController;
}

/** These say yes to whichever request is open. */
const approves = ({ name, text }: { name: string; text: string }): boolean =>
  ["approve", "allow"].includes(name) && /^(-|$)/.test(text);

/** What a chat is on, and what each line that the person sends does to it. The screen is `Chat`. */
export class Conversation {
  current: TaskFollower | undefined;
  room: DebateRoom | undefined;
  command: RunningCommand | undefined;
  commands = [...SLASH_COMMANDS, { usage: "exit", summary: "Leave. Work goes on" }].map(completionOf);
  #usualMode: Mode = "ask";

  constructor(
    readonly context: ActionContext,
    readonly place: ChatState,
    readonly paint: Paint,
    readonly print: (...blocks: Block[]) => void,
    debate?: DebateSettings,
  ) {
    this.room = debate && this.#openRoom(debate);
  }

  readonly invoke = <Name extends ActionName>(
    name: Name,
    input: InputOf<Name>,
    more?: Partial<ActionContext>,
  ): Promise<ResultOf<Name>> => invoke(name, input, { ...this.context, cwd: this.place.cwd, ...more });

  get mode(): Mode {
    const task = this.current?.task;
    if (task && task.state !== "done") return task.mode;
    return this.room ? "observe" : ((this.place.choices.mode as Mode | undefined) ?? this.#usualMode);
  }

  async start(): Promise<void> {
    this.#usualMode = (await this.invoke("usual-mode", { inPlace: true })).mode;
    await (this.room ? this.room.configure() : this.#runHooks("chat-start"));
  }

  /** Returns what is left to tell the person. */
  async end(signal: AbortSignal): Promise<string[]> {
    const { task } = this.place;
    this.current?.leave();
    const isDebate = this.current?.task?.debate;
    const saved = isDebate
      ? [`The transcript is in ${(await this.invoke("save-debate", { task }, { signal })).file}`]
      : [];
    const unfinished = (error: unknown): string[] => [`The chat-end hooks did not finish. ${messageOf(error)}`];
    const notices = this.room
      ? []
      : await this.invoke("chat-hooks", { event: "chat-end", task }, { signal }).catch(unfinished);
    const isOpen = task !== undefined && this.current?.task?.state !== "done";
    const wayBack = isOpen ? [`Any work goes on. To come back: baton chat ${task}`] : [];
    return [...notices, ...saved, ...wayBack];
  }

  async loadCommands(): Promise<void> {
    const own = await projectCommands(this.invoke);
    const ofSkills = (await this.invoke("skills", {})).flatMap(({ commands }) => commands);
    const added = ofSkills.map(({ name, description }) => ({ usage: name, summary: description }));
    this.commands.push(...[...own, ...added].map(completionOf));
  }

  /** Prints what has happened since the last call, and says whether anything has. */
  catchUp(): boolean {
    const { task } = this.place;
    if (task !== this.current?.id) {
      this.current?.leave();
      this.current = task === undefined ? undefined : new TaskFollower(this.context, task, this.paint);
    }
    const blocks = this.current?.catchUp();
    if (!blocks) return false;
    this.room = this.current?.task?.debate ? (this.room ?? this.#openRoom({})) : undefined;
    this.print(...blocks);
    return true;
  }

  /** Returns a list, if the line asks for one. */
  async send({ text: line, isPasted, request, choice }: Line): Promise<Offer | undefined> {
    const { place, paint } = this;
    if (request && choice) return void (await this.answer(request, choice));
    const [slash, shellCommand] = isPasted ? [] : [parseSlash(line), shellCommandIn(line)];
    if (shellCommand) return void (await this.#runShell(shellCommand));
    if (slash) this.print(textBlock(paint("dim", `\n❯ ${plain(line)}`)));
    const [open] = this.current?.task?.requests ?? [];
    if (slash && approves(slash) && open && open.id !== request?.id)
      throw new Refusal("This request came after you began to type, so it is not approved.");
    if (slash?.name === "debate" && !slash.text) {
      [this.room, place.task] = [this.#openRoom({}), undefined];
      this.print(textBlock(DEBATE_HINT));
      return undefined;
    }
    const isColonCommand = !isPasted && /^:\w/.test(line);
    if (this.room && !slash && (isColonCommand || !request)) {
      const block = await (isColonCommand ? this.room.run(line, this.current) : this.room.ask(line));
      if (block) this.print(block);
      return undefined;
    }
    if (slash?.name === "clear") await this.#restart();
    const reply = await say(this.context, place, line, { shown: request ?? null, isText: isPasted });
    return "pick" in reply ? reply.pick : void this.print(...this.#blocksOf(reply));
  }

  /** A picked answer is never read as a command, whatever the agent has called it. */
  async answer(request: RequestView, reply: string): Promise<void> {
    const { action, input } = meaningOf(await this.invoke("open", { task: this.place.task }), reply, request);
    await this.invoke(action, input as never);
  }

  async nextMode(): Promise<void> {
    // The next mode may let it run, even if the person is only passing through to another.
    if (this.current?.task?.requests.some(({ kind }) => kind === "permission"))
      throw new Refusal("Answer the request first. Or type /mode, and the new mode decides it.");
    if (!this.room) await say(this.context, this.place, `/mode ${NEXT_MODE[this.mode]}`);
  }

  #openRoom(settings: DebateSettings): DebateRoom {
    return new DebateRoom(settings, this.place, this.invoke, this.paint);
  }

  async #runHooks(event: "chat-start" | "chat-end"): Promise<void> {
    const { task } = this.place;
    if (!(await this.invoke("hooks", {})).some((hook) => hook.event === event)) return;
    const hooks = { label: `Running the ${event} hooks`, output: "", stop: new AbortController() };
    const notices = await this.#runCommand(hooks, (signal) => this.invoke("chat-hooks", { event, task }, { signal }));
    const said = notices ?? [`The ${event} hooks were interrupted.`];
    this.print(...said.map((text) => textBlock(this.paint("dim", plain(text)))));
  }

  async #restart(): Promise<void> {
    if (!this.room) await this.#runHooks("chat-end");
    [this.room, this.place.task] = [undefined, undefined];
    await this.#runHooks("chat-start");
  }

  /** Undefined if it is interrupted. */
  async #runCommand<T>(command: RunningCommand, run: (signal: AbortSignal) => Promise<T>): Promise<T | undefined> {
    this.command = command;
    try {
      return await run(AbortSignal.any([this.context.signal, command.stop.signal]));
    } catch (error) {
      if (!command.stop.signal.aborted) throw error;
      return undefined;
    } finally {
      this.command = undefined;
    }
  }

  async #runShell(command: string): Promise<void> {
    const { place } = this;
    const shell = { label: `! ${command}`, output: "", stop: new AbortController() };
    const task = this.current?.task?.state === "done" ? undefined : place.task;
    const show = (ok: boolean, output: string, found?: string): void => {
      const operations = [{ type: "command" as const, command, cwd: place.cwd }];
      const call = { summary: shell.label, operations, ok, output, found, lines: SHELL_LINES };
      this.print(textBlock(""), toolBlock(call, this.paint));
    };
    const onOutput = (tail: string): void => {
      shell.output = tail;
    };
    const ran = await this.#runCommand(shell, (signal) =>
      this.invoke("chat-command", { task, command }, { signal, onOutput }),
    );
    if (!ran) return show(false, shell.output, "interrupted");
    if (task === undefined) place.commandsRun = [...(place.commandsRun ?? []), ran];
    show(ran.exitCode === 0, ran.output, ran.exitCode === 0 ? undefined : `exit code ${ran.exitCode}`);
  }

  #blocksOf(reply: Exclude<Reply, { pick: Offer }>): Block[] {
    // The transcript shows how a task ends.
    if ("action" in reply && (reply.action === "accept" || reply.action === "close")) return [];
    if ("text" in reply) {
      const text = plain(reply.news ?? reply.text).trim();
      return text ? [textBlock(text)] : [];
    }
    if (reply.action === "diff" || reply.action === "changes")
      return [textBlock(renderNumberedDiff(reply.result.diff, this.paint) || "No changes.")];
    return [textBlock(reply.render(this.paint))];
  }
}
