import type { Question } from "../../core/agent.js";
import { decisionIn } from "../../core/answer.js";
import { endRun, withdraw } from "../../core/lifecycle.js";
import { type Input, type Request, type RequestDetail, runAt, type Task } from "../../core/task.js";
import { schedule } from "../worker/scheduler.js";
import type { StepContext, StepResult } from "../worker/step-context.js";

const DECLINED = "The person chose not to answer. Use your own judgement.";

/**
 * Opens a request and waits until it is answered and the task has its slot back.
 * If the agent withdraws it, it closes. If the run merely ends, it stays open for a later one.
 */
export async function waitForPerson(
  { app, journal, signal }: StepContext,
  draft: { run: number; summary: string } & RequestDetail,
  withdrawn: AbortSignal,
): Promise<string> {
  const either = AbortSignal.any([signal, withdrawn]);
  either.throwIfAborted();
  const request: Request = { id: journal.newRequestId(), ...draft };
  const isOpen = (task: Task): boolean => task.requests.some(({ id }) => id === request.id);
  const othersAtWork = ({ runs, requests }: Task): boolean =>
    runs.some(
      ({ number, outcome }) =>
        outcome === null && number !== request.run && !requests.some(({ run }) => run === number),
    );
  journal.update((task) => [
    { type: "request.opened", request },
    ...(task.hasSlot && !othersAtWork(task) ? [{ type: "slot.released" as const }] : []),
  ]);
  schedule(app);
  try {
    await journal.until((task) => !isOpen(task) && (task.hasSlot || task.requests.length > 0), either);
    return request.id;
  } catch (error) {
    if (!signal.aborted) journal.update((task) => (isOpen(task) ? [withdraw(request)] : []));
    throw error;
  }
}

/** Marks the person's reply to a request as delivered, and returns it. */
export function takeReply({ journal }: StepContext, run: number, request: string): Input | undefined {
  const { inputs } = journal.task();
  const index = inputs.findLastIndex((input) => "request" in input && input.request === request);
  if (index !== -1) journal.append({ type: "input.delivered", run, index });
  return inputs[index];
}

export async function askPerson(
  ctx: StepContext,
  run: number,
  question: Question,
  withdrawn: AbortSignal,
): Promise<string> {
  const id = await waitForPerson(ctx, { run, kind: "decision", summary: question.text, question }, withdrawn);
  const reply = takeReply(ctx, run, id);
  if (reply?.type === "answer") return reply.text;
  return reply?.type === "refusal" && reply.reason ? `${DECLINED} They said: ${reply.reason}` : DECLINED;
}

/** Ends the run with a question, if its answer ends with the decision block. */
export function decisionAfter({ journal }: StepContext, run: number, answer: string): StepResult | undefined {
  const text = decisionIn(answer);
  if (text === undefined) return undefined;
  const question = { text, options: [] };
  const request: Request = { id: journal.newRequestId(), run, kind: "decision", summary: text, question };
  return (task) => [...endRun(task, runAt(task, run), null), { type: "request.opened", request }];
}
