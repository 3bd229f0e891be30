import * as z from "zod/mini";
import { dollars, duration } from "../../core/format.js";
import { agentOf } from "../../core/participant.js";
import { sumCosts } from "../../core/reducer.js";
import { leadRun, type Run, type Task } from "../../core/task.js";
import { ANYONE, defineAction } from "../../engine/actions/action.js";
import { projectRoot } from "../../engine/actions/current-project.js";
import { number, numberOrNull, string } from "../../engine/actions/outputs.js";
import { columns, paragraphs, plain } from "../../text/format.js";

const shareOf = z.object({ count: number, of: number });
const pairStats = z.object({ author: string, reviewer: string, reviews: number, fixed: number, broke: number });
const agentStats = z.object({
  agent: string,
  runs: number,
  passedFirstTime: shareOf,
  accepted: shareOf,
  racesWon: shareOf,
  medianMs: numberOrNull,
  costUsd: numberOrNull,
  /** How many of its runs that cost covers. */
  pricedRuns: number,
});

type Share = z.output<typeof shareOf>;
type PairStats = z.output<typeof pairStats>;

const writingRuns = ({ runs }: Task): Run[] =>
  runs.filter(({ role, endedAt }) => endedAt && ["work", "repair", "candidate"].includes(role));

function statsOfAgent(agent: string, tasks: Task[]): z.output<typeof agentStats> {
  const ownRuns = (task: Task): Run[] => writingRuns(task).filter((run) => agentOf(run) === agent);
  /** `outcome` is undefined for a task that does not count. */
  function share(outcome: (own: Run[], task: Task) => boolean | undefined): Share {
    const outcomes = tasks.flatMap((task) => outcome(ownRuns(task), task) ?? []);
    return { count: outcomes.filter(Boolean).length, of: outcomes.length };
  }
  const runs = tasks.flatMap(ownRuns);
  const times = runs.map(({ startedAt, endedAt }) => (endedAt ?? 0) - startedAt).sort((a, b) => a - b);
  const costs = runs.map(({ usage }) => usage?.costUsd ?? null);
  return {
    agent,
    runs: runs.length,
    passedFirstTime: share((own) => own.find(({ checks }) => checks.length > 0)?.checks.every(({ passed }) => passed)),
    accepted: share((own, task) =>
      task.ending && own.includes(leadRun(task) as Run) ? task.ending.how === "accepted" : undefined,
    ),
    racesWon: share((own, { race }) =>
      race && own.some(({ role }) => role === "candidate") ? own.some((it) => it.number === race.winner) : undefined,
    ),
    medianMs: times[Math.floor(times.length / 2)] ?? null,
    costUsd: sumCosts(costs),
    pricedRuns: costs.filter((cost) => cost !== null).length,
  };
}

function statsOfPairs(tasks: Task[]): PairStats[] {
  const pairs = new Map<string, PairStats>();
  for (const { author, reviewer, outcome } of tasks.flatMap(({ reviews }) => reviews)) {
    if (!author) continue;
    const key = `${author} ${reviewer}`;
    const pair = pairs.get(key) ?? { author, reviewer, reviews: 0, fixed: 0, broke: 0 };
    pair.reviews++;
    if (outcome === "fixed" || outcome === "broke") pair[outcome]++;
    pairs.set(key, pair);
  }
  return [...pairs.values()];
}

export const stats = defineAction({
  name: "stats",
  summary: "How each agent has done in this repository",
  input: z.object({}),
  output: z.object({ agents: z.array(agentStats), pairs: z.array(pairStats) }),
  access: ANYONE,
  command: { usage: "agents stats" },
  readOnly: true,
  async run(_input, context) {
    const tasks = context.app.store.tasks.inRepository(await projectRoot(context));
    const names = [...new Set(tasks.flatMap(writingRuns).map(agentOf))].sort();
    return { agents: names.map((name) => statsOfAgent(name, tasks)), pairs: statsOfPairs(tasks) };
  },
  text: ({ agents, pairs }, paint) => {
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
  },
});
