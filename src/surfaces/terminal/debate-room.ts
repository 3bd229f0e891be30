import { UsageError } from "../../core/errors.js";
import type { Paint } from "../../text/format.js";
import { plain } from "../../text/format.js";
import { clip, wrap } from "./screen.js";
import type { TaskFollower } from "./task-follower.js";
import { type Block, PARTICIPANT_COLOURS, textBlock } from "./transcript.js";

const HELP = `Type a question; @path sends a file. One sent during a turn waits in the queue.
:rounds N   turns for each agent      :first A   who opens      :blind   answer independently first
:last       the latest answer again   :attach    both raw streams, side by side
:retry      repeat a failed turn      :spec      draft a spec from the recap      :quit`;

export interface DebateSettings {
  agents?: string[];
  rounds?: number;
  first?: string;
  blind?: boolean;
  budget?: number;
}

/** What a chat adds while it holds a debate: the terms of the next question, and the colon commands. */
export class DebateRoom {
  isAttached = false;

  constructor(
    readonly terms: DebateSettings,
    readonly paint: Paint,
  ) {}

  command(name: string, value: string, current: TaskFollower | undefined): Block {
    const note = (text: string): Block => textBlock(this.paint("dim", text));
    switch (name) {
      case "rounds":
        if (!/^[1-9]\d?$/.test(value)) throw new UsageError("After :rounds comes a number.");
        this.terms.rounds = Number(value);
        return note(`The next question gets ${value} round${value === "1" ? "" : "s"}.`);
      case "first":
        this.terms.first = value || undefined;
        return note(`${plain(value) || "The same agent"} opens the next question.`);
      case "blind":
        this.terms.blind = !this.terms.blind;
        return note(`Blind opening is ${this.terms.blind ? "on" : "off"}.`);
      case "attach":
        this.isAttached = !this.isAttached;
        return note(
          this.isAttached ? "Showing the raw streams. :attach hides them again." : "The raw streams are hidden.",
        );
      case "last": {
        const last = current?.task?.runs.findLast(({ result }) => result);
        return current?.task && last
          ? current.transcript.speech(current.task, last.number, last.result ?? "")
          : note("Nobody has answered yet.");
      }
      case "help":
        return note(HELP);
      default:
        throw new UsageError(`There is no :${name}. See :help.`);
    }
  }

  streams(current: TaskFollower | undefined, width: number, height: number): string[] {
    const half = Math.floor((width - 3) / 2);
    const [left = [], right = []] = PARTICIPANT_COLOURS.map((colour, seat) => [
      this.paint(["bold", colour], plain(current?.task?.debate?.agents[seat] ?? "")),
      ...wrap(plain(current?.transcript.streams[seat] ?? "").trimEnd(), half).slice(1 - height),
    ]);
    return Array.from(
      { length: height },
      (_, row) => `${clip(left[row] ?? "", half, true)} ${this.paint("dim", "│")} ${clip(right[row] ?? "", half)}`,
    );
  }
}
