import { rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { DESKTOP, openPage, PHONE } from "../support/browser.js";
import { git, writeFiles, writeProgram } from "../support/files.js";
import { fail, read, say, shell, write } from "../support/model/replies.js";
import { createWorld } from "../support/world.js";

const RETRY = (attempts, more = "") =>
  `// Retries a request that failed.\nexport async function retry(send) {\n  for (let attempt = 1; attempt <= ${attempts}; attempt++) {\n    const response = await send();\n    if (response.ok) return response;\n${more}  }\n  throw new Error("Gave up");\n}\n`;
const FILES = { "src/retry.js": RETRY(1), "old/notes.txt": "stale\n" };

test.for([DESKTOP, PHONE])(
  "at $width px: new task, permission, line comment, send back and accept on Claude Code",
  async (viewport) => {
    const world = await createWorld({ files: FILES });
    const { model, json } = world;
    model.script(fail("auth"));
    await json("new", "Upgrade the database driver", "--agent", "builtin", "--wait");
    model.script(
      [
        say("The loop gives up after **one** attempt. I will raise that and back off between tries."),
        read("src/retry.js"),
      ],
      write("src/retry.js", RETRY(3, "    await sleep(2 ** attempt * 100);\n")),
      shell("rm -rf old ~/stale"),
      say("It now tries three times, waiting longer each time."),
      write("src/retry.js", RETRY(5, "    await sleep(2 ** attempt * 100);\n")),
      say("Five it is."),
    );
    const page = await openPage((await world.startHub()).url, viewport);
    await page.sees("Upgrade the database driver");
    await page.inspect("inbox");
    await page.tab("New task");
    await page.getByLabel("Describe the work").pressSequentially("Retry with backoff in @retr");
    await page.push("src/retry.js");
    await page.getByLabel("Check").fill("node src/retry.js");
    await page.attach("sketch.png");
    await page.reload();
    expect(await page.getByLabel("Describe the work").inputValue()).toBe("Retry with backoff in @src/retry.js ");
    await page.getByLabel("Agent").selectOption("claude-code");
    await page.inspect("new");
    await page.push("Start");

    await page.sees("which always asks");
    await expect.poll(() => page.title()).toBe("(1) Baton");
    await expect.poll(() => page.getByAltText("sketch.png").evaluate((it) => it.naturalWidth)).toBe(1);
    await page.inspect("permission");
    await page.push("Allow once");
    await page.sees("waiting longer each time");
    await page.getByRole("button", { name: "Accept" }).waitFor();
    await page.tab("changes");
    await page.push("Comment on line 3");
    await page.getByLabel("Comment on src/retry.js:3").fill("Make it five");
    await page.push("Add comment");
    await page.locator(".token-keyword").first().waitFor();
    await page.inspect("changes");
    if (viewport === DESKTOP) await page.push("Split");
    await page.push("Send 1 comment");
    await page.sees("attempt <= 5");
    expect(model.requests.at(-1).text).toMatch(/src\/retry.js:3\n>.*attempt <= 3.*\nMake it five/);
    await page.inspect("split");
    for (const [tab, text] of [
      ["runs", "it was asked for"],
      ["receipt", "tester (web)"],
    ]) {
      await page.tab(tab);
      await page.sees(text);
      await page.inspect(tab);
    }
    await page.accept();
    await page.sees(/Accepted as \w+ on main/);
    expect(git(world.repo, "show", "main:src/retry.js")).toContain("<= 5");
    await page.evaluate(() => location.assign("#/agents"));
    await page.getByRole("img", { name: "Cost by day" }).waitFor();
    await page.sees("guard: partial");
    await page.inspect("agents");
  },
);

test("foreign text stays text, keys work, and a restart of the hub misses nothing", async () => {
  const world = await createWorld({ agents: [] });
  const hostile =
    '<img src=x onerror="alert(1)"> <script>alert(1)</script> [link](javascript:alert(1)) ![pixel](http://127.0.0.1:9/p.png)';
  world.model.script(write("<b>x.txt", "<i>y</i>\nSee: baton stop 1\n"), say(hostile), say("Saw the picture."));
  await world.json("new", `Do ${hostile}`, "--wait");
  const page = await openPage((await world.startHub()).url, DESKTOP, { expected: /net::ERR/ });
  await page.locator(".inbox li").waitFor();
  await page.keyboard.press("j");
  await page.sees("Run 1");
  await page.keyboard.press("d");
  await page.sees("<i>y</i>");
  await page.keyboard.press("t");
  await page.sees("<script>");
  expect(await page.locator("main :is(img, script, b, i, [href^=javascript])").count()).toBe(0);

  await world.json("serve", "--stop");
  await page.sees("The hub cannot be reached");
  await world.json("note", 1, "While it was away");
  await world.startHub();
  await page.sees("While it was away");

  const box = page.getByLabel("Message the agent");
  await box.fill("/status");
  await box.dispatchEvent("keydown", { key: "Enter", isComposing: true });
  expect(await box.inputValue()).toBe("/status");
  await box.press("Enter");
  await page.sees("Task 1 is ready");
  await expect.poll(() => box.inputValue()).toBe("");
  await box.fill("/diff");
  await box.press("Enter");
  await page.locator(".reply").getByText("+See: baton stop 1").waitFor();
  await expect.poll(() => box.inputValue()).toBe("");
  await box.evaluate((element) => {
    const clipboardData = new DataTransfer();
    clipboardData.items.add(new File(["PNG"], "shot.png"));
    element.dispatchEvent(new ClipboardEvent("paste", { clipboardData }));
  });
  await page.sees("shot.png");
  await box.fill("/rerun Look at this");
  await box.press("Enter");
  await page.sees("Saw the picture.");
  expect(world.model.requests.at(-1).messages.at(-1).images).toEqual([btoa("PNG")]);
  await page.goto(`${new URL(page.url()).origin}/?mobile=1#/task/1`);
  await page.sees("‹ Inbox");
});

test("a debate shows formulas, a race its candidates, and a spec is edited and approved", async () => {
  const world = await createWorld({ agents: [] });
  const { model, json } = world;
  const ranking = ["A", "B"].map((candidate) => ({ candidate, reason: `Candidate ${candidate} is easy to read.` }));
  model.script(
    ...[
      "A heap inserts in $O(\\log n)$.",
      "A list is enough: $$\\sum_{i=1}^{n} i$$",
      "## Recommendation\nUse the heap.",
      JSON.stringify({ ranking }),
      "## Goal\nA heap",
      "Built.",
    ].map(say),
  );
  await json("debate", "Heap or list?", "--agents", "builtin,builtin", "--rounds", 1, "--wait");
  world.scriptAgent('echo "const pid = $$;" > a.js');
  await json("race", "Add a", "--agents", "script,script", "--judge", "builtin", "--wait");
  const { url, origin } = await world.startHub();
  const page = await openPage(url);
  await page.goto(`${origin}/#/task/2`);
  await page.sees("Candidate B is easy");
  await page.sees("const");
  await page.inspect("race");
  await page.goto(`${origin}/#/task/1`);
  await expect.poll(() => page.locator("math").count()).toBe(2);
  await page.inspect("debate");
  await page.push("Turn the recap into a spec");
  await page.sees("Spec to approve");
  await page.tab("spec");
  await page.sees("By builtin");
  await expect.poll(() => page.locator("main").getByText("A heap", { exact: true }).count()).toBe(1);
  await page.push("Edit");
  await page.getByLabel("The spec").fill("## Goal\nA binary heap");
  await page.sees("Save or cancel your edit of the spec first");
  expect(await page.getByRole("button", { name: "Approve" }).isDisabled()).toBe(true);
  await page.push("Save as a new revision");
  await page.sees("Revision 2");
  await page.inspect("spec");
  await page.push("Approve");
  await expect.poll(async () => (await world.open(3)).spec.approved).toBe(2);
  await page.goto(`${origin}/#/task/1`);
  await page.push("Open its spec, task 3");
});

test("a first run says what to set up and offers the demo, within 150 KB", async () => {
  const world = await createWorld({ agents: [] });
  Object.assign(world.env, { ANTHROPIC_API_KEY: "", OLLAMA_HOST: "" });
  const page = await openPage((await world.startHub()).url);
  await page.sees("npm install -g @openai/codex");
  await page.sees("This page cannot trust settings");
  const bytes = await page.evaluate(() =>
    performance.getEntriesByType("resource").reduce((sum, it) => sum + it.transferSize, 0),
  );
  expect(bytes).toBeLessThan(150_000);
  await page.inspect("first-run");
  await page.push("Try the demo");
  await page.sees("now lowers the case");
});

test("Accept names the files whose diff was shown, a failed check and a hook can be overruled, and Revert takes it back", async () => {
  const world = await createWorld({ files: FILES, agents: [] });
  const { workspace } = await world.scripted("echo fresh > old/notes.txt", "--check", "test ! -e late.txt");
  const page = await openPage((await world.startHub()).url, DESKTOP, { expected: /409/ });
  await page.evaluate(() => location.assign("#/task/1/changes"));
  await page.sees("fresh");
  await page.tab("runs");
  writeFiles(workspace, { "late.txt": "unseen\n" });
  await world.open();
  await page.sees("Not checked");
  await page.accept();
  await page.sees("have changed since you saw them (late.txt)");
  await page.sees("Look again: open Changes");
  await page.inspect("stale");
  await page.tab("changes");
  await page.sees("unseen");
  await page.push("Commit to main");
  await page.sees("To accept it as it is: press Commit anyway");
  await page.inspect("blocked");
  await page.push("Commit anyway");
  await page.sees(/Accepted as \w+ on main/);
  await page.inspect("accepted");
  await page.push("Revert");
  await page.getByRole("button", { name: "Accept" }).waitFor();
  expect(git(world.repo, "log", "--format=%s", "-1")).toBe('Revert "Change the files"');

  // The header's controls are off until the revert has also rebuilt the workspace.
  await expect.poll(() => page.getByLabel("Mode").isEnabled()).toBe(true);
  rmSync(join(workspace, "late.txt"));
  await world.open();
  writeProgram(join(world.repo, ".git/hooks/pre-commit"), "echo 'Not on a Friday'; exit 1");
  await page.sees("0 of 1 file viewed");
  await page.push("Accept");
  await page.getByLabel("Commit message").fill("Refresh the notes");
  expect(await page.getByRole("button", { name: "Commit without hooks" }).count()).toBe(0);
  await page.push("Commit to main");
  await page.sees("To skip the hooks: press Commit without hooks");
  await page.sees("The pre-commit hook refused it");
  await page.reload();
  await page.getByRole("button", { name: "Have it fixed" }).waitFor();
  await page.inspect("hook");
  await page.push("Accept");
  await page.push("Commit without hooks");
  await page.sees(/Accepted as \w+ on main/);
  expect(git(world.repo, "show", "--format=%s", "--name-only")).toBe("Refresh the notes\n\nold/notes.txt");
});
