import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import which from "which";
import { openTerminal } from "../support/terminal.js";
import { CLI, createWorld, present } from "../support/world.js";

test("--help is one screen, help --all has the rest, and the aliases and -yolo work", async () => {
  const world = await createWorld({ agents: [] });
  const { baton, json } = world;
  const { stdout, code } = await baton("--help");
  expect([code, stdout.trimEnd().split("\n").length <= 45]).toEqual([0, true]);
  expect(stdout).not.toContain("schedule");
  expect((await baton("help", "--all")).stdout).toMatch(/schedule[\s\S]*list, ls, status[\s\S]*restore/);
  expect((await baton("help", "merge")).stdout).toContain("Usage: baton accept|merge");
  expect(await baton("acept", 1, "--json")).toMatchObject({
    code: 2,
    stdout: expect.stringMatching(/^{"error":.*Did you mean: baton accept"}/),
  });

  expect(await world.scripted("echo a > a.txt", "-yolo")).toMatchObject({ mode: "full-access" });
  expect(await json("status")).toMatchObject([{ id: 1, state: "ready" }]);
  expect(await json("show", 1)).toMatchObject({ id: 1 });
  expect(await json("merge", 1)).toMatchObject({ ending: { how: "accepted" } });
});

test("a long diff or log goes through the pager, but only on a terminal", async () => {
  const world = await createWorld({ agents: [] });
  for (const name of ["seq", "less"]) symlinkSync(which.sync(name), join(world.env.PATH, name));
  await world.scripted("seq 5000 > long.txt; echo a > short.txt; seq 40");
  const env = { PAGER: `${which.sync("sed")} 's/^/paged /'` };
  const shown = async (args, more) => {
    const terminal = openTerminal(world, args, { env: { ...env, ...more } });
    await terminal.sees("EXIT 0");
    return terminal.screen();
  };
  expect(await shown(["diff", 1, "--", "long.txt"])).toContain("paged +5000");
  expect(await shown(["log", 1])).toContain("paged 40");
  expect(await shown(["diff", 1, "--", "short.txt"])).toMatch(/^\+a$/m);
  expect(await shown(["diff", 1, "--no-pager"])).toMatch(/^\+5000$/m);
  expect(await shown(["diff", 1], { BATON_PAGER: "no-such-pager" })).toMatch(/^\+5000$/m);
  await world.start(["diff", 1], { env: { PAGER: "touch paged" } });
  expect(present(world.repo, "paged")).toEqual([]);

  const terminal = openTerminal(world, ["diff", 1]);
  await terminal.sees(/^diff --git a\/long.txt[\s\S]*^:/m);
  terminal.press("q");
  await terminal.sees("EXIT 0");
});

test.for([
  ["bash", ["--norc"], `bind 'set show-all-if-ambiguous on'; eval "$(baton completion bash)"`],
  ["zsh", ["-f"], 'autoload compinit; compinit -uD; eval "$(baton completion zsh)"'],
  ["fish", ["--no-config"], "baton completion fish | source"],
])("Tab in %s offers tasks with their titles, options and files", async ([shell, args, setup]) => {
  const world = await createWorld({ agents: [], files: { "tasks.json": "" } });
  symlinkSync(CLI, join(world.env.PATH, "baton"));
  world.scriptAgent("true");
  for (const request of ["fix: $(touch a) *", "Add a \\ cache"])
    await world.json("new", request, "--agent", "script", "--wait");
  const terminal = openTerminal(world, args, { program: which.sync(shell) });
  await terminal.send(`${setup}; printf '%s-%s\\n' is loaded`, "is-loaded");
  async function complete(line, wanted) {
    terminal.press("C-u");
    terminal.type(line);
    terminal.press("Tab");
    await terminal.sees(wanted);
  }
  await complete("baton merge --fo", "baton merge --force");
  await complete("baton import tas", "baton import tasks.json");
  await complete("baton show ", /1 .*fix: \$\(touch a\) \* \(ready\)/);
  await terminal.sees(/2 .*Add a \\ cache \(ready\)/);
  terminal.keep(`complete-${shell}`);
  expect(present(world.repo, "a")).toEqual([]);
});
