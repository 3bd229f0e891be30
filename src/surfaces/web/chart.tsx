import type { JSX } from "preact";
import { dollars } from "../../core/format.js";
import type { ResultOf } from "../../features/registry.js";

const DAYS = 30;

/** Cost by day, stacked by agent. */
export function SpendChart({ days, agents }: Pick<ResultOf<"costs">, "days" | "agents">): JSX.Element {
  const dates = Array.from({ length: DAYS }, (_, index) =>
    new Date(Date.now() - (DAYS - 1 - index) * 86_400_000).toLocaleDateString("sv"),
  );
  const totalOn = (date: string): number =>
    days.reduce((sum, it) => sum + (it.day === date ? (it.costUsd ?? 0) : 0), 0);
  const highest = Math.max(...dates.map(totalOn));
  const heightOf = (cost: number | null): string => `${((cost ?? 0) / (highest || 1)) * 100}%`;
  const series = (agent: unknown): string => `series-${agents.findIndex((it) => it.agent === agent) % 5}`;
  return (
    <figure class="card">
      <figcaption class="muted">By day. The highest is {dollars(highest)}.</figcaption>
      <div class="chart" role="img" aria-label="Cost by day and agent">
        {dates.map((date) => (
          <div key={date} title={`${date}: ${dollars(totalOn(date))}`}>
            {days
              .filter(({ day }) => day === date)
              .map(({ agent, costUsd }) => (
                <div key={agent} class={series(agent)} style={{ height: heightOf(costUsd) }} />
              ))}
          </div>
        ))}
      </div>
      <div class="toolbar muted">
        <span class="grow">{dates[0]}</span>
        <span>Today</span>
      </div>
      <div class="toolbar">
        {agents.map(({ agent, costUsd, partial }) => (
          <span key={agent}>
            <i class={`swatch ${series(agent)}`} /> {agent} {dollars(costUsd)}
            {partial && costUsd !== null && " and some unknown"}
          </span>
        ))}
      </div>
    </figure>
  );
}
