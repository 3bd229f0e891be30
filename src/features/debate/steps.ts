import type { Configuration } from "../../config/load.js";
import { RunFailure } from "../../core/failure.js";
import { endRun, queue, STEP_DROPPED } from "../../core/lifecycle.js";
import type { Participant } from "../../core/participant.js";
import { type Run, runAt } from "../../core/task.js";
import { prepareRun, recordParticipantRun } from "../../engine/run/start.js";
import { takeTurn } from "../../engine/run/turn.js";
import type { StepContext, StepResult } from "../../engine/worker/step-context.js";
import { saveTranscript } from "./transcript-file.js";
import { debatePrompt, lastTurnOf, nextTurn } from "./turns.js";

/** One turn of a debate, or its recap. */
async function takeDebateTurn(ctx: StepContext, configuration: Configuration): Promise<StepResult> {
  const { debate, runs } = ctx.journal.task();
  const next = nextTurn({ debate, runs });
  if (!debate || !next) return () => [STEP_DROPPED];
  const { role, seat, question } = next;
  const speaker = debate.seats[seat] as Participant;
  const recorded = recordParticipantRun(ctx, role, speaker, configuration, { seat, question });
  const turn = await prepareRun(ctx, recorded, configuration);
  const conversation = role === "debate" ? lastTurnOf(runs, seat)?.conversation : undefined;
  const text = await takeTurn(ctx, {
    ...turn,
    script: { conversation, prompt: (resumed) => debatePrompt(debate, runs, next, resumed) },
  });
  if (!text.trim()) throw new RunFailure({ kind: "crashed", message: `${turn.agent.displayName} said nothing.` });
  const latest = ctx.journal.task();
  const spoken = latest.runs.map((run): Run => (run.number === turn.run ? { ...run, outcome: "succeeded" } : run));
  saveTranscript(ctx.app, latest.id, debate, spoken);

  return (task) => {
    const isOver = role === "recap" && task.debate?.questions.length === question + 1;
    return [...endRun(task, runAt(task, turn.run), null), ...(isOver ? [] : [queue({ role: "debate" })])];
  };
}

export { takeDebateTurn as debate, takeDebateTurn as recap };
