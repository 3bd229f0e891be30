import type { TaskView } from "../../core/view.js";
import type { Update } from "../../engine/actions/follow.js";
import { StreamedText } from "../../presenters/transcript.js";
import type { Paint } from "../../text/format.js";
import { type Block, bubble, personBlock } from "./blocks.js";

export const PARTICIPANT_COLOURS = ["magenta", "cyan"] as const;
const STREAM_CHARS = 6000;

/** The part of a transcript that only a debate has. */
export class DebateTranscript {
  /** By seat, all that each side has streamed. */
  readonly streams = ["", ""];
  readonly #streamed = new StreamedText();
  readonly #printedQuestions = new Set<number>();

  constructor(readonly paint: Paint) {}

  /** Undefined for an update that is shown as in any other task. */
  take(update: Update, task: TaskView): Block[] | undefined {
    const seat = "run" in update ? task.runs[(update.run ?? 0) - 1]?.seat : undefined;
    if (typeof seat === "number") this.streams[seat] = (this.streams[seat] + this.#raw(update)).slice(-STREAM_CHARS);
    if (update.type === "run.reported") return [this.speech(task, update.run, update.result)];
    // A question is printed when its turn comes, below the answers to the one before.
    if (update.type === "debate.asked") return [];
    const number = update.type === "run.started" ? update.place?.question : undefined;
    if (number === undefined || this.#printedQuestions.has(number)) return undefined;
    this.#printedQuestions.add(number);
    return [personBlock(task.debate?.questions[number]?.text ?? "", this.paint)];
  }

  speech({ runs, debate }: TaskView, run: number, text: string): Block {
    const { role, seat } = runs[run - 1] ?? {};
    if (role === "recap") return bubble("Recap", text, "yellow", this.paint);
    const spoken = debate?.questions.find(({ turns }) => turns.some((it) => it.run === run));
    // Its words arrive a moment before its turn is counted.
    const round = spoken?.turns.find((it) => it.run === run)?.round ?? debate?.next?.round;
    const rounds = (spoken ?? debate?.questions[debate.next?.question ?? 0])?.rounds;
    const title = `${debate?.agents[seat ?? 0]} · round ${round} of ${rounds}`;
    return bubble(title, text, PARTICIPANT_COLOURS[seat ?? 0] ?? "cyan", this.paint);
  }

  #raw(update: Update): string {
    if (update.type === "draft") return this.#streamed.add(update.text);
    if (update.type === "trace.message") return `${this.#streamed.finish(update.text) ?? update.text}\n\n`;
    return update.type === "trace.tool" ? `[${update.summary}]\n` : "";
  }
}
