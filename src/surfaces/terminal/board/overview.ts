import { basename } from "node:path";
import { withoutDecision } from "../../../core/decision.js";
import { dollars, escapeInvisible, plural, withNode } from "../../../core/format.js";
import type { RequestView, TaskView } from "../../../core/view.js";
import { ADDS_CHECK, type CardPart, requestCard } from "../../../presenters/request-card.js";
import { renderNumberedDiff } from "../../../text/diff.js";
import { type Paint, plain, stateLabel } from "../../../text/format.js";
import { renderOpinions } from "../../text/opinions.js";
import { currentChecks, renderNeeds } from "../../text/task.js";
import { markdownLines } from "../markdown.js";
import { wrap } from "../screen.js";

export interface Overview {
  lines: string[];
  /** How many lines there are up to the end of the request that Enter would answer. */
  requestEnd: number;
}

const joinSections = (sections: string[][]): string[] =>
  sections.filter((lines) => lines.length > 0).flatMap((lines, index) => (index > 0 ? ["", ...lines] : lines));

function partLines(part: CardPart, width: number, paint: Paint): string[] {
  switch (part.kind) {
    case "write":
      return wrap(renderNumberedDiff(part.operation.diff ?? "", paint, Number.POSITIVE_INFINITY), width);
    case "markdown":
      return ["", ...markdownLines(escapeInvisible(part.text), width, paint), ""];
    case "option":
      return wrap(`  - ${escapeInvisible(part.text)}`, width);
    case "check":
      return wrap(paint("yellow", `${ADDS_CHECK}: ${escapeInvisible(part.text)}`), width);
    case "remark":
      return wrap(paint("dim", escapeInvisible(part.text)), width);
    case "code":
    case "text":
      return wrap(escapeInvisible(part.text), width);
  }
}

function requestLines(request: RequestView, width: number, paint: Paint): string[] {
  const { title, parts } = requestCard(request);
  return [paint(["bold", "yellow"], plain(title)), ...parts.flatMap((part) => partLines(part, width, paint))];
}

function factsOf(task: TaskView, paint: Paint): string {
  const { state, agent, node, mode, costUsd, repo, target, comments, ports } = task;
  const facts = [withNode(agent, node), `${mode} mode`, costUsd !== null && dollars(costUsd)];
  const place = task.inPlace ? `${basename(repo)}, in place` : `${basename(repo)} → ${target ?? "no branch"}`;
  const lines = [
    `${stateLabel(state, paint)} ${paint("dim", plain(["", ...facts.filter(Boolean)].join(" · ").trim()))}`,
    paint("dim", plain(place)),
    ...ports.map(({ url }) => `Listening at ${paint("underline", plain(url))}`),
    comments.pending > 0 && paint("yellow", `${plural(comments.pending, "comment")} not sent yet`),
  ];
  return lines.filter(Boolean).join("\n");
}

/** What needs the person comes first, then the result. */
export function overviewOf(task: TaskView, width: number, paint: Paint): Overview {
  const text = (body: string): string[] => (body ? wrap(body, width) : []);
  const titled = (title: string, lines: string[]): string[] =>
    lines.length > 0 ? [paint("bold", plain(title)), ...lines] : [];
  const markdown = (title: string, body: string | null | undefined): string[] =>
    titled(title, body ? markdownLines(withoutDecision(body), width, paint) : []);

  const [first = [], ...later] = task.requests.map((request) => requestLines(request, width, paint));
  const opening = joinSections([text(`${paint("bold", plain(task.title))}\n${factsOf(task, paint)}`), first]);
  const debate = task.debate?.questions.flatMap(({ text: question, turns, recap }) => [
    titled("Question", text(plain(question))),
    ...turns.map((turn) => markdown(`${turn.agent}, round ${turn.round}`, turn.text)),
    markdown("Recap", recap),
  ]);
  const lines = joinSections([
    opening,
    ...later,
    text(renderNeeds({ ...task, requests: [] }, paint)),
    ...(debate ?? [markdown("Result", task.runs[(task.leadRun ?? 0) - 1]?.result)]),
    task.answersOnly ? [] : text(currentChecks(task, paint)),
    text(renderOpinions({ ...task, debate: null }, paint)),
    titled(
      "Subtasks",
      task.subtasks.flatMap(({ id, state, title }) => text(`${id} ${stateLabel(state, paint)} ${plain(title)}`)),
    ),
    titled("Notes", text(plain(task.notes.map((note) => `- ${note.text}`).join("\n")))),
    titled("Request", debate || task.request.trim() === task.title ? [] : text(plain(task.request.trim()))),
  ]);
  return { lines, requestEnd: opening.length };
}
