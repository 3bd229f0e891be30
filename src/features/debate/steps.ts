import type { Configuration } from "../../config/load.js";
import { RunFailure } from "../../core/failure.js";
import { endRun, queue, STEP_DROPPED } from "../../core/lifecycle.js";
import type { Participant } from "../../core/participant.js";
import { type Run, runAt } from "../../core/task.js";
import { prepareRun, recordParticipantRun } from "../../engine/run/start.js";
import { takeTurn } from "../../engine/run/turn.js";
import type { StepContext, StepResult } from "../../engine/worker/step-context.js";
import { paragraphs } from "../../text/format.js";
import { type Debate, type DebateQuestion, type DebateTurn, nextTurn, said } from "./flow.js";
import { saveTranscript } from "./transcript.js";

const FORMULAS = "Write formulas as $…$ in a line and $$…$$ on their own.";
const ROLE = `You are one of two engineers debating a decision for a person. You may read the repository, but change nothing. Take a position, give your reasons, and be brief. Concede only to a better argument. ${FORMULAS}`;
const CHALLENGE = "Look for its flaws first. Then say what you accept, and where you now stand.";

function putQuestion({ text, files }: DebateQuestion): string {
  const quoted = files.map((file) => `<file path="${file.path}">\n${file.text}\n</file>`);
  return [`# Question\n\n${text}`, ...quoted].join("\n\n");
}

/** All that has been said up to and on a question, with each seat called what `nameOf` says. */
function exchange({ questions }: Debate, runs: Run[], upTo: number, nameOf: (seat: number) => string): string[] {
  return questions
    .slice(0, upTo + 1)
    .flatMap((question, index) => [
      putQuestion(question),
      ...said(runs, index).flatMap(({ role, seat = 0, result }) =>
        role === "debate" ? `<answer by="${nameOf(seat)}">\n${result}\n</answer>` : [],
      ),
    ]);
}

function lastTurnOf(runs: Run[], seat: number): Run | undefined {
  return said(runs).findLast((run) => run.role === "debate" && run.seat === seat);
}

/** `resumed`: the seat still has its own conversation, so it is told only what is new. */
function debatePrompt(
  debate: Debate,
  runs: Run[],
  { role, question, seat, round }: DebateTurn,
  resumed: boolean,
): string {
  const asked = debate.questions[question] as DebateQuestion;
  if (role === "recap") {
    const request = `Two engineers debated this. You took no part. Write a recap on the last question with exactly these sections: Agreed, Not agreed, Trade-offs, Recommendation. Judge by the arguments, not by who spoke last. ${FORMULAS}`;
    return [...exchange(debate, runs, question, (it) => `Engineer ${it + 1}`), `# Now\n\n${request}`].join("\n\n");
  }
  const [own, other] = [lastTurnOf(runs, seat), lastTurnOf(runs, 1 - seat)];
  const isBlind = asked.blind && round === 1;
  // Whoever opens a follow-up answers it, and does not go back to the last question.
  const hasOpponent = other?.question === question && !isBlind;
  if (own && !resumed) {
    const heard = isBlind ? runs.filter((run) => run.question !== question) : runs;
    const soFar = exchange(debate, heard, question, (it) => (it === seat ? "you" : "the other engineer"));
    return [ROLE, ...soFar, hasOpponent ? CHALLENGE : ""].join("\n\n");
  }
  return paragraphs(
    !own && ROLE,
    round === 1 && putQuestion(asked),
    hasOpponent && `The other engineer's latest answer:\n\n<answer>\n${other.result}\n</answer>\n\n${CHALLENGE}`,
  );
}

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
  const prompt = (resumed: boolean): string => debatePrompt(debate, runs, next, resumed);
  const text = await takeTurn(ctx, { ...turn, script: { conversation, prompt } });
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
