import { expect, test } from "vitest";
import { checksIn, missingSections } from "../../src/features/specs/document.js";

test.for([
  [
    "## Done when\n- `npm test`\n- `src/a.ts` exports b\n* [ ] Run `make lint`.\n1. `go vet` passes",
    ["npm test", "make lint", "go vet"],
  ],
  [
    "**DONE WHEN:**\r\n\r\n```sh\r\n# first\r\n$ npm test \\\r\n  -- retry\r\n```\r\n```js\r\nrun()\r\n```",
    ["npm test -- retry"],
  ],
  ["## Plan\n- `rm -r old`\n## Done when\n### Tests\n- `a`\n## Notes\n- `b`", ["a"]],
  ["## Goal\n```\n## Done when\n- `a`\n```", []],
])("the checks in %j", ([text, checks]) => {
  expect(checksIn(text)).toEqual(checks);
});

test("headings count in any case and spelling", () => {
  expect(
    missingSections("# goal\nNon Goals:\n**Outcome**\n### 3. Constraints\n## Context\n## Assumptions\n## Questions"),
  ).toEqual(["Plan", "Approvals required", "Done when"]);
});
