import fc from "fast-check";
import { expect, test } from "vitest";
import { DECISION_BLOCK, decisionIn } from "../../src/core/answer.js";

const BLOCK = "## Needs human decision\nREQUIRED: yes\nQUESTION: Which one?";

test.for([BLOCK, `Some findings.\n\n${BLOCK}\n\n`, BLOCK.replaceAll("\n", "\r\n")])("%j asks", (answer) => {
  expect(decisionIn(answer)).toBe("Which one?");
});

test.for([
  "I need a human decision: which one?",
  BLOCK.replace("yes", "no"),
  BLOCK.replace("Which one?", ""),
  BLOCK.toLowerCase(),
  `${BLOCK}\n\nNever mind, I chose the first.`,
  `\`\`\`\n${BLOCK}\n\`\`\``,
  `> ${BLOCK}`,
  DECISION_BLOCK,
])("%j does not ask", (answer) => {
  expect(decisionIn(answer)).toBeUndefined();
});

test("whatever comes before the block, the question is the same", () => {
  const property = fc.property(fc.string({ unit: "binary" }), (text) => {
    expect([decisionIn(text), decisionIn(`${text}\n${BLOCK}`)]).toEqual([undefined, "Which one?"]);
  });
  fc.assert(property, { seed: 1 });
});
