// The state of debates, races and reviews. Their runs are ordinary runs with roles of their own.

/** An agent, with a model if one was named. Two models of one agent are two seats. */
export interface Participant {
  agent: string;
  model: string | null;
}

export const labelOf = ({ agent, model }: Participant): string =>
  model ? (agent === "builtin" ? model : `${agent}:${model}`) : agent;

export interface DebateQuestion {
  text: string;
  files: { path: string; text: string }[];
  rounds: number;
  /** The seat that opens. */
  first: number;
  blind: boolean;
}

export interface Debate {
  seats: Participant[];
  questions: DebateQuestion[];
}

export interface Race {
  seats: Participant[];
  judge: Participant | null;
  /** Candidates' run numbers, best first. */
  ranking: { run: number; reason: string }[];
  /** The candidate whose change the task holds. */
  winner: number | null;
}

export interface ReviewFinding {
  file: string;
  line: number;
  summary: string;
  command: string | null;
  blocking: boolean;
  /** What Baton saw when it tried the command, or why it did not. */
  evidence: string;
}

export interface Review {
  run: number;
  reviewer: string;
  /** Null for a person's own changes. */
  author: string | null;
  findings: ReviewFinding[];
  /** `broke`: the checks got worse, so the author's answer to the findings was taken back. */
  outcome: "passed" | "blocked" | "sent-back" | "fixed" | "unfixed" | "broke";
}

/** The last JSON object in an answer, fenced or not. */
export function jsonIn(answer: string): unknown {
  const fenced = [...answer.matchAll(/^```(?:json)?[ \t\r]*\n([\s\S]*?)^```/gim)].at(-1)?.[1];
  try {
    return JSON.parse(fenced ?? answer.slice(answer.indexOf("{"), answer.lastIndexOf("}") + 1));
  } catch {
    return undefined;
  }
}

export const REVIEW_OUTCOMES: Record<Review["outcome"], string> = {
  passed: "nothing blocks",
  blocked: "Baton reproduced a fault",
  "sent-back": "sent back to the author",
  fixed: "the author fixed what blocked",
  unfixed: "a fault is still there",
  broke: "the fix made the checks worse, and was taken back",
};
