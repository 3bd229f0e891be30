import { withNode } from "../../core/format.js";
import type { RunView, TaskView } from "../../core/view.js";
import type { ResultOf } from "../../features/registry.js";
import { REVIEW_OUTCOMES, type Review } from "../../features/review/flow.js";
import type { Share } from "../../features/stats/statistics.js";
import { columns, dollars, duration, exact, indent, oneLine, type Paint, paragraphs, plain } from "./text.js";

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
    `${blocking ? paint("red", "blocking") : paint("dim", "advice  ")}  ${exact(file)}:${line}  ${plain(summary)}`,
    paint("dim", `          ${blocking ? `Failed: ${exact(command ?? "")}` : evidence}`),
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

export function renderStats({ agents, pairs }: ResultOf<"stats">, paint: Paint): string {
  if (agents.length === 0) return "No agent has worked in this repository yet.";
  const share = ({ count, of }: Share): string => (of === 0 ? "-" : `${count} of ${of}`);
  const table = (titles: string[], rows: string[][]): string | false =>
    rows.length > 0 && columns([titles.map((it) => paint("dim", it)), ...rows]);
  return paragraphs(
    table(
      ["Agent", "Runs", "Passed first time", "Accepted", "Races won", "Median run", "Cost"],
      agents.map((it) => [
        plain(it.agent),
        `${it.runs}`,
        share(it.passedFirstTime),
        share(it.accepted),
        share(it.racesWon),
        duration(it.medianMs ?? 0),
        dollars(it.costUsd) + (it.pricedRuns ? ` for ${it.pricedRuns}` : ""),
      ]),
    ),
    table(
      ["Author", "Reviewer", "Reviews", "Fixed something", "Broke something"],
      pairs.map((it) => [it.author, it.reviewer, it.reviews, it.fixed, it.broke].map((cell) => plain(String(cell)))),
    ),
  );
}
