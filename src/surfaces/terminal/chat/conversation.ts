import type { AutocompleteItem } from "@earendil-works/pi-tui";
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
import { type Block, textBlock } from "../blocks.js";
import { toolBlock } from "../tool-block.js";
import { DEBATE_HINT, DebateRoom, type DebateSettings } from "./debate-room.js";
import { TaskFollower } from "./task-follower.js";

/** Full access is never one key away. */
const NEXT_MODE: Record<Mode, Mode> = { ask: "active", active: "observe", observe: "ask", "full-access": "ask" };
/** Not a Markdown image, which starts with the same character. */
const SHELL_LINE = /^!(?!\[)\s*(\S[\s\S]*)$/;

const SHELL_LINES = 20;

const completionOf = ({ usage, summary }: { usage: string; summary: string }): AutocompleteItem => ({
  value: plain(`/${nameOf({ usage })}`),
  label: plain(`/${usage}`),
  description: plain(summary),
});

/** What a chat is on, and what each line that the person sends does to it. The screen is `Chat`. */
export class Conversation {
  current: TaskFollower | undefined;
  room: DebateRoom | undefined;
  /** The person's own command, while it runs. */
  shell: { command: string; output: string; stop: AbortController } | undefined;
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
    const notices = this.room ? [] : await this.invoke("chat-hooks", { event: "chat-end", task }, { signal });
    return [
      ...notices,
      ...saved,
      ...(task === undefined || this.current?.task?.state === "done"
        ? []
        : [`Any work goes on. To come back: baton chat ${task}`]),
    ];
  }

  async loadCommands(): Promise<void> {
    const own = await projectCommands(this.invoke);
    const added = (await this.invoke("skills", {})).flatMap(({ commands }) => commands);
    this.commands.push(
      ...[...own, ...added.map(({ name, description }) => ({ usage: name, summary: description }))].map(completionOf),
    );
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

  /** `request` is the one that was on the screen as the line was typed. Returns a list, if the line asks for one. */
  async send(line: string, request: RequestView | undefined): Promise<Offer | undefined> {
    const { place, paint } = this;
    const [slash, shellCommand] = [parseSlash(line), SHELL_LINE.exec(line)?.[1]];
    if (shellCommand) return void (await this.#runShell(shellCommand));
    if (slash) this.print(textBlock(paint("dim", `\n❯ ${plain(line)}`)));
    if (slash?.name === "debate" && !slash.text) {
      [this.room, place.task] = [this.#openRoom({}), undefined];
      this.print(textBlock(DEBATE_HINT));
      return undefined;
    }
    if (this.room && !slash && !request) {
      const block = await this.room.take(line, this.current);
      if (block) this.print(block);
      return undefined;
    }
    if (slash?.name === "clear") await this.#restart();
    const reply = await say(this.context, place, line, { shown: request });
    return "pick" in reply ? reply.pick : void this.print(...this.#blocksOf(reply));
  }

  /** A picked answer is never read as a command, whatever the agent has called it. */
  async answer(request: RequestView, reply: string): Promise<void> {
    const { action, input } = meaningOf(await this.invoke("open", { task: this.place.task }), reply, request);
    await this.invoke(action, input as never);
  }

  async nextMode(): Promise<void> {
    if (!this.room) await say(this.context, this.place, `/mode ${NEXT_MODE[this.mode]}`);
  }

  #openRoom(settings: DebateSettings): DebateRoom {
    return new DebateRoom(settings, this.place, this.invoke, this.paint);
  }

  async #runHooks(event: "chat-start" | "chat-end", task = this.place.task): Promise<void> {
    const notices = await this.invoke("chat-hooks", { event, task });
    this.print(...notices.map((text) => textBlock(this.paint("dim", plain(text)))));
  }

  async #restart(): Promise<void> {
    if (!this.room) await this.#runHooks("chat-end");
    [this.room, this.place.task] = [undefined, undefined];
    await this.#runHooks("chat-start");
  }

  async #runShell(command: string): Promise<void> {
    const { place } = this;
    const shell = { command, output: "", stop: new AbortController() };
    const task = this.current?.task?.state === "done" ? undefined : place.task;
    const show = (ok: boolean, output: string, found?: string): void => {
      const operations = [{ type: "command" as const, command, cwd: place.cwd }];
      const block = toolBlock(
        { summary: `! ${command}`, operations, ok, output, found, lines: SHELL_LINES },
        this.paint,
      );
      this.print(textBlock(""), block);
    };
    const onOutput = (tail: string): void => {
      shell.output = tail;
    };
    this.shell = shell;
    try {
      const signal = AbortSignal.any([this.context.signal, shell.stop.signal]);
      const ran = await this.invoke("chat-command", { task, command }, { signal, onOutput });
      if (task === undefined) place.commandsRun = [...(place.commandsRun ?? []), ran];
      show(ran.exitCode === 0, ran.output, ran.exitCode === 0 ? undefined : `exit code ${ran.exitCode}`);
    } catch (error) {
      if (!shell.stop.signal.aborted) throw error;
      show(false, shell.output, "interrupted");
    } finally {
      this.shell = undefined;
    }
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
