// How every surface writes figures, and text that a person decides on.

/** Control characters other than tab and newline, and the marks that reorder text. */
export const INVISIBLE = /[^\P{Cc}\t\n]|[\u202a-\u202e\u2066-\u2069]/gu;

/** For text that a person decides on: every character shows, and none acts on the terminal. */
export function escapeInvisible(text: string): string {
  return text.replace(INVISIBLE, (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

export function plural(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}

export function listFiles(files: string[], named = 20): string {
  return files.slice(0, named).join(", ") + (files.length > named ? ` and ${files.length - named} more` : "");
}

const FILES_PER_FOLDER = 3;

/** Names a top folder in place of its files, if they are many. */
export function summarizePaths(paths: string[]): string[] {
  const groups = new Map<string, string[]>();
  for (const path of paths) {
    const top = /^[^/]*\/?/.exec(path)?.[0] as string;
    const group = groups.get(top) ?? [];
    groups.set(top, group);
    group.push(path);
  }
  return [...groups].flatMap(([top, files]) =>
    files.length > FILES_PER_FOLDER ? `${plural(files.length, "file")} in ${top}` : files,
  );
}

export function duration(ms: number): string {
  const seconds = Math.max(0, Math.round(ms / 1000));
  if (seconds < 60) return `${seconds}s`;
  if (seconds < 3600) return `${Math.floor(seconds / 60)}m`;
  return seconds < 86_400 ? `${Math.floor(seconds / 3600)}h` : `${Math.floor(seconds / 86_400)}d`;
}

export function dollars(cost: number | null): string {
  if (cost === null) return "cost unknown";
  return `$${cost.toFixed(cost > 0 && cost < 0.01 ? 4 : 2)}`;
}

export const CHECKLIST_MARKS = { pending: "○", in_progress: "◐", done: "✓", failed: "✗" };

export const withNode = (agent: string, node: string | null | undefined): string =>
  node ? `${agent} on ${node}` : agent;

/** For wherever an agent is chosen. */
export function describeProtection({ guard, confined }: { guard: string; confined: boolean }): string {
  return `guard: ${guard}, ${confined ? "confined" : "not confined"}`;
}

export function describeCost({ costUsd, billing }: { costUsd: number | null; billing: string | null }): string {
  return billing === "subscription" ? "subscription" : `${dollars(costUsd)}${billing ? ", by key" : ""}`;
}
