import { UsageError } from "../../../core/errors.js";
import { plural } from "../../../core/format.js";
import type { ChatState } from "../../../features/chat/storage.js";
import { type Paint, plain } from "../../../text/format.js";
import { firstWord, type SlashCall } from "../../slash/command.js";
import { type Block, textBlock } from "../blocks.js";
import { clip, wrap } from "../screen.js";
import { PARTICIPANT_COLOURS } from "../transcript.js";
import type { TaskFollower } from "./task-follower.js";

export const DEBATE_HINT = "Ask a question for two agents to debate. :help lists the commands.";
const HELP = `Type a question; @path sends a file. One sent during a turn is queued.
:rounds N   turns for each agent       :first A   who opens
:blind      answer independently first :attach    both raw streams
:last       the latest answer again    :spec      draft a spec from the recap
:retry      go on after a failed turn  :drop      forget the queued questions
:quit       leave`;

export interface DebateSettings {
  agents?: string[];
  rounds?: number;
  first?: string;
  blind?: boolean;
  budget?: number;
}

/** What a chat adds while it holds a debate: the settings of the next question, and the colon commands. */
export class DebateRoom {
  isAttached = false;
  /** Known once the settings have been checked. */
  agents: string[] | undefined;

  constructor(
    public settings: DebateSettings,
    readonly place: ChatState,
    readonly invoke: SlashCall["invoke"],
    readonly paint: Paint,
  ) {}

  /** Keeps the earlier settings if the new ones are refused. */
  async configure(change: DebateSettings = {}): Promise<void> {
    const settings = { ...this.settings, ...change };
    this.agents = (await this.invoke("check-debate", { ...settings, task: this.place.task })).agents;
    this.settings = settings;
  }

  async ask(question: string): Promise<undefined> {
    const { place, invoke } = this;
    const input = { ...this.settings, question };
    const asked =
      place.task === undefined ? invoke("debate", input) : invoke("follow-up", { ...input, task: place.task });
    place.task = (await asked).id;
  }

  /** Acts on a colon command, and returns what there is to print. */
  async run(line: string, current: TaskFollower | undefined): Promise<Block | undefined> {
    const [name, value] = firstWord(line.slice(1).trim());
    const reply = await this.#command(name.toLowerCase(), value, current);
    return typeof reply === "string" ? textBlock(this.paint("dim", plain(reply))) : reply;
  }

  #task(): number {
    if (this.place.task === undefined) throw new UsageError("Ask a question first.");
    return this.place.task;
  }

  async #command(name: string, value: string, current: TaskFollower | undefined): Promise<Block | string | undefined> {
    switch (name) {
      case "rounds":
        if (!/^\d+$/.test(value)) throw new UsageError("After :rounds comes a number.");
        await this.configure({ rounds: Number(value) });
        return `The next question gets ${plural(Number(value), "round")}.`;
      case "first":
        await this.configure({ first: value || undefined });
        return `${value || "The same agent"} opens the next question.`;
      case "blind":
        this.settings.blind = !(this.settings.blind ?? current?.task?.debate?.questions.at(-1)?.blind);
        return `Blind opening is ${this.settings.blind ? "on" : "off"}.`;
      case "attach":
        this.isAttached = !this.isAttached;
        return this.isAttached ? "Showing the raw streams. :attach hides them again." : "The raw streams are hidden.";
      case "last": {
        const last = current?.task?.runs.findLast(({ result }) => result);
        return current?.task && last
          ? current.transcript.debate.speech(current.task, last.number, last.result ?? "")
          : "Nobody has answered yet.";
      }
      case "retry":
        return void (await this.invoke("rerun", { task: this.#task() }));
      case "drop":
        await this.invoke("drop-questions", { task: this.#task() });
        return "Dropped.";
      case "spec":
        this.place.task = (await this.invoke("spec-from-debate", { task: this.#task() })).id;
        return undefined;
      case "help":
        return HELP;
      default:
        throw new UsageError(`There is no :${name}. See :help.`);
    }
  }

  streams(current: TaskFollower | undefined, width: number, height: number): string[] {
    const half = Math.floor((width - 3) / 2);
    const [left = [], right = []] = PARTICIPANT_COLOURS.map((colour, seat) => [
      this.paint(["bold", colour], plain(current?.task?.debate?.agents[seat] ?? "")),
      ...wrap(plain(current?.transcript.debate.streams[seat] ?? "").trimEnd(), half).slice(1 - height),
    ]);
    return Array.from(
      { length: height },
      (_, row) => `${clip(left[row] ?? "", half, true)} ${this.paint("dim", "│")} ${clip(right[row] ?? "", half)}`,
    );
  }
}
