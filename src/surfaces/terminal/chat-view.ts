import { basename } from "node:path";
import { withNode } from "../../core/format.js";
import type { TaskView } from "../../core/view.js";
import type { ChatState } from "../../features/chat/storage.js";
import { requestCard } from "../../presenters/request-card.js";
import { type Paint, plain } from "../../text/format.js";
import { markdownLines } from "./markdown.js";
import { clip } from "./screen.js";
import type { TaskFollower } from "./task-follower.js";

export const SPIN_MS = 120;
const SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏";

export const spinner = (paint: Paint): string =>
  paint("cyan", SPINNER[Math.floor(Date.now() / SPIN_MS) % SPINNER.length] as string);

/** The project, agent, model and mode. */
export function standing(
  { cwd, choices }: ChatState,
  task: TaskView | undefined,
  usualMode: string,
  paint: Paint,
): string {
  const run = task?.runs.at(-1);
  const mode = task?.mode ?? choices.mode ?? usualMode;
  const guard = run && run.agent === task?.agent ? ` (guard: ${run.guard})` : "";
  const agent =
    task?.debate?.agents.join(" vs ") ?? `${withNode(task?.agent ?? choices.agent ?? "auto", task?.node)}${guard}`;
  const model = task?.debate ? undefined : (task?.model ?? (guard ? run?.model : choices.model) ?? "default model");
  const facts = [basename(cwd), task && `task ${task.id}`, agent, model].filter(Boolean).join(" · ");
  // First, so that a narrow screen cannot cut it off.
  return `${mode === "full-access" ? paint(["bold", "inverse", "red"], " !! FULL ACCESS !! ") : paint("cyan", mode)} ${paint("dim", plain(facts))}`;
}

/** What shows between the printed transcript and the composer. */
export function liveLines(
  { task, transcript, isBusy }: TaskFollower,
  width: number,
  height: number,
  paint: Paint,
): string[] {
  const [request] = task?.requests ?? [];
  if (request) return ["", clip(paint(["bold", "yellow"], `${request.id}  ${requestCard(request).prompt}`), width)];
  if (!task || !isBusy) return [""];
  const { doing, figures } = transcript.activity();
  const next = task.debate?.next;
  const speaker =
    next && (next.role === "recap" ? "Writing the recap" : `${plain(next.agent)} is speaking, round ${next.round}`);
  const waiting = (task.debate?.questions.length ?? 0) - 1 - (next?.question ?? 0);
  const label = task.wakeAt
    ? `Waiting for ${task.awaits}`
    : task.state === "queued"
      ? "Waiting for a slot"
      : (speaker ?? doing ?? "Thinking");
  const tail = ` ${figures}${waiting > 0 ? ` · ${waiting} queued` : ""}`;
  const status = `${spinner(paint)} ${clip(label, Math.max(8, width - tail.length - 3))} ${paint("dim", tail)}`;
  const draft = transcript.draft ? ["", ...markdownLines(transcript.draft, width, paint)] : [];
  return [...draft, "", ...transcript.progress(width), clip(status, width)].slice(-Math.max(1, height));
}
