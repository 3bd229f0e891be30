import fc from "fast-check";
import { expect, test } from "vitest";
import { DECISIONS } from "../../src/core/rule.js";
import { COLUMNS, CORPUS, judge, SANDBOX } from "./context.js";

const ALL = CORPUS.flatMap(({ commands }) => commands);

test("the corpus names no command twice, and expects every decision in some column", () => {
  expect(ALL.filter((command, index) => ALL.indexOf(command) !== index)).toEqual([]);
  expect(new Set(CORPUS.flatMap(({ expected }) => expected.split(" ")))).toEqual(new Set(DECISIONS));
  expect(
    CORPUS.filter(({ expected, commands }) => expected.split(" ").length !== COLUMNS.length || !commands[0]),
  ).toEqual([]);
});

test.for(CORPUS)("$title", ({ expected, commands }) => {
  const decisions = (command) => COLUMNS.map((column) => judge(command, column).decision).join(" ");
  const wrong = commands.filter((command) => decisions(command) !== expected);
  expect(wrong.map((command) => `${command}: ${decisions(command)} (${judge(command).reason})`)).toEqual([]);
  expect(commands.filter((command) => judge(command).rule === "error")).toEqual([]);
});

const strictness = (command, column) => DECISIONS.indexOf(judge(command, column).decision);
const holds = (...property) => fc.assert(fc.property(...property), { seed: 20261225, numRuns: 3000 });
const column = fc.constantFrom(...COLUMNS);
/** Those that are whole lines of shell, so that another can follow. */
const line = fc.constantFrom(...ALL.filter((command) => !/\n|^#|unclosed|^if true/.test(command)));
const quoted = (text) => `'${text.replaceAll("'", `'\\''`)}'`;

test("adding a command to a line never makes the decision looser", () => {
  holds(line, fc.constantFrom(";", "&&", "||", "|", "&", "\n"), line, column, (first, operator, second, where) => {
    const both = `${first} ${operator} ${second}`;
    expect(strictness(both, where), both).toBeGreaterThanOrEqual(strictness(first, where));
    // What comes before may rightly change its folder, its variables or its input.
    if (operator === "|" || /\bcd |\bf=|\bf in|\bx=/.test(first)) return;
    expect(strictness(both, where), both).toBeGreaterThanOrEqual(strictness(second, where));
  });
});

const WRAPPINGS = [
  (it) => `( ${it} )`,
  (it) => `{ ${it}\n}`,
  (it) => `echo "$( ${it} )"`,
  (it) => `cat <( ${it} )`,
  (it) => `if true; then ${it}\nfi`,
  (it) => `while false; do ${it}\ndone`,
  (it) => `bash -c ${quoted(it)}`,
  (it) => `env nohup sh -c ${quoted(it)}`,
  (it) => `eval ${quoted(it)}`,
  (it) => `trap ${quoted(it)} EXIT`,
  (it) => `find . -maxdepth 0 -exec sh -c ${quoted(it.replaceAll("{}", "'{''}'"))} \\;`,
];

test("nesting a command never makes the decision looser", () => {
  holds(
    line,
    fc.array(fc.constantFrom(...WRAPPINGS), { minLength: 1, maxLength: 3 }),
    column,
    (command, wrappings, where) => {
      const nested = wrappings.reduce((text, wrap) => wrap(text), command);
      expect(strictness(nested, where), nested).toBeGreaterThanOrEqual(strictness(command, where));
    },
  );
});

test("a stricter mode, or the lack of a sandbox, is never looser, whatever the text", () => {
  const pieces = fc.constantFrom(
    ..."ls rm -rf / . ; | & $( ) ` ' \" { } < > << $x * \\ \n sh -c cd ~ [[ ]] (( = \u0001".split(" "),
    " ",
  );
  holds(
    fc.oneof(
      line,
      fc.array(pieces).map((it) => it.join(" ")),
      fc.string(),
    ),
    (command) => {
      const ranks = COLUMNS.map((where) => strictness(command, where));
      expect(ranks, command).toEqual(ranks.toSorted().toReversed());
    },
  );
});

test("only what the sandbox can hold runs in it", () => {
  const confined = (command, mode = "active") => judge(command, { ...SANDBOX, mode }).confined;
  expect(["npm test", "rm -r old", "ls"].map((it) => confined(it))).toEqual([true, true, true]);
  expect(["git push", "touch ../x", "docker ps", "# outside-sandbox\nls"].filter((it) => confined(it))).toEqual([]);
  expect(confined("npm test", "full-access")).toBe(false);
  expect(judge("# outside-sandbox\nnpm test", SANDBOX).decision).toBe("ask");
  expect(judge("npm ci && curl https://a.example.com", { sandbox: { allowedHosts: ["*.example.com"] } })).toMatchObject(
    { decision: "allow", confined: true },
  );
});

test("a line with too many readings asks, and any error denies", () => {
  expect(judge(`echo ${"$A".repeat(40)}`, { mode: "full-access" }).decision).toBe("ask");
  expect(judge(`${"eval ".repeat(50)}ls`).decision).toBe("ask");
  expect(judge("cat loop")).toMatchObject({ decision: "deny", rule: "error" });
});
