import type { Flow } from "../../core/flow.js";
import { labelOf, type Participant } from "../../core/participant.js";
import type { Run, Task } from "../../core/task.js";

export interface Race {
  seats: Participant[];
  judge: Participant | null;
  /** Candidates' run numbers, best first. */
  ranking: { run: number; reason: string }[];
  /** The candidate whose change the task holds. */
  winner: number | null;
}

export interface RaceView {
  winner: number | null;
  candidates: {
    run: number;
    agent: string;
    node: string | null;
    added: number;
    removed: number;
    rank: number | null;
    reason: string | null;
  }[];
}

declare module "../../core/task.js" {
  interface Task {
    race: Race | null;
  }
  interface TaskKinds {
    race: true;
  }
  interface Roles {
    candidate: true;
    judge: true;
  }
  interface Run {
    /** The size of a candidate's change. */
    lines?: { added: number; removed: number };
  }
}
declare module "../../core/events.js" {
  interface FlowEvents {
    "race.changed": { race: Race };
    "run.measured": { run: number; lines: Run["lines"] };
  }
}
declare module "../../core/view.js" {
  interface TaskView {
    race: RaceView | null;
  }
}

function viewRace({ race, runs }: Task): RaceView | null {
  if (!race) return null;
  const candidates = runs
    .filter(({ role }) => role === "candidate")
    .map(({ number, node, seat = 0, lines = { added: 0, removed: 0 } }) => {
      const place = race.ranking.findIndex(({ run }) => run === number);
      return {
        run: number,
        agent: labelOf(race.seats[seat] as Participant),
        node: node ?? null,
        ...lines,
        rank: place + 1 || null,
        reason: race.ranking[place]?.reason ?? null,
      };
    });
  return { winner: race.winner, candidates };
}

export const raceFlow: Flow = {
  kind: "race",
  initial: { race: null },
  roles: { candidate: { parallel: true }, judge: { readOnly: true, isolated: true, skipsSetup: true } },
  apply: {
    // A task that has only a spec can become a race.
    "race.changed": (_task, { race }) => ({ kind: "race", race }),
    "run.measured": ({ runs }, { run, lines }) => ({
      runs: runs.map((it) => (it.number === run ? { ...it, lines } : it)),
    }),
  },
  // Once it has a winner, the task goes on like any other.
  nextStep: ({ race }) => (race?.winner === null ? { role: "candidate" } : undefined),
  isLeadRun: ({ race }, run) => run.number === race?.winner,
  view: (task) => ({ race: viewRace(task) }),
};
