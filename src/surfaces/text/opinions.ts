import { dollars, duration, escapeInvisible, withNode } from "../../core/format.js";
import type { RunView, TaskView } from "../../core/view.js";
import { REVIEW_OUTCOMES, type Review } from "../../features/review/flow.js";
import { columns, indent, oneLine, type Paint, paragraphs, plain } from "../../text/format.js";

function renderRace({ race, runs }: TaskView, paint: Paint): string {
  if (!race?.candidates.length) return "";
  const rows = race.candidates.map(({ run, agent, node, added, removed, reason }) => {
    const { checks, failure, outcome, startedAt, endedAt, costUsd } = runs[run - 1] as RunView;
    return [
      `${run}`,
      plain(withNode(agent, node)),
      run === race.winner ? paint("green", "winner") : failure ? paint("red", "out") : outcome ? "" : "running",
      `${checks.filter(({ passed }) => passed).length} of ${checks.length}`,
      `+${added} -${removed}`,
      duration((endedAt ? Date.parse(endedAt) : Date.now()) - Date.parse(startedAt)),
      dollars(costUsd),
      oneLine(reason ?? failure?.message ?? "", 100),
    ];
  });
  return columns([["Run", "Agent", "", "Checks", "Diff", "Time", "Cost"].map((title) => paint("dim", title)), ...rows]);
}

function renderReview({ reviewer, outcome, findings }: Review, paint: Paint): string {
  const lines = findings.flatMap(({ file, line, summary, blocking, command, evidence }) => [
    `${blocking ? paint("red", "blocking") : paint("dim", "advice  ")}  ${escapeInvisible(file)}:${line}  ${plain(summary)}`,
    paint("dim", `          ${blocking ? `Failed: ${escapeInvisible(command ?? "")}` : evidence}`),
  ]);
  return `${paint("bold", `Review by ${plain(reviewer)}`)}: ${REVIEW_OUTCOMES[outcome]}\n${indent(lines.join("\n"))}`.trimEnd();
}

export function renderOpinions(task: TaskView, paint: Paint): string {
  const said = (title: string, text: string): string => `${paint("bold", plain(title))}\n${indent(plain(text))}`;
  const debate = task.debate?.questions.flatMap(({ text, turns, recap }, index) => [
    index > 0 && said("Question", text),
    ...turns.map((turn) => said(`${turn.agent}, round ${turn.round}`, turn.text)),
    recap && said("Recap", recap),
  ]);
  return paragraphs(
    ...(debate ?? []),
    renderRace(task, paint),
    ...task.reviews.map((review) => renderReview(review, paint)),
  );
}
