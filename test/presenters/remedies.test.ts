import { expect, test } from "vitest";
import { nextSteps } from "../../src/features/accept/blocked.js";
import { TYPED_COMMANDS, withButtons } from "../../src/presenters/remedies.js";
import { nameOf, SLASH_COMMANDS } from "../../src/surfaces/slash/interpreter.js";

test.for([
  ["They have changed. Look again: baton diff 4", "They have changed. Look again: open Changes"],
  ['Send it back: baton rerun 4 "…". Or not.', "Send it back: send it a message. Or not."],
  ['Pull that branch, then run: baton rerun 4 "Merge main"', 'Pull that branch, then send it "Merge main"'],
  ["It asks. Run: baton allow 4, or baton reject 4", "It asks. Press Allow once, or press Refuse"],
  ["Or stop it (baton stop 4) first.", "Or stop it (press Stop) first."],
  ["It is still a draft. Run: baton pr 4 ready", "It is still a draft. Press Mark as ready"],
  ["So far: baton diff 4 --run 12", "So far: choose that run in Changes"],
  ["To go on: baton rerun 4 --budget USD", "To go on: type /rerun --budget USD"],
  ["After all: baton accept 4 --onto release/1.2.", "After all: type /accept --onto release/1.2."],
  ["See: baton open 41", "See: open task 41"],
  ["To bring it back: baton reopen 3", "To bring it back: go to task 3 and press Reopen"],
])("on the page of task 4, %s", ([message, shown]) => {
  expect(withButtons(message, 4)).toBe(shown);
});

test.for(["Review it with: baton trust", "Run: baton accept 4 5", "The check printed baton stop 4", "See: baton x 4"])(
  "%s stays as it is",
  (message) => {
    expect(withButtons(message, 4)).toBe(message);
  },
);

test("no way past a blocked accept names a command", () => {
  const obstacle = { checks: [{}], hook: { hook: "commit-msg" } };
  expect(withButtons(nextSteps(4, obstacle, {}), 4)).toMatch(/commit message.*without hooks.*Commit anyway$/);
  for (const attempt of [{ candidate: 2 }, { onto: "next" }, { pr: true, staysOpen: true }, { paths: ["a"] }])
    expect(withButtons(nextSteps(4, obstacle, attempt), 4)).not.toContain("baton");
});

test("what it says to type is a slash command", () => {
  expect(SLASH_COMMANDS.map(nameOf)).toEqual(expect.arrayContaining(TYPED_COMMANDS));
});
