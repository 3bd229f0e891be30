import type { Run } from "./task.js";

/** An agent, with a model if one was named. Two models of one agent are two seats. */
export interface Participant {
  agent: string;
  model: string | null;
}

export const labelOf = ({ agent, model }: Participant): string =>
  model ? (agent === "builtin" ? model : `${agent}:${model}`) : agent;

/** How a run's agent is named where agents are compared. Only the built-in one goes by its model. */
export const agentOf = (run: Run): string =>
  labelOf({ agent: run.agent, model: run.agent === "builtin" ? run.model : null });
