import { expect, test } from "vitest";
import { withButtons } from "../../src/presenters/remedies.js";

test.for([
  ["They have changed. Look again: baton diff 4", "They have changed. Look again: open Changes"],
  ['Send it back: baton rerun 4 "Fix it". Or not.', "Send it back: send it a message. Or not."],
  ["See: baton open 41", "See: baton open 41"],
  ["Run: baton accept 4 --force", "Run: baton accept 4 --force"],
  ["Review it with: baton trust", "Review it with: baton trust"],
])("on the page of task 4, %s", ([message, shown]) => {
  expect(withButtons(message, 4)).toBe(shown);
});
