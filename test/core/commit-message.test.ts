import { expect, test } from "vitest";
import { COMMIT_MESSAGE_BLOCK, splitCommitMessage } from "../../src/core/commit-message.js";
import { branchName } from "../../src/workspace/branches.js";
import { missingProgramIn } from "../../src/workspace/checks.js";

test.for([
  "Done.\n\n## Commit message\nfix: a\n\nWhy.",
  "Done.\r\n\r\n### Commit Message\r\n\r\n```text\r\nfix: a\r\n\r\nWhy.\r\n```\r\n",
  "Done.\n\n**Commit message:** fix: a\n\nWhy.",
  "Done.\n\nSuggested commit message:\n\nfix: a\n\nWhy.",
])("the commit message is found in %j", (answer) => {
  expect(splitCommitMessage(answer)).toEqual({ result: "Done.", message: "fix: a\n\nWhy." });
});

test.for([
  "Done.",
  `You said:\n${COMMIT_MESSAGE_BLOCK}`,
  "Commit messages are in the log.",
  "Done.\n## Commit message\n",
  "Added the hook.\nCommit message: must now start with fix.\nAlso updated the docs.",
])("there is none in %j", (answer) => expect(splitCommitMessage(answer)).toEqual({ result: answer }));

test.for(["Let me know if you need more!", "I've left the tests alone.", "---\nNotes", "**Note:** slow", "### Next"])(
  "a message with no fence ends before %j",
  (chat) => {
    const message = "#12 Fix a\n\nIt failed if you ran it twice.\n# Kept\n\n- One\n\nFixes: #12";
    expect(splitCommitMessage(`Done.\n## Commit message\n${message}\n\n${chat}`)).toEqual({
      result: `Done.\n\n${chat}`,
      message,
    });
  },
);

test("a question after the commit message is still the end of the answer", () => {
  expect(splitCommitMessage("Done.\n## Commit message\nFix a\n\n## Needs human decision\nREQUIRED: yes")).toEqual({
    result: "Done.\n\n## Needs human decision\nREQUIRED: yes",
    message: "Fix a",
  });
});

test.for([
  ["Don't drop the café's order", "baton/1-dont-drop-the-cafes-order"],
  ["Retry requests when the upstream server misbehaves", "baton/1-retry-requests-when-the-upstream-server"],
  ["修复", "baton/1"],
])("the branch for %j has whole words", ([title, branch]) => expect(branchName("1", title)).toBe(branch));

test.for([
  ["sh: 1: mocha: not found", 127, "mocha"],
  ["/bin/bash: line 1: pytest: command not found", 127, "pytest"],
  ["/usr/bin/python3: No module named pytest", 1, "pytest"],
  ["make: cargo: No such file or directory\nmake: *** [Makefile:2: test] Error 127", 2, "cargo"],
  ["/usr/bin/env: ‘ruby’: No such file or directory", 127, "ruby"],
  ["bundler: command not found: rspec", 127, "rspec"],
  ["sh: 1: .venv/bin/pytest: not found", 127, ".venv/bin/pytest"],
  ["sh: 1: ./verify.sh: not found", 127, undefined],
  ["ModuleNotFoundError: No module named 'feature'", 1, undefined],
  [`sh: 1: optional: not found${"\nok".repeat(20)}\n1 failing`, 1, undefined],
])("%j with code %i lacks %s", ([output, code, program]) => expect(missingProgramIn(output, code)).toBe(program));
