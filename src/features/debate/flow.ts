import type { Flow } from "../../core/flow.js";
import type { Participant } from "../../core/participant.js";
import { type Debate, type DebateQuestion, type DebateView, viewDebate, withoutQueued } from "./turns.js";

declare module "../../core/task.js" {
  interface Task {
    debate: Debate | null;
  }
  interface TaskKinds {
    debate: true;
  }
  interface Roles {
    debate: true;
    recap: true;
  }
  interface RunPlacement {
    /** Which of a debate's questions it speaks to. */
    question?: number;
  }
}
declare module "../../core/events.js" {
  interface FlowEvents {
    "debate.asked": { seats: Participant[]; question: DebateQuestion };
    "debate.dropped": { isGoing: boolean };
  }
}
declare module "../../core/view.js" {
  interface TaskView {
    debate: DebateView | null;
  }
}

export const debateFlow: Flow = {
  kind: "debate",
  answersOnly: true,
  initial: { debate: null },
  roles: { debate: { readOnly: true }, recap: { readOnly: true } },
  apply: {
    "debate.asked": ({ debate }, { seats, question }) => ({
      debate: { seats, questions: [...(debate?.questions ?? []), question] },
    }),
    "debate.dropped": ({ debate, runs }, { isGoing }) => ({ debate: debate && withoutQueued(debate, runs, isGoing) }),
  },
  nextStep: () => ({ role: "debate" }),
  view: ({ debate, runs }) => ({ debate: debate && viewDebate(debate, runs) }),
};
