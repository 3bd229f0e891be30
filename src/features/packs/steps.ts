import { packAgent } from "../../agents/pack-agent.js";
import type { Configuration } from "../../config/load.js";
import { RunFailure } from "../../core/failure.js";
import { endRun, undelivered } from "../../core/lifecycle.js";
import type { Act } from "../../core/pack.js";
import { runAt } from "../../core/task.js";
import { prepareRun, recordRun } from "../../engine/run/start.js";
import { takeTurn } from "../../engine/run/turn.js";
import { APPROVED_ONCE } from "../../engine/storage.js";
import type { StepContext, StepResult } from "../../engine/worker/step-context.js";

/** Carries out the task's one action. There is nothing to accept afterwards, so success ends the task. */
export async function act(ctx: StepContext, configuration: Configuration): Promise<StepResult> {
  const { app, journal } = ctx;
  const task = journal.task();
  const [act, earlier] = [task.act as Act, task.runs.at(-1)];
  const wasRefused = earlier && undelivered(task, earlier).some(({ input }) => input.type === "refusal");
  const chosen = { agent: packAgent(act, configuration), reason: "it was asked for" };
  const recorded = recordRun(ctx, "act", chosen, null, configuration);
  if (wasRefused) throw new RunFailure({ kind: "stopped", message: "The person refused this." });
  const turn = await prepareRun(ctx, recorded, configuration);
  await takeTurn(ctx, { ...turn, script: { prompt: () => task.request } });

  const approved = [...(app.store.collection(APPROVED_ONCE).get(task.repo) ?? []), `pack:${act.name}`];
  const isOnce = configuration.capabilities.some(
    ({ name, approval }) => name === act.name && approval === "approve-once",
  );
  if (isOnce) journal.keep(() => app.store.collection(APPROVED_ONCE).set(task.repo, [...new Set(approved)]));
  return (it) => [...endRun(it, runAt(it, turn.run), null), { type: "task.ended", ending: { how: "accepted" } }];
}
