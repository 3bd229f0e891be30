import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { InputArea } from "../../src/surfaces/terminal/chat/input-area.js";
import { Screen } from "../../src/surfaces/terminal/screen.js";
import { unpainted } from "../../src/text/format.js";

const [ENTER, DOWN, BACKSPACE] = ["\r", "\x1b[B", "\x7f"];
const paste = (text) => `\x1b[200~${text}\x1b[201~`;
const permission = (id) => ({ id, kind: "permission", summary: "Run: git push" });
const question = (options, more = {}) => ({ id: "r1", kind: "decision", summary: "Which?", options, ...more });
const OFFER = { title: "Commit?", options: [{ label: "Commit", line: "/commit it" }] };

beforeEach(() => void vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout", "performance"] }));
afterEach(() => void vi.useRealTimers());

const pause = () => vi.advanceTimersByTime(1000);

/** With a request, it has been on the screen for a second. */
function inputWith(request?) {
  const [sent, answers] = [[], []];
  const input = new InputArea(new Screen(false), unpainted, {
    send: (line) => sent.push(line),
    answer: (prompt, reply) => answers.push(`${prompt.request.id} ${reply}`),
  });
  function ask(next) {
    input.ask(next).isOpen = true;
  }
  function press(...keys) {
    for (const key of keys) input.press(key);
  }
  if (request) ask(request);
  pause();
  return { input, sent, answers, ask, press };
}

test.for([
  [["y"], "r1 y"],
  [["2"], "r1 always"],
  [["n", ENTER], "r1 n"],
  [[DOWN, ENTER], "r1 always"],
])("%j answers a request", ([keys, answer]) => {
  const { press, answers, sent } = inputWith(permission("r1"));
  press(...keys);
  pause();
  expect([answers, sent]).toEqual([[answer], []]);
});

test.for(["you must not push", "2 things first", "no, use a fork"])("%j is taken whole, as words", (text) => {
  const { press, answers, sent } = inputWith(permission("r1"));
  press(...text, ENTER);
  pause();
  expect([answers, sent]).toMatchObject([[], [{ text, request: { id: "r1" } }]]);
});

test.for([
  ["a second Enter after a command", ({ press }) => press(..."/diff", ENTER, ENTER)],
  ["Enter after the text is deleted", ({ press }) => press("x", BACKSPACE, ENTER)],
  ["a key that is taken back", ({ press, input }) => [press("y"), input.dismiss()]],
  ["a key whose request is replaced", ({ press, ask }) => [press("y"), ask(permission("r2"))]],
  ["a key while a list hides it", ({ press, input }) => [input.fillPicker(input.openPicker(true), OFFER), press("y")]],
  [
    "an Enter too many on a list",
    ({ press, input }) => {
      const picker = input.openPicker(true);
      press(ENTER, ENTER);
      input.fillPicker(picker, OFFER);
    },
  ],
  [
    "Enter as the pager closes",
    ({ press, input, ask }) => [input.cover(true), ask(permission("r2")), pause(), input.cover(false), press(ENTER)],
  ],
  [
    "an Enter that is held down",
    ({ press, ask }) => {
      ask(permission("r2"));
      for (let count = 0; count < 50; count++) {
        press(ENTER);
        vi.advanceTimersByTime(40);
      }
    },
  ],
])("%s answers nothing", ([, act]) => {
  const chat = inputWith(permission("r1"));
  act(chat);
  pause();
  expect(chat.answers).toEqual([]);
});

test("y and Enter, typed as a request appears, wait in the box until it has been seen", () => {
  const { press, ask, sent, input } = inputWith();
  ask(permission("r1"));
  press("y", ENTER);
  expect([sent, input.composer.text]).toEqual([[], "y"]);
  pause();
  press(ENTER);
  expect(sent).toMatchObject([{ text: "y", request: { id: "r1" } }]);
});

test.for([undefined, permission("r1")])("text stays with the request that it was begun for: %j", (first) => {
  const { press, ask, sent } = inputWith(first);
  press(..."yes");
  ask(permission("r2"));
  pause();
  press(ENTER);
  expect(sent.map(({ request }) => request)).toEqual([first]);
});

test("a list that comes unasked takes neither a message's keys nor an early Enter", () => {
  const { press, input, sent } = inputWith();
  const offer = () => input.fillPicker(input.openPicker(false), OFFER);
  press(..."fix ");
  offer();
  pause();
  press("1", ENTER);
  offer();
  press(ENTER);
  expect(sent).toMatchObject([{ text: "fix 1" }]);
  pause();
  press(ENTER);
  expect(sent[1]).toEqual({ text: "/commit it" });
});

test("what is typed ahead of a list that never comes is kept, and a folded paste is marked as one", () => {
  const { press, input, sent } = inputWith();
  const picker = input.openPicker(true);
  press(paste("!rm notes\nand more"), "a", "b", BACKSPACE, ENTER);
  input.fillPicker(picker, undefined);
  expect(sent).toEqual([]);
  press(ENTER);
  expect(sent).toMatchObject([{ text: "!rm notes\nand morea", isPasted: true }]);
});

test.for([[["3", ",", "1", ENTER]], [[" ", DOWN, " ", " ", DOWN, " ", ENTER]]])(
  "%j ticks several options",
  ([keys]) => {
    const { press, answers } = inputWith(question(["A", "B", "C"], { multiple: true }));
    press(...keys);
    expect(answers).toEqual(["r1 A, C"]);
  },
);

const MANY = Array.from({ length: 12 }, (_, at) => `Option ${at + 1} ${"and so on ".repeat(12)}`);

test.for([3, 8, 22])("in %i rows the question and the chosen option are in sight", (height) => {
  const { press, input } = inputWith(question(MANY));
  for (const [at] of MANY.entries()) {
    const lines = input.render(60, height);
    expect(lines.length).toBeLessThanOrEqual(height);
    expect(lines.join("\n")).toMatch(new RegExp(`^Which\\?[\\s\\S]*❯.* Option ${at + 1} `));
    press(DOWN);
  }
});

test("a number shows an option that is out of sight before it picks it, and 12 is not 1", () => {
  const { press, input, answers, sent } = inputWith(question(MANY));
  input.render(60, 8);
  press("7");
  pause();
  expect(input.render(60, 8).join("\n")).toContain("❯ 7. ");
  press("1", "2", ENTER);
  pause();
  expect([answers, sent]).toMatchObject([[], [{ choice: MANY[11] }]]);
});

test("a request whose card has scrolled away is named again", () => {
  const { input } = inputWith(permission("r1"));
  input.prompt.isBuried = true;
  expect(input.render(80, 10)[0]).toBe("Allow? Run: git push");
});
