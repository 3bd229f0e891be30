import { setTimeout as delay } from "node:timers/promises";
import {
  findProcess,
  isFromThisBoot,
  listProcesses,
  type ProcessId,
  type ProcessRow,
  sameProcess,
  thisProcess,
} from "./process-table.js";

const TERM_GRACE_MS = 2000;
const KILL_GRACE_MS = 2000;
const MAX_POLL_MS = 10;

/**
 * The processes that a run started, and all that they start in turn.
 * Members are known by pid and start time, never by name, so nothing else is ever signalled.
 */
export class ProcessFamily {
  #members: ProcessId[];
  readonly #onChange: (members: ProcessId[]) => void;

  constructor(members: ProcessId[] = [], onChange: (members: ProcessId[]) => void = () => undefined) {
    this.#members = members.filter(isFromThisBoot);
    this.#onChange = onChange;
  }

  add(pid: number): void {
    // A program that has already exited may have left children in its group.
    const { started, boot } = findProcess(pid) ?? { ...thisProcess(), started: "" };
    this.#members.push({ pid, started, boot });
    this.#onChange(this.#members);
  }

  include(others: ProcessId[]): void {
    this.#members.push(...others.filter((other) => !this.#members.some((member) => sameProcess(member, other))));
    this.#onChange(this.#members);
  }

  /** Finds the living members. Call it often: a child that leaves its group is findable only while its parent lives. */
  refresh(): ProcessRow[] {
    if (this.#members.length === 0) return [];
    const table = listProcesses();
    const byPid = new Map(table.map((row) => [row.pid, row]));
    // A dead leader still names its group, unless its pid has since gone to a stranger.
    const known = this.#members.filter((member) => sameProcess(byPid.get(member.pid) ?? member, member));
    const pids = new Set(known.map((member) => member.pid));
    for (let size = -1; size !== pids.size; ) {
      size = pids.size;
      for (const row of table) if (pids.has(row.parent) || pids.has(row.group)) pids.add(row.pid);
    }

    const living = table.filter((row) => pids.has(row.pid));
    const groups = new Set(living.map((row) => row.group));
    const deadLeaders = known.filter((member) => !byPid.has(member.pid) && groups.has(member.pid));
    const members = [...deadLeaders, ...living.map(({ pid, started, boot }) => ({ pid, started, boot }))];
    const changed = members.length !== this.#members.length || pids.size !== known.length;
    this.#members = members;
    if (changed) this.#onChange(members);
    return living;
  }

  /** TERM, then KILL for whatever is left. */
  async end(): Promise<void> {
    await this.#signalUntilGone("SIGTERM", TERM_GRACE_MS);
    await this.#signalUntilGone("SIGKILL", KILL_GRACE_MS);
  }

  async #signalUntilGone(signal: NodeJS.Signals, graceMs: number): Promise<void> {
    const deadline = performance.now() + graceMs;
    const signalled = new Set<number>();
    // Most are gone at once.
    let pollMs = 1;
    for (let living = this.refresh(); living.length > 0 && performance.now() < deadline; living = this.refresh()) {
      for (const { pid } of living) {
        if (!signalled.has(pid)) sendSignal(pid, signal);
        signalled.add(pid);
      }
      await delay(pollMs);
      pollMs = Math.min(2 * pollMs, MAX_POLL_MS);
    }
  }
}

export function sendSignal(pid: number, signal: NodeJS.Signals): void {
  try {
    process.kill(pid, signal);
  } catch (error) {
    // ESRCH: it has just exited. EPERM: it changed user, and nothing here can end it.
    if (!["ESRCH", "EPERM"].includes((error as NodeJS.ErrnoException).code ?? "")) throw error;
  }
}
