import { execFileSync } from "node:child_process";
import { expect, test } from "vitest";
import { summarize, viewTask } from "../../src/core/view.js";
import { standardArguments } from "../../src/surfaces/cli/arguments.js";
import { candidatesFor } from "../../src/surfaces/cli/candidates.js";
import { completionScript } from "../../src/surfaces/cli/completion.js";
import { overview } from "../../src/surfaces/cli/help.js";
import { buildProgram, formsOfCommand } from "../../src/surfaces/cli/program.js";
import { unknownCommand } from "../../src/surfaces/cli/suggestions.js";
import { renderInbox } from "../../src/surfaces/text/inbox.js";
import { renderTask } from "../../src/surfaces/text/task.js";
import { inputFrom, selectForm } from "../../src/surfaces/usage.js";
import { columns, countCharacters, oneLine, unpainted } from "../../src/text/format.js";
import { fold } from "../support/tasks.js";

const program = buildProgram([]);

test("the overview fits one screen, names only real commands, and shows the aliases", () => {
  const lines = overview(program, unpainted).split("\n");
  expect(lines.length).toBeLessThanOrEqual(45);
  expect(lines.filter((line) => line.length > 80)).toEqual([]);
  const named = lines.flatMap((line) => /^ {2}(\w+)/.exec(line)?.[1] ?? []);
  expect(program.commands.map((it) => it.name())).toEqual(expect.arrayContaining(named));
  expect(lines.join("\n")).toMatch(/list .*status\)[\s\S]*open .*\(show\)[\s\S]*accept .*\(merge\)/);
});

test("every command has help with an example", () => {
  expect(program.commands.length).toBeGreaterThan(20);
  for (const command of program.commands) {
    const written = [];
    command.configureOutput({ writeOut: (text) => written.push(text) }).outputHelp();
    expect(written.join("")).toMatch(new RegExp(`Example:\n.*baton ${command.name()}`));
  }
});

test.for([
  ["acept", "accept"],
  ["lsit", "list"],
  ["stauts", "status"],
  ["LIST", "list"],
  ["sched", "schedule"],
  ["logs", "log"],
  ["cancel", "stop"],
  ["aprove", "allow"],
  ["version", "--version"],
  ["#4", "open 4"],
  ["fix the user's bug", "new 'fix the user'\\''s bug'"],
])("for %s, the suggestion is %s", ([typed, meant]) => {
  expect(unknownCommand(program, typed).message).toBe(`There is no command "${typed}". Did you mean: baton ${meant}`);
});

test("a request is never suggested in part", () => {
  for (const request of ["word ".repeat(100), "Fix it\n- first this"])
    expect(unknownCommand(program, request).message).toMatch(/baton new TEXT$/);
});

test("bash inserts a repository's name as one word, whatever it holds", () => {
  const script = `${completionScript("bash")}
    baton() { printf '%s\\tits folder\\n' 'a;$(b)'; }
    COMP_WORDS=(baton --repo a) COMP_CWORD=2 COMP_TYPE=9
    _baton baton
    eval "printf '[%s]' $COMPREPLY"`;
  expect(execFileSync("bash", ["--norc", "-c", script], { encoding: "utf8" })).toBe("[a;$(b)]");
});

test("a word like no command gets no guess, and a mistyped verb gets one", () => {
  expect(unknownCommand(program, "xylophone").message).toContain("baton help --all");
  expect(() => selectForm(formsOfCommand("repo"), ["lst"], {})).toThrow('Did you mean "list"?');
  expect(() => selectForm(formsOfCommand("spec"), ["4", "aprove"], {})).toThrow('Did you mean "approve"?');
});

test.for([
  ["", "list"],
  ["-C list --json", "list -C list --json"],
  ["-h", "help"],
  ["--help --all", "help --all"],
  ["-h new", "new -h"],
  ["-yolo", "chat --yolo"],
  ["-yolo --model big", "chat --yolo --model big"],
  ["--agent codex -yolo", "chat --agent codex --yolo"],
  ["-C dir -yolo run x", "-C dir run --yolo x"],
  ["new x -yolo", "new x --yolo"],
  ["exec 1 -- tool -yolo", "exec 1 -- tool -yolo"],
  ["accept 1 -m -yolo", "accept 1 -m -yolo"],
])("%j is read as %j", ([typed, read]) => {
  expect(standardArguments(typed.split(" ").filter(Boolean)).join(" ")).toBe(read);
});

test("--yolo is full access, and never overrules a mode that was named", () => {
  const [form] = formsOfCommand("run");
  expect(inputFrom(form, ["x"], { "--yolo": true })).toEqual({ request: "x", mode: "full-access" });
  expect(() => inputFrom(form, ["x"], { "--yolo": true, "--mode": "ask" })).toThrow("--yolo contradicts --mode ask");
});

test.for([
  ["acc", ["accept"]],
  ["-C dir help sto", ["stop"]],
  ["merge 1 --fo", ["--force"]],
  ["new x --mode a", ["ask", "active"]],
  ["new --agent cod", ["codex"]],
  ["spec 4 d", ["diff", "draft"]],
  ["repo --json pu", ["purge"]],
  ["doctor ", []],
  ["import ", undefined],
  ["diff 4 -- ", undefined],
  ["new --attach ", undefined],
])("%j completes to %j without opening the store", ([line, values]) => {
  const candidates = candidatesFor(line.split(" "), () => expect.unreachable());
  expect(candidates?.map(([value]) => value).sort()).toEqual(values?.toSorted());
});

test("columns line up after wide characters, accents and colours", () => {
  const cells = ["修复登录", "cafe\u0301", "\x1b[31mred\x1b[39m", "🚀 go"];
  const gaps = columns(cells.map((cell) => [cell, "|"])).match(/ +(?=\|)/g);
  expect(gaps.map((gap) => gap.length)).toEqual([2, 6, 7, 5]);
});

test.for([
  ["abcde", "abcde"],
  ["abcdef", "abcd…"],
  ["修复a", "修复a"],
  ["修复登录", "修复…"],
  ["a修复登录", "a修…"],
  ["🚀🚀🚀", "🚀🚀…"],
  ["cafe\u0301s", "cafe\u0301s"],
  ["cafe\u0301 noir", "cafe\u0301…"],
])("%s is shown in five cells as %s", ([text, shown]) => {
  expect(oneLine(text, 5)).toBe(shown);
});

test("a limit in characters takes no account of their width", () => {
  expect(oneLine("修复登录页面", 5, countCharacters)).toBe("修复登录…");
});

test("the list gives a title in wide characters no more room than any other", () => {
  const listed = (title) => renderInbox([{ ...summarize(fold([])), title }], unpainted);
  expect(listed("a".repeat(72))).toMatch(/ a{72}$/m);
  expect(listed("修".repeat(72))).toMatch(/ 修{35}…$/m);
});

test("a subtask's title is cut as the list cuts it", () => {
  const subtasks = ["a", "修"].map((letter, at) => ({ id: at + 2, state: "ready", title: letter.repeat(72) }));
  expect(renderTask({ ...viewTask(fold([])), subtasks }, unpainted)).toMatch(/ a{72}\n.* 修{35}…$/m);
});
