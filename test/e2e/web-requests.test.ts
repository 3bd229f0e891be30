import { join } from "node:path";
import { expect, test } from "vitest";
import { describeRule } from "../../src/core/rule.js";
import { DESKTOP, openPage, PHONE, PIXEL } from "../support/browser.js";
import { createRepository } from "../support/files.js";
import { ask, say, shell, tool } from "../support/model/replies.js";
import { createWorld } from "../support/world.js";

async function openTask(world, viewport, path = "#/task/1") {
  const page = await openPage((await world.startHub()).url, viewport);
  await page.evaluate((it) => location.assign(it), path);
  return page;
}

test("a question is shown verbatim, with its descriptions, and takes several answers", async () => {
  const world = await createWorld();
  const question = "Which of src/*.js and lib/*.js use $TMPDIR or $HOME in __init__?";
  const options = ["src", "lib", "test"].map((label) => ({ label, description: `All of ${label}` }));
  world.model.script(
    tool("AskUserQuestion", { questions: [{ question, header: "Folders", options, multiSelect: true }] }),
    say("Done."),
  );
  await world.json("new", "Look", "--agent", "claude", "--wait");
  const page = await openTask(world, PHONE);
  await page.sees(question);
  await page.sees(/asked \w+ ago/);
  await page.getByLabel("All of src").check();
  await page.getByLabel("All of test").check();
  await page.inspect("question");
  await page.push("Answer and continue");
  await page.sees("answered: src, test");
});

test("Allow waits until the whole command was in view, and Always shows its rule first", async () => {
  const world = await createWorld({ agents: [] });
  const names = Array.from({ length: 12 }, (_, at) => `${"long-name-".repeat(9)}${at}`).join(" ");
  world.model.script(shell(`touch ${names}`), say("Done."));
  await world.json("new", "Touch", "--mode", "ask", "--wait");
  const page = await openTask(world, PHONE);
  await expect.poll(() => page.getByRole("button", { name: "Refuse" }).isEnabled()).toBe(true);
  expect(await page.getByRole("button", { name: "Allow once" }).isDisabled()).toBe(true);
  expect(await page.locator(".evidence .command").textContent()).toBe(`Run: touch ${names}`);
  expect((await page.locator(".pane").boundingBox()).height).toBeGreaterThan(100);
  await page.inspect("long-command");
  await page.locator(".evidence").evaluate((it) => it.scrollTo(0, it.scrollHeight));
  await page.push("Always…");
  const shown = await page.locator(".decision > .command").textContent();
  expect((await world.open()).state).toBe("needs_you");
  await page.push("Save the rule and allow");
  await page.sees("Done.");
  const saved = (await world.json("policy")).rules.filter(({ source }) => source === "saved");
  expect(saved.map(describeRule).join("\n")).toBe(shown);

  await page.push("Close");
  await page.push("Reopen");
  await page.getByRole("button", { name: "Accept" }).waitFor();
});

test("a request that no rule can allow is shown whole after the log, and Always falls back on once", async () => {
  const world = await createWorld({ agents: ["claude"] });
  world.model.script(shell("git push origin one"), shell("git push origin two"), say("Done."));
  await world.json("new", "Push", "--agent", "claude-code");
  expect((await world.baton("log", 1, "--follow")).stderr).toMatch(/origin one\n.*It will run with no sandbox\./);
  await world.json("reject", 1);
  expect((await world.baton("log", 1, "--follow")).stdout).toMatch(/^\W*The person refused this\.$/m);

  const page = await openPage((await world.startHub()).url, DESKTOP, { expected: /409/ });
  await page.evaluate(() => location.assign("#/task/1"));
  await page.push("Always…");
  await page.sees(/No narrow rule/);
  await page.inspect("no-rule");
  await page.push("Allow once");
  await page.sees("Done.");
  expect((await world.json("policy")).rules.filter(({ source }) => source === "saved")).toEqual([]);
});

