import { labelOf, type Participant } from "../../core/participant.js";
import type { Run, Task } from "../../core/task.js";

const FORMULAS = "Write formulas as $…$ in a line and $$…$$ on their own.";
const ROLE = `You are one of two engineers debating a decision for a person. You may read the repository, but change nothing. Take a position, give your reasons, and be brief. Concede only to a better argument. ${FORMULAS}`;
const CHALLENGE = "Look for its flaws first. Then say what you accept, and where you now stand.";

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

const said = (runs: Run[], question?: number): Run[] =>
  runs.filter(
    (run) => run.outcome === "succeeded" && run.question !== undefined && run.question === (question ?? run.question),
  );

/** Derived from the turns that have succeeded, so one that failed is simply next again. */
export function nextTurn({ debate, runs }: Pick<Task, "debate" | "runs">): DebateTurn | undefined {
  for (const [question, { rounds, first, isDropped }] of debate?.questions.entries() ?? []) {
    const done = said(runs, question).length;
    if (done > 2 * rounds || isDropped) continue;
    return {
      role: done < 2 * rounds ? "debate" : "recap",
      question,
      seat: (first + done) % 2,
      round: Math.floor(done / 2) + 1,
    };
  }
  return undefined;
}

/** Forgets the queued questions. The current one goes on if the debate does, and is otherwise given up. */
export function withoutQueued(debate: Debate, runs: Run[], isGoing: boolean): Debate {
  const next = nextTurn({ debate, runs });
  if (!next) return debate;
  const current = debate.questions[next.question] as DebateQuestion;
  const kept = { ...current, isDropped: !isGoing };
  return { ...debate, questions: [...debate.questions.slice(0, next.question), kept] };
}

function putQuestion({ text, files }: DebateQuestion): string {
  const quoted = files.map((file) => `<file path="${file.path}">\n${file.text}\n</file>`);
  return [`# Question\n\n${text}`, ...quoted].join("\n\n");
}

/** All that has been said up to and on a question, with each seat called what `nameOf` says. */
function exchange({ questions }: Debate, runs: Run[], upTo: number, nameOf: (seat: number) => string): string[] {
  return questions
    .slice(0, upTo + 1)
    .flatMap((question, index) => [
      putQuestion(question),
      ...said(runs, index).flatMap(({ role, seat = 0, result }) =>
        role === "debate" ? `<answer by="${nameOf(seat)}">\n${result}\n</answer>` : [],
      ),
    ]);
}

export function lastTurnOf(runs: Run[], seat: number): Run | undefined {
  return said(runs).findLast((run) => run.role === "debate" && run.seat === seat);
}

/** `resumed`: the seat still has its own conversation, so it is told only what is new. */
export function debatePrompt(
  debate: Debate,
  runs: Run[],
  { role, question, seat, round }: DebateTurn,
  resumed: boolean,
): string {
  const asked = debate.questions[question] as DebateQuestion;
  if (role === "recap") {
    const request = `Two engineers debated this. You took no part. Write a recap on the last question with exactly these sections: Agreed, Not agreed, Trade-offs, Recommendation. Judge by the arguments, not by who spoke last. ${FORMULAS}`;
    return [...exchange(debate, runs, question, (it) => `Engineer ${it + 1}`), `# Now\n\n${request}`].join("\n\n");
  }
  const [own, other] = [lastTurnOf(runs, seat), lastTurnOf(runs, 1 - seat)];
  const isBlind = asked.blind && round === 1;
  // Whoever opens a follow-up answers it, and does not go back to the last question.
  const hasOpponent = other?.question === question && !isBlind;
  const heard = isBlind ? runs.filter((run) => run.question !== question) : runs;
  if (own && !resumed)
    return [
      ROLE,
      ...exchange(debate, heard, question, (it) => (it === seat ? "you" : "the other engineer")),
      hasOpponent ? CHALLENGE : "",
    ].join("\n\n");
  return [
    own ? "" : ROLE,
    round === 1 ? putQuestion(asked) : "",
    hasOpponent ? `The other engineer's latest answer:\n\n<answer>\n${other.result}\n</answer>\n\n${CHALLENGE}` : "",
  ]
    .filter(Boolean)
    .join("\n\n");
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

export function debateMarkdown({ questions }: DebateView): string {
  const sections = questions.flatMap(({ text, files, turns, recap }) => [
    `# Question\n\n${text}${files.length > 0 ? `\n\nFiles: ${files.join(", ")}` : ""}`,
    ...turns.map(({ agent, round, text }) => `## ${agent}, round ${round}\n\n${text}`),
    ...(recap ? [`## Recap\n\n${recap}`] : []),
  ]);
  return sections.join("\n\n");
}
