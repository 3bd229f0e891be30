import { visibleWidth } from "@earendil-works/pi-tui";
import type { TaskView } from "../../../core/view.js";
import { oneLine, type Paint, plain } from "../../../text/format.js";
import { clip } from "../screen.js";
import type { TaskFollower } from "./task-follower.js";

export const SPIN_MS = 120;
const SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏";

export const spinner = (paint: Paint): string =>
  paint("cyan", SPINNER[Math.floor(Date.now() / SPIN_MS) % SPINNER.length] as string);

export function activityLine(label: string, figures: string, width: number, paint: Paint): string {
  const tail = [figures, "Esc interrupts"].filter(Boolean).join(" · ");
  const shown = clip(label, Math.max(8, width - visibleWidth(tail) - 4));
  return clip(`${spinner(paint)} ${shown}  ${paint("dim", tail)}`, width);
}

function labelOf({ wakeAt, awaits, state, debate, runs }: TaskView, doing: string | undefined): string {
  if (wakeAt) return `Waiting for ${awaits}`;
  if (state === "queued") return "Waiting for a slot";
  if (runs.at(-1)?.role === "compact" && runs.at(-1)?.outcome === null) return "Compacting";
  if (!debate?.next) return doing ?? "Thinking";
  const { role, agent, round, question } = debate.next;
  return role === "recap"
    ? "Writing the recap"
    : `${plain(agent)} is speaking, round ${round} of ${debate.questions[question]?.rounds}`;
}

/** The questions that have not been answered yet. They stay in view after an interruption, since they would still run. */
function queuedQuestions({ debate }: TaskView, isBusy: boolean, width: number, paint: Paint): string[] {
  if (!debate?.next) return [];
  const [current, ...queued] = debate.questions.slice(debate.next.question);
  const row = (label: string, text = ""): string => clip(`  ${paint("yellow", label)} ${oneLine(text, width)}`, width);
  const rows = queued.map(({ text }) => row("Queued:", text));
  if (isBusy) return rows;
  return [row("Unfinished:", current?.text), ...rows, clip(paint("dim", "  :retry goes on · :drop forgets"), width)];
}

/** What shows between the printed transcript and the composer. */
export function liveLines({ task, transcript, isBusy, outputs }: TaskFollower, width: number, paint: Paint): string[] {
  if (!task || task.requests.length > 0) return [""];
  const queued = queuedQuestions(task, isBusy, width, paint);
  if (!isBusy) return ["", ...queued];
  const { doing, figures } = transcript.activity();
  const activity = activityLine(labelOf(task, doing), figures, width, paint);
  return [...transcript.draftLines(width), "", ...transcript.progress(width, outputs), activity, ...queued];
}
