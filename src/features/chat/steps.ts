import type { TaskEvent } from "../../core/events.js";
import { type Failure, RunFailure } from "../../core/failure.js";
import { continuation, endRun, queue, STEP_DROPPED } from "../../core/lifecycle.js";
import { runAt } from "../../core/task.js";
import type { StepRunner } from "../../engine/feature.js";
import { prepareRun, recordParticipantRun } from "../../engine/run/start.js";
import { type Turn, takeTurn } from "../../engine/run/turn.js";
import type { StepContext } from "../../engine/worker/step-context.js";
import { runToCompact } from "./context.js";
import { isSpokenToWhileCompacting } from "./flow.js";

const REQUEST =
  "This conversation is about to be replaced by your summary of it. Use no tools. Write what you need in order to carry on: " +
  "what the person asked for and ruled out, what you found, which files you changed and how, what failed, and what is left. " +
  "Keep names, paths and figures exact.";

async function summarize(ctx: StepContext, turn: Turn, conversation: string | null): Promise<void> {
  const { focus } = ctx.journal.task().compaction ?? {};
  function prompt(resumed: boolean): string {
    if (!resumed) throw new RunFailure({ kind: "unavailable", message: "The agent no longer has the conversation." });
    return focus ? `${REQUEST}\n\nThe person adds: ${focus}` : REQUEST;
  }
  const summary = await takeTurn(ctx, { ...turn, script: { conversation, prompt } });
  if (!summary.trim()) throw new RunFailure({ kind: "crashed", message: "The agent wrote no summary." });
}

/** Has the agent sum up its conversation. The next run starts a new one from that, which works with any agent. */
export const compact: StepRunner = async (ctx, configuration) => {
  const { agent, model, conversation } = runToCompact(ctx.journal.task());
  const recorded = recordParticipantRun(ctx, "compact", { agent, model }, configuration);
  let fault: Failure | null = null;
  try {
    await summarize(ctx, await prepareRun(ctx, recorded, configuration), conversation);
  } catch (error) {
    if (!(error instanceof RunFailure) || ctx.signal.aborted) throw error;
    fault = error.failure;
  }
  return (task) => {
    const run = runAt(task, recorded.run);
    const text = fault
      ? `The conversation is as it was. ${fault.message}`
      : "Compacted. The next message starts from that summary.";
    const ended: TaskEvent[] = [{ type: "trace.notice", run: run.number, text }, ...endRun(task, run, fault)];
    if (isSpokenToWhileCompacting(task)) return [...ended, queue(continuation(task))];
    const { failure } = task.compaction ?? {};
    return [...ended, failure ? { type: "task.failed", failure } : STEP_DROPPED];
  };
};
