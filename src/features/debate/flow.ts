import type { Flow } from "../../core/flow.js";
import { labelOf, type Participant } from "../../core/participant.js";
import type { Run, Task } from "../../core/task.js";

export interface DebateQuestion {
  text: string;
  files: { path: string; text: string }[];
  rounds: number;
  /** The seat that opens. */
  first: number;
  blind: boolean;
  /** The person gave it up before its recap. */
  isDropped?: boolean;
}

export interface Debate {
  seats: Participant[];
  questions: DebateQuestion[];
}

export interface DebateTurn {
  role: "debate" | "recap";
  question: number;
  seat: number;
  round: number;
}

export interface DebateView {
  agents: string[];
  questions: (Omit<DebateQuestion, "files" | "isDropped"> & {
    files: string[];
    turns: { run: number; agent: string; seat: number; round: number; text: string }[];
    recap: string | null;
  })[];
  /** Who speaks now, or would on a retry. */
  next: (DebateTurn & { agent: string }) | null;
}

declare module "../../core/task.js" {
  interface Task {
    debate: Debate | null;
  }
  interface TaskKinds {
    debate: true;
  }
  interface Roles {
    debate: true;
    recap: true;
  }
  interface RunPlacement {
    /** Which of a debate's questions it speaks to. */
    question?: number;
  }
}
declare module "../../core/events.js" {
  interface FlowEvents {
    "debate.asked": { seats: Participant[]; question: DebateQuestion };
    "debate.dropped": { isGoing: boolean };
  }
}
declare module "../../core/view.js" {
  interface TaskView {
    debate: DebateView | null;
  }
}

/** The turns that have succeeded, on one question or on all. */
export const said = (runs: Run[], question?: number): Run[] =>
  runs.filter(
    (run) => run.outcome === "succeeded" && run.question !== undefined && run.question === (question ?? run.question),
  );

/** Derived from the turns that have succeeded, so one that failed is simply next again. */
export function nextTurn({ debate, runs }: Pick<Task, "debate" | "runs">): DebateTurn | undefined {
  for (const [question, { rounds, first, isDropped }] of debate?.questions.entries() ?? []) {
    const done = said(runs, question).length;
    if (done > 2 * rounds || isDropped) continue;
    const role = done < 2 * rounds ? "debate" : "recap";
    return { role, question, seat: (first + done) % 2, round: Math.floor(done / 2) + 1 };
  }
  return undefined;
}

/** Forgets the queued questions. The current one goes on if the debate does, and is otherwise given up. */
function withoutQueued(debate: Debate, runs: Run[], isGoing: boolean): Debate {
  const next = nextTurn({ debate, runs });
  if (!next) return debate;
  const current = debate.questions[next.question] as DebateQuestion;
  const kept = { ...current, isDropped: !isGoing };
  return { ...debate, questions: [...debate.questions.slice(0, next.question), kept] };
}

export function viewDebate(debate: Debate, runs: Run[]): DebateView {
  const agents = debate.seats.map(labelOf);
  const next = nextTurn({ debate, runs });
  const questions = debate.questions.map(({ files, isDropped: _, ...question }, index) => ({
    ...question,
    files: files.map(({ path }) => path),
    turns: said(runs, index)
      .filter(({ role }) => role === "debate")
      .map(({ number, seat = 0, result }, turn) => ({
        run: number,
        seat,
        agent: agents[seat] ?? "",
        round: Math.floor(turn / 2) + 1,
        text: result ?? "",
      })),
    recap: said(runs, index).find(({ role }) => role === "recap")?.result ?? null,
  }));
  return { agents, questions, next: next ? { ...next, agent: agents[next.seat] ?? "" } : null };
}

export const debateFlow: Flow = {
  kind: "debate",
  answersOnly: true,
  initial: { debate: null },
  roles: { debate: { readOnly: true }, recap: { readOnly: true } },
  apply: {
    "debate.asked": ({ debate }, { seats, question }) => ({
      debate: { seats, questions: [...(debate?.questions ?? []), question] },
    }),
    "debate.dropped": ({ debate, runs }, { isGoing }) => ({ debate: debate && withoutQueued(debate, runs, isGoing) }),
  },
  nextStep: () => ({ role: "debate" }),
  view: ({ debate, runs }) => ({ debate: debate && viewDebate(debate, runs) }),
};
