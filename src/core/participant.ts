/** An agent, with a model if one was named. Two models of one agent are two seats. */
export interface Participant {
  agent: string;
  model: string | null;
}

export const labelOf = ({ agent, model }: Participant): string =>
  model ? (agent === "builtin" ? model : `${agent}:${model}`) : agent;
