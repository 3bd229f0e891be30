import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { nextSteps } from "../../src/features/accept/blocked.js";
import { alertText, TYPED_COMMANDS, withButtons } from "../../src/presenters/remedies.js";
import { nameOf, SLASH_COMMANDS } from "../../src/surfaces/slash/interpreter.js";
import { createApp } from "../support/app.js";
import { ROOT } from "../support/environment.js";
import { git } from "../support/files.js";

const HERE = { id: 4 };
const terminal = (what) => `\nThis page cannot ${what}. That takes a terminal on the computer.`;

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
  ["See: baton open 41", "Open task 41"],
  ["Run: baton accept 4 5", "Go to each of tasks 4, 5 and press Accept"],
  ["Or pick one: baton accept 4 --run N", "Or pick one: press Accept this one, in Race"],
  ["Skip them: baton accept 4 --no-verify -- PATH…", "Skip them: press Commit without hooks"],
  ["Write it: baton accept 4 --run 2 --edit", "Write it: type /accept --run 2 MESSAGE"],
  ["See them with: baton memory", "See them: type /memory"],
  ["See the tasks with: baton list --all", "See the tasks: look in the inbox, under All and Done"],
  [
    "To allow it: baton policy allow --host a.test:443",
    "To allow it: on the computer, type /policy allow --host a.test:443",
  ],
  [
    "Name the branch with --onto BRANCH.",
    "Name the branch with --onto BRANCH.\nOn this page, type /accept --onto BRANCH.",
  ],
  ["Review it with: baton trust", `Review it with: baton trust${terminal("trust settings")}`],
  ["Run baton trust again. See: baton trust", `Run baton trust again. See: baton trust${terminal("trust settings")}`],
  ["See: baton doctor. Then: baton stop 4", `See: baton doctor. Then: press Stop${terminal("check the installation")}`],
  ["To bring it back: baton reopen 3", "To bring it back: go to task 3 and press Reopen"],
])("on the page of task 4, %s", ([message, shown]) => {
  expect(withButtons(message, HERE)).toBe(shown);
});

test.for([
  "The check printed baton stop 4",
  "See: baton x 4",
  "Checks failed: prettier --check .",
  "See: baton constructor",
])("%s stays as it is", (message) => {
  expect(withButtons(message, HERE)).toBe(message);
});

test("no way past a blocked accept names a command", () => {
  const obstacle = { checks: [{}], hook: { hook: "commit-msg" } };
  expect(withButtons(nextSteps(4, obstacle, {}), HERE)).toMatch(/commit message.*without hooks.*Commit anyway$/);
  for (const attempt of [{ candidate: 2 }, { onto: "next" }, { pr: true, staysOpen: true }, { paths: ["a"] }])
    expect(withButtons(nextSteps(4, obstacle, attempt), HERE)).not.toContain("baton");
});

test("what it says to type is a slash command", () => {
  expect(SLASH_COMMANDS.map(nameOf)).toEqual(expect.arrayContaining(TYPED_COMMANDS));
});

test("a failure names Retry, also in an alert, and the alert of a request keeps the agent's command", () => {
  const alert = { title: "Task 4", body: "Run: baton rerun 4" };
  expect(alertText(alert, { id: 4, state: "failed" })).toBe("Press Retry");
  expect(alertText(alert, { id: 4, state: "needs_you" })).toBe(alert.body);
});

/** Their text is no advice, or reaches only a terminal, a program or a file. */
const NEVER_ON_A_PAGE = [
  /^(channel|policy\/shell|presenters\/remedies|surfaces\/(?!slash))/,
  /^(config\/settings|models\/demo)\.ts/,
  /^features\/(export|import|scan|pull-requests\/description)/,
];
/** Help for the command line, and the pieces of `nextSteps` and of a blocked host's notice, which are tested above. */
const NO_MESSAGE =
  /^\s*(\/\/|\/?\*)|example:|flag\(|`baton open[^`]*` (shows|gives)|\$\{candidate \?|allowHostCommand =/;

/** The text in the source that names a command, with 4 for each value that is filled in. */
function messagesNamingCommands(): string[] {
  return readdirSync(join(ROOT, "src"), { recursive: true })
    .filter((file) => file.endsWith(".ts") && !NEVER_ON_A_PAGE.some((it) => it.test(file)))
    .flatMap((file) => readFileSync(join(ROOT, "src", file), "utf8").split("\n"))
    .filter((line) => !NO_MESSAGE.test(line))
    .flatMap((line) => line.replace(/\$\{[^{}`]*\}/g, "4").match(/`[^`]*`|"[^"]*"|'[^']*'/g) ?? [])
    .map((literal) => literal.slice(1, -1).replace(/"}$/, ""))
    .filter((text) => /\bbaton [a-z]/.test(text));
}

test("each command that a message in the source names becomes a button, or is said to need a terminal", () => {
  const shown = messagesNamingCommands().map((message) => withButtons(message, HERE));
  expect(shown.length).toBeGreaterThan(100);
  const unexplained = shown.filter((it) => /\bbaton [a-z]/.test(it) && !it.endsWith("a terminal on the computer."));
  expect(unexplained, "add the command to a table in presenters/remedies.ts").toEqual([]);
});

test("what it says to type does what the command would", async () => {
  const { type, call, repo, wait, shellTask } = await createApp();
  const follow = (message) => type(/type (\/.*?)\.?$/.exec(withButtons(message, { id: 1 }))[1]);
  await shellTask("echo a > a.txt");
  await type("/open 1");
  await follow("To go on: baton rerun 1 --budget 3");
  expect((await wait()).budgetUsd).toBe(3);
  await follow("To allow it: baton policy allow --host a.test");
  expect(JSON.stringify((await call("policy", {})).rules)).toContain("a.test");
  expect(await follow("See them with: baton schedule list")).toContain("No schedules");
  await follow("Write it: baton accept 1 --onto main --edit");
  expect(git(repo, "log", "-1", "--format=%s")).toBe("MESSAGE");
});
