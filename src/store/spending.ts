import type { Usage } from "../core/agent.js";
import type { Database } from "./database.js";

export interface Expense {
  repo: string;
  task: number | null;
  run: number | null;
  agent: string;
  model?: string;
  usage: Usage;
}

const KEYS = {
  day: "date(at / 1000, 'unixepoch', 'localtime')",
  repo: "repo",
  agent: "agent",
  provider: "provider",
  task: "task",
  run: "run",
};

export type SpendingKey = keyof typeof KEYS;

/** `costUsd` sums what is known. `partial` says that some use had no price. */
export type Total = Usage & { partial: boolean } & Partial<Record<SpendingKey, string | number | null>>;

export interface SpendingFilter {
  since: number;
  task?: number;
  repo?: string;
}

export class Spending {
  constructor(private readonly db: Database) {}

  add({ usage, model, ...who }: Expense, at: number): void {
    const insert = `INSERT INTO spending VALUES
      (:at, :repo, :task, :run, :agent, :provider, :inputTokens, :cachedTokens, :outputTokens, :costUsd)`;
    this.db.write(() => this.db.sql(insert).run({ ...who, ...usage, at, provider: model?.split(":")[0] ?? null }));
  }

  thisMonth(provider: string): number {
    const now = new Date();
    const select = this.db.sql<number>("SELECT total(costUsd) FROM spending WHERE provider = ? AND at >= ?");
    return select.pluck().get(provider, new Date(now.getFullYear(), now.getMonth()).getTime()) as number;
  }

  totals(keys: SpendingKey[], { since, task, repo }: SpendingFilter): Total[] {
    const select = `SELECT ${keys.map((key) => `${KEYS[key]} AS ${key}, `).join("")}
        total(inputTokens) AS inputTokens, total(cachedTokens) AS cachedTokens, total(outputTokens) AS outputTokens,
        sum(costUsd) AS costUsd, count(costUsd) < count(*) AS partial
      FROM spending WHERE at >= :since AND (:task IS NULL OR task = :task) AND (:repo IS NULL OR repo = :repo)
      ${keys.length > 0 ? `GROUP BY ${keys} ORDER BY ${keys}` : ""}`;
    const rows = this.db.sql<Total>(select).all({ since, task: task ?? null, repo: repo ?? null });
    return rows.map((row) => ({ ...row, partial: Boolean(row.partial) }));
  }
}