test("a file and an image that go with an answer reach the waiting agent, and show in the transcript", async () => {
  const world = await createWorld({ agents: [] });
  // The image is a message of its own, which the agent may take a step after the answer.
  world.model.script(ask("Which design?", []), say("Got it."), say("Got it."));
  await world.json("new", "Design", "--wait");
  const page = await openTask(world, DESKTOP);
  await page.attach("a.txt", Buffer.from("A"));
  await page.attach("b.png");
  await page.getByLabel("Message the agent").fill("This one");
  await page.push("Send");
  await page.sees("Got it.");
  await page.sees(/attached \S*a.txt/);
  await page.getByAltText("b.png").waitFor();
  await world.wait();
  const { messages } = world.model.requests.at(-1);
  expect(messages.map(({ text }) => text).join()).toMatch(/This one\s+Attached: \S+a.txt/);
  expect(messages.flatMap(({ images = [] }) => images)).toEqual([PIXEL]);
});

test("slash choices apply to the New form, search takes several words, and check output keeps its colours", async () => {
  const world = await createWorld({ agents: [] });
  await world.scripted("echo a > a.txt", "--check", String.raw`printf '\033[31mred\033[0m plain'`);
  const page = await openTask(world, DESKTOP, "#/new");
  await page.getByLabel("Describe the work").fill("/mod");
  await page.getByRole("button", { name: /^\/mode / }).click();
  await page.keyboard.type("observe");
  await page.push("Start");
  await expect.poll(() => page.getByRole("combobox", { name: "Mode" }).inputValue()).toBe("observe");
  for (const [line, role, name, value] of [
    ["/agent builtin", "combobox", "Agent", "builtin"],
    ["/model anthropic:claude-sonnet-4-6", "textbox", "Model", "anthropic:claude-sonnet-4-6"],
  ]) {
    await expect.poll(() => page.getByLabel("Describe the work").inputValue()).toBe("");
    await page.getByLabel("Describe the work").fill(line);
    await page.push("Start");
    await expect.poll(() => page.getByRole(role, { name }).inputValue()).toBe(value);
  }
  await expect.poll(() => page.getByLabel("Describe the work").inputValue()).toBe("");
  await page.getByLabel("Describe the work").fill("/mode ");
  await page.push("Start");
  await expect.poll(() => page.getByLabel("Describe the work").inputValue()).toBe("");
  await page.getByLabel("Check").fill("make test");
  const repository = page.getByRole("combobox", { name: "Repository" });
  await repository.selectOption("Add another…");
  await page.getByLabel("Describe the work").fill("Not in the first repository");
  expect(await repository.inputValue()).toBe("+");
  await page.push("Start");
  await page.locator(".composer").getByText("Choose or add a repository first.").waitFor();
  await page
    .locator(".reply")
    .getByRole("button", { name: /observe/ })
    .click();
  await page.locator(".reply").getByText("Choose or add a repository first.").waitFor();
  await page.inspect("no-repository");
  expect(await world.json("list")).toHaveLength(1);
  const other = createRepository(join(world.env.HOME, "other"));
  await page.getByLabel("The folder of a git repository").fill("~/other");
  await page.push("Add repository");
  await expect.poll(async () => (await world.json("repo", "list")).map(({ path }) => path)).toContain(other);
  await expect.poll(() => repository.inputValue()).toBe("other");
  expect(await page.getByRole("combobox", { name: "Mode" }).inputValue()).toBe("");
  expect(await page.getByLabel("Check").inputValue()).toBe("");
  await page.getByLabel("Describe the work").fill("/repo repo");
  await page.push("Start");
  await expect.poll(() => repository.inputValue()).toBe("repo");
  await expect.poll(() => page.locator(".reply").textContent()).not.toContain("Choose or add");
  await page.getByLabel("Search").fill("files absent");
  await page.sees("No task matches");
  await page.getByLabel("Search").fill("files REPO change");
  await page.getByRole("link", { name: /^Change the files/ }).waitFor();
  await page.evaluate(() => location.assign("#/task/1/runs"));
  await expect.poll(() => page.locator(".ansi-red").first().textContent()).toBe("red");

  await page.evaluate(() => localStorage.setItem("comments 1", '[{"place":"a.txt:1","code":"a","text":"Why?"}]'));
  await page.reload();
  expect(await page.getByLabel("Message the agent").inputValue()).toBe("a.txt:1\n> a\nWhy?");
});
