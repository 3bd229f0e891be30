import type { JSX } from "preact";
import { describeProtection, dollars } from "../../core/format.js";
import { Advice, Problem, useLoaded } from "./hooks.js";
import { useQuery } from "./hub.js";
import { BackLink } from "./parts.js";

const when = (iso: string | null): string =>
  iso ? new Date(iso).toLocaleString([], { dateStyle: "medium", timeStyle: "short" }) : "an unknown time";

export function Agents(): JSX.Element {
  const staleOn = ({ type }: { type: string }): boolean => type === "run.ended";
  const { data: agents = [], error } = useQuery("agents", {}, { staleOn });
  const { data: costs } = useQuery("costs", {}, { staleOn });
  const chart = useLoaded(() => import("./chart.js"));
  return (
    <section class="pane narrow" tabIndex={0} aria-label="Agents and spend">
      <BackLink />
      <h1>Spend</h1>
      {costs?.days.length ? (
        <p>
          <strong class="figure">{dollars(costs.total?.costUsd ?? null)}</strong>{" "}
          <span class="muted">since {costs.since.slice(0, 10)}</span>
        </p>
      ) : (
        <p class="muted">No use has been reported yet.</p>
      )}
      {chart && costs && costs.days.length > 0 && <chart.SpendChart {...costs} />}
      <h1>Agents</h1>
      <Problem text={error} />
      {agents
        .toSorted((a, b) => Number(b.available) - Number(a.available))
        .map(({ id, displayName, available, version, guard, confined, billing, advice, limit, windows }) => (
          <article key={id} class="card">
            <h2>
              {displayName}{" "}
              <span class={`state ${!available ? "done" : limit ? "needs_you" : "ready"}`}>
                {!available ? "not ready" : limit ? "limited" : "ready"}
              </span>
            </h2>
            <p class="muted">
              {[version, available && `billed by ${billing}`, describeProtection({ guard, confined })]
                .filter(Boolean)
                .join(" · ")}
            </p>
            <Advice kind="muted" text={advice} />
            {limit && <p>Its limit lifts at {when(limit.resetsAt)}.</p>}
            {windows.map(({ name, usedPercent, resetsAt }) => (
              <label key={name} class="toolbar">
                <meter max={100} high={80} value={usedPercent} /> {name}: {usedPercent}% used, resets at{" "}
                {when(resetsAt)}
              </label>
            ))}
          </article>
        ))}
    </section>
  );
}
