import * as z from "zod/mini";
import { dollars, duration } from "../../core/format.js";
import { ANYONE, defineAction } from "../../engine/actions/action.js";
import { projectRoot } from "../../engine/actions/current-project.js";
import { columns, paragraphs, plain } from "../../text/format.js";
import { type Share, statistics, statsOf } from "./statistics.js";

export const stats = defineAction({
  name: "stats",
  summary: "How each agent has done in this repository",
  input: z.object({}),
  output: statistics,
  access: ANYONE,
  command: { usage: "agents stats" },
  readOnly: true,
  run: async (_input, context) => statsOf(context.app.store.tasks.inRepository(await projectRoot(context))),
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
