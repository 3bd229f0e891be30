export interface Bundle {
  version: 1;
  repository: string;
  spec: string;
  done: string[];
  remaining: string[];
  questions: string[];
  risks: string[];
  conversation?: { agent: string; id: string };
}

/** A task that a worker outside Baton began. */
export interface Handoff {
  worker: string;
  status: "busy" | "completed" | "expired";
  /** What it last reported. */
  progress: string | null;
  bundle: Bundle | null;
  taken: boolean;
}

export function describeBundle({ spec, done, remaining, questions, risks }: Bundle): string {
  const lists = Object.entries({ Done: done, Remaining: remaining, "Open questions": questions, Risks: risks })
    .filter(([, items]) => items.length > 0)
    .map(([title, items]) => `${title}:\n${items.map((item) => `- ${item}`).join("\n")}`);
  return [spec.trim(), ...lists].join("\n\n");
}

export function describeWorker({ worker, status, progress, taken }: Handoff): string {
  const standing = {
    busy: `is at work outside Baton${taken ? ", and Baton carries on when it finishes" : ""}`,
    completed: "has finished",
    expired: "let its lease expire, and may or may not still be at work",
  }[status];
  return `${worker} ${standing}.${progress ? ` It last said: ${progress}` : ""}`;
}
