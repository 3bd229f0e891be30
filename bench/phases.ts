// An agent's run as the model sees it: the wait for its first request, each step, and what follows the last reply.

import { median, takeSamples } from "./measure.js";

/** Times a command whose agent gets these replies. */
export async function timeRun({ model, time }, replies, argv, options) {
  const requestTimes = [];
  model.script(
    ...replies.map((reply) => (request) => {
      requestTimes.push(performance.now());
      return typeof reply === "function" ? reply(request) : reply;
    }),
  );
  const started = performance.now();
  const total = await time(argv, options);
  const [first, last] = [requestTimes[0] - started, requestTimes.at(-1) - started];
  return { total, start: first, step: (last - first) / (replies.length - 1), end: total - last };
}

/** The median of each phase, for each of these calls of `timeRun`. */
export async function medianPhases(rounds, ...runs) {
  const medianOf = (samples, phase) => [phase, median(samples.map((it) => it[phase]))];
  return (await takeSamples(rounds, ...runs)).map((samples) =>
    Object.fromEntries(Object.keys(samples[0]).map((phase) => medianOf(samples, phase))),
  );
}

export function phaseTable(rows) {
  const lines = rows.flatMap(({ name, against, phases }) => {
    const line = (title, { start, step, end }) =>
      `| ${title} | ${start.toFixed(0)} ms | ${step.toFixed(1)} ms | ${end.toFixed(0)} ms |`;
    return [line(name, phases[0]), line(`Against: ${against}`, phases[1])];
  });
  return ["| Run | To the first request | Each step | After the last reply |", "|---|---|---|---|", ...lines].join(
    "\n",
  );
}

/** A row of the results that compares two runs. */
export const comparing = (own, other) => ({ value: own.total, base: other.total, phases: [own, other] });
