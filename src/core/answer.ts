// What Baton reads out of an agent's answer: a question for the person, or JSON.

const BLOCK =
  /(?:^|\n)## Needs human decision[ \t]*\n\s*REQUIRED: yes[ \t]*\n\s*QUESTION:[ \t]*(\S[^\n]*(?:\n[^\n]+)*)$/;
const PLACEHOLDER = "<one concrete question>";

export const DECISION_BLOCK = `## Needs human decision\nREQUIRED: yes\nQUESTION: ${PLACEHOLDER}`;

/** The question, if the answer ends with the exact decision block. Any other wording is no decision. */
export function decisionIn(answer: string): string | undefined {
  const text = answer.replaceAll("\r\n", "\n").trimEnd();
  const start = text.lastIndexOf("## Needs human decision");
  if (start === -1) return undefined;
  const question = BLOCK.exec(text.slice(Math.max(0, start - 1)))?.[1];
  // An agent that quotes or echoes its instructions asks nothing.
  if (question === undefined || question.startsWith(PLACEHOLDER) || question.endsWith("\n```")) return undefined;
  return question;
}

const NO_DECISION = /(?:^|\n)## Needs human decision\s+REQUIRED: no\s*$/;

/** The answer as a person reads it. Its question, if it has one, is shown as a request. */
export function withoutDecision(answer: string): string {
  if (decisionIn(answer) === undefined) return answer.replace(NO_DECISION, "").trimEnd();
  return answer.slice(0, answer.lastIndexOf("## Needs human decision")).trimEnd();
}

/** The last JSON object in an answer, fenced or not. */
export function jsonIn(answer: string): unknown {
  const fenced = [...answer.matchAll(/^```(?:json)?[ \t\r]*\n([\s\S]*?)^```/gim)].at(-1)?.[1];
  try {
    return JSON.parse(fenced ?? answer.slice(answer.indexOf("{"), answer.lastIndexOf("}") + 1));
  } catch {
    return undefined;
  }
}
