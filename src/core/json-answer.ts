/** The last JSON object in an answer, fenced or not. */
export function jsonIn(answer: string): unknown {
  const fenced = [...answer.matchAll(/^```(?:json)?[ \t\r]*\n([\s\S]*?)^```/gim)].at(-1)?.[1];
  try {
    return JSON.parse(fenced ?? answer.slice(answer.indexOf("{"), answer.lastIndexOf("}") + 1));
  } catch {
    return undefined;
  }
}
