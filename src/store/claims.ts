import type { ProcessId } from "../system/process-table.js";
import { isCorruption } from "./damage.js";
import type { Database } from "./database.js";
import type { TaskRecords } from "./task-records.js";

/** The one process that may touch a task's files, and what it has started. */
export interface Claim {
  /** Never reused. Every write by the owner names it, so an owner that was replaced cannot write. */
  epoch: number;
  task: number;
  purpose: "work" | "accept" | "rewind" | "attach" | "clean-up";
  owner: ProcessId;
  processes: ProcessId[];
}

type ClaimRow = Omit<Claim, "owner" | "processes"> & { owner: string; processes: string };

function parse({ epoch, task, purpose, owner, processes }: ClaimRow): Claim {
  return { epoch, task, purpose, owner: JSON.parse(owner), processes: JSON.parse(processes) };
}

function identify({ pid, started, boot }: ProcessId): string {
  return JSON.stringify({ pid, started, boot });
}

export class Claims {
  constructor(
    private readonly db: Database,
    private readonly records: TaskRecords,
  ) {}

  all(): Claim[] {
    return this.db.sql<ClaimRow>("SELECT * FROM claims").all().map(parse);
  }

  of(task: number): Claim | undefined {
    const row = this.db.sql<ClaimRow>("SELECT * FROM claims WHERE task = ?").get(task);
    return row && parse(row);
  }

  holds({ epoch }: Claim): boolean {
    return this.db.sql("SELECT 1 FROM claims WHERE epoch = ?").get(epoch) !== undefined;
  }

  isFree(task: number, lease?: string): boolean {
    return this.db.sql("SELECT 1 FROM claims WHERE task = ? OR lease = ?").get(task, lease ?? null) === undefined;
  }

  isLeased(lease: string): boolean {
    return this.db.sql("SELECT 1 FROM claims WHERE lease = ?").get(lease) !== undefined;
  }

  /** Says whether it could: another claim may have the lease. */
  setLease({ epoch }: Claim, lease: string | null): boolean {
    return this.db.sql("UPDATE OR IGNORE claims SET lease = ? WHERE epoch = ?").run(lease, epoch).changes > 0;
  }

  /** Undefined if the task, or the repository that `lease` names, is in another's hands. */
  take(task: number, purpose: Claim["purpose"], owner: ProcessId, lease?: string): Claim | undefined {
    const insert = "INSERT OR IGNORE INTO claims VALUES (NULL, ?, ?, ?, ?, '[]') RETURNING *";
    const row = this.#change(task, () =>
      this.db.sql<ClaimRow>(insert).get(task, purpose, lease ?? null, identify(owner)),
    );
    return row && parse(row);
  }

  /** Moves a dead owner's claim to a new owner and epoch. Undefined if someone else did so first. */
  takeOver(claim: Claim, owner: ProcessId): Claim | undefined {
    const replace = `REPLACE INTO claims SELECT NULL, task, purpose, lease, ?, processes
                     FROM claims WHERE epoch = ? RETURNING *`;
    const row = this.db.write(() => this.db.sql<ClaimRow>(replace).get(identify(owner), claim.epoch));
    return row && parse(row);
  }

  /** Never fails for want of a database, since the owner must still be able to end those processes. */
  recordProcesses({ epoch }: Claim, processes: ProcessId[]): void {
    if (this.db.isLost()) return;
    try {
      const update = this.db.sql("UPDATE claims SET processes = ? WHERE epoch = ?");
      this.db.write(() => update.run(JSON.stringify(processes), epoch), { durable: false });
    } catch (error) {
      // The owner's next write reports it.
      if (!isCorruption(error)) throw error;
    }
  }

  release({ epoch, task }: Claim): void {
    this.#change(task, () => this.db.sql("DELETE FROM claims WHERE epoch = ?").run(epoch));
  }

  #change<T>(task: number, write: () => T): T {
    return this.db.write(() => {
      this.records.note(task);
      return write();
    });
  }
}
