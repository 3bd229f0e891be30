import { join } from "node:path";
import { expect, test } from "vitest";
import { DESKTOP, openPage, PHONE, PIXEL } from "../support/browser.js";
import { git, writeFiles } from "../support/files.js";
import { useForges } from "../support/forges/index.js";
import { say } from "../support/model/replies.js";
import { createWorld } from "../support/world.js";

const hostOn = useForges();
const source = (name) => Array.from({ length: 80 }, (_, at) => `export const ${name}${at + 1} = "old";\n`).join("");
const FILES = {
  ...Object.fromEntries(Array.from({ length: 27 }, (_, at) => [`src/part${at + 10}.js`, source("value")])),
  ...{ "before.js": source("moved"), "dos.txt": "one\r\ntwo\r\n", "run.sh": "true\n" },
};
const CHANGE = `
  for file in src/*.js; do sed 's/value40 = "old"/value40 = "new"/' $file > edited && mv edited $file; done
  mv before.js after.js; printf 'one\\ntwo\\n' > dos.txt; chmod +x run.sh; echo quoted > 'say "hi" é.txt'
  node -e 'fs.writeFileSync("logo.png", Buffer.from("${PIXEL}", "base64"))'`;
const LOCKFILE = `node -p '[...Array(35000).keys()].join("\\n")' > yarn.lock`;

async function openChanges(world, viewport = DESKTOP) {
  const page = await openPage((await world.startHub()).url, viewport);
  await page.evaluate(() => location.assign("#/task/1/changes"));
  await page.locator(".diff-row").first().waitFor();
  return page;
}

async function worldWith(script) {
  const world = await createWorld({ files: FILES, agents: [] });
  await world.scripted(script, "--check", "true");
  return world;
}

async function readEveryKind(page) {
  const { file, pick } = page;
  await page.sees("before.js → after.js");
  await page.sees("Line endings: CRLF → LF");
  await page.sees("Mode: plain → executable");
  await file('say "hi" é.txt').getByText("quoted").waitFor();
  await expect.poll(() => page.getByAltText("After: logo.png").evaluate((it) => it.naturalWidth)).toBe(1);
  expect(await file("logo.png").locator(".counts").textContent()).toBe("binary");
  await page.inspect("review");

  await pick("part36.js");
  const last = file("src/part36.js");
  await expect.poll(() => last.locator("mark").allTextContents()).toEqual(["old", "new"]);
  expect((await last.boundingBox()).y).toBeLessThan(page.viewportSize().height);
  await last.getByRole("button", { name: "Show 36 unchanged lines" }).click();
  await last.getByText("value36 ").waitFor();

  await pick("yarn.lock");
  expect(await file("yarn.lock").locator(".diff-row").count()).toBe(0);
  await file("yarn.lock").getByRole("button", { name: "yarn.lock" }).click();
  await file("yarn.lock").evaluate((it) => it.scrollIntoView(false));
  await page.getByRole("button", { name: "Comment on line 35000" }).waitFor();
  expect(await page.locator(".diff-row").count()).toBeLessThan(400);
}

test("every kind of change among 33 files can be read, at a desk and at 360 px, and both know what was viewed", async () => {
  const world = await worldWith(`${CHANGE}; ${LOCKFILE}`);
  const desk = await openChanges(world);
  await readEveryKind(desk);
  // At the very end of the diff, the tree is still in view, and a comment draws no more of it.
  expect((await desk.locator(".tree [type=search]").boundingBox()).y).toBeGreaterThan(0);
  await desk.push("Comment on line 35000");
  await desk.getByLabel("Comment on yarn.lock:35000").pressSequentially("Why?");
  expect(await desk.locator(".diff-row").count()).toBeLessThan(400);
  await desk.push("Discard");
  await desk.keyboard.press("/");
  await desk.keyboard.type("PART2");
  await expect.poll(() => desk.locator(".tree button").count()).toBe(10);
  await desk.keyboard.press("Enter");
  await expect.poll(() => desk.locator(".tree [aria-current]").textContent()).toContain("part20.js");
  await desk.file("run.sh").getByLabel("Viewed").check();

  const phone = await openChanges(world, PHONE);
  async function seesViewed(page, count) {
    const text = () => page.refocus().then(() => page.locator(".files-button").textContent());
    await expect.poll(text, { interval: 300 }).toBe(`${count} of 33 files viewed`);
  }
  await seesViewed(phone, 1);
  await phone.file("run.sh").getByLabel("Viewed").uncheck();
  await readEveryKind(phone);
  await seesViewed(desk, 0);
});

test("comments are the task's: they survive a reload, show in another tab, follow their lines and are sent", async () => {
  const world = await worldWith(CHANGE);
  const page = await openChanges(world);
  const { file, pick } = page;
  const other = await page.duplicate();
  await page.bringToFront();
  for (const name of ["part10.js", "part11.js"]) await file(`src/${name}`).getByLabel("Viewed").check();
  await pick("part12.js");
  for (const line of [40, 42]) await file("src/part12.js").getByLabel(`Comment on line ${line}`).click();
  await page.getByLabel("Comment on src/part12.js:40-42").fill("Name these better");
  await page.reload();
  await pick("part12.js");
  await page.push("Add comment");
  await other.getByRole("button", { name: "Send 1 comment" }).waitFor();
  await other.close();
  await world.json("comment", 1, "src/part13.js:40", "Not this one");
  await page.sees("Not this one");
  await page.inspect("comments");
  await page.push("Accept");
  await page.sees("The agent has not been sent 2 comments");
  await page.inspect("accept");
  await page.push("Cancel");

  world.scriptAgent(
    `for n in 11 12; do (echo "// header"; cat src/part$n.js) > edited; mv edited src/part$n.js; done; git checkout -q main -- src/part13.js`,
  );
  await page.push("Send back");
  await page.sees("With 2 comments");
  await page.push("Send back");
  await page.push("Since my last review");
  await page.sees("0 of 3 files viewed");
  expect(await world.json("comments", 1)).toMatchObject([
    { status: "sent", place: { line: 41, endLine: 43 }, outdated: false },
    { status: "sent", outdated: true },
  ]);
  await page.sees("Outdated");
  await page.push("All changes");
  await page.sees("1 of 31 files viewed");
  // The browser holds none of this, so another would show the same.
  await page.evaluate(() => {
    for (const key of Object.keys(localStorage)) if (key !== "token") localStorage.removeItem(key);
  });
  await page.reload();
  await page.sees("1 of 31 files viewed");
  await page.sees("Since my last review");
});

test("no stray key decides, and accept lands only the chosen files, with the message that it showed", async () => {
  const world = await worldWith("echo a > a.txt; echo b > b.txt; mv before.js after.js");
  const page = await openChanges(world);
  const lastCommit = () => git(world.repo, "show", "--format=%s", "--name-only", "--no-renames");
  await expect.poll(() => page.getByRole("button", { name: "Accept" }).isEnabled()).toBe(true);
  for (const place of [page.locator(".pane"), page.getByRole("link", { name: "changes" })])
    for (const key of ["Enter", "x"]) await place.press(key);
  expect(await page.locator(".decision textarea").count()).toBe(0);
  await page.keyboard.press("a");
  await page.keyboard.press("Enter");
  await page.getByRole("checkbox", { name: "3 files" }).uncheck();
  await page.getByRole("checkbox", { name: "before.js → after.js" }).check();
  expect(await page.getByLabel("Commit message").inputValue()).toBe("Update after.js");
  await page.push("Commit to main");
  await page.sees(/Committed 1 file to main as \w+/);
  expect(lastCommit()).toBe("Update after.js\n\nafter.js\nbefore.js");

  await page.sees("0 of 2 files viewed");
  await page.push("Accept");
  await page.getByLabel("Commit message").fill("Add only a");
  await page.getByRole("checkbox", { name: "b.txt" }).uncheck();
  await page.push("Commit to main");
  await page.sees("0 of 1 file viewed");
  expect([lastCommit(), (await world.open()).state]).toEqual(["Add only a\n\na.txt", "ready"]);

  await page.sees(`Part accepted as ${git(world.repo, "rev-parse", "HEAD").slice(0, 8)} on main`);
  await page.inspect("part-accepted");
  await page.push("Revert");
  await page.sees("0 of 2 files viewed");
  await page.getByText("Committed 1 file").waitFor({ state: "detached" });
  expect(lastCommit()).toBe('Revert "Add only a"\n\na.txt');
});

test("ten tabs stay live, also when the first is closed, and Show earlier leaves nothing out", async () => {
  const world = await worldWith("echo a > a.txt");
  const page = await openChanges(world);
  await page.tab("notes");
  let last = page;
  for (let count = 1; count < 10; count++) last = await page.duplicate();
  await last.tab("changes");
  await world.json("comment", 1, "a.txt:1", "First");
  await last.sees("First");
  await page.close();
  // Each makes an event, so they fill a page of the transcript.
  await world.json("comments", 1, "dismiss", ...Array(350).fill("c1"));
  await world.json("comment", 1, "a.txt:1", "Second");
  await expect.poll(() => last.locator(".comment > p").allTextContents()).toEqual(["First", "Second"]);

  await last.tab("activity");
  await last.push("Show earlier");
  await last.sees("Run 1");
  expect(await last.getByText("tester commented").allTextContents()).toEqual([
    "tester commented on a.txt:1: First",
    "tester commented on a.txt:1: Second",
  ]);
});

test("a reviewer's finding and a pull request's comment show in the diff, and the inbox groups a batch", async () => {
  const world = await createWorld({ agents: [] });
  const forge = await hostOn("github", world);
  world.scriptAgent("printf 'one\\ntwo\\nthree\\n' > a.txt");
  writeFiles(world.folder, { "launch.md": "- [ ] Add the list\n- [ ] Add it again\n" });
  await world.baton("batch", join(world.folder, "launch.md"), "--agent", "script", "--wait");
  world.model.script(say(JSON.stringify({ findings: [{ file: "a.txt", line: 2, summary: "Two is vague" }] })));
  await world.json("review", 1, "--agent", "builtin", "--wait");
  const page = await openChanges(world);
  const below = (code) => page.locator(".diff-row", { hasText: code }).locator("+ .comment");
  await below("two").getByText("Two is vague").waitFor();
  await below("two").getByRole("button", { name: "Dismiss" }).click();
  await below("two").getByText("Dismissed").waitFor();
  await below("two").getByRole("button", { name: "Send with the next run" }).click();
  await below("two").getByText("Not sent yet").waitFor();
  await below("two").getByRole("button", { name: "Dismiss" }).click();
  await below("two").getByText("Dismissed").waitFor();

  await page.push("Accept");
  await page.push("Open a pull request");
  await page.sees("Pull request #1 · no CI result");
  await forge.setJob((await world.wait()).pullRequest.head, "test", "passed");
  await forge.review("stranger", 1, { comments: [{ path: "a.txt", line: 3, text: "Why three?" }] });
  await world.json("pr", 1, "sync");
  await page.sees("CI passed · 1 comment not sent to the agent");
  await page.inspect("pull-request");
  await below("three").getByRole("button", { name: "Send with the next run" }).click();
  await below("three").getByText("Not sent yet").waitFor();

  await page.tab("‹ Inbox");
  const batch = page.locator(".group", { has: page.getByRole("heading", { name: "launch.md" }) });
  await expect.poll(() => batch.locator(".state").allTextContents()).toEqual(["ready", "in review"]);
  await batch.getByText("Pull request #1 · CI passed").waitFor();
  await page.inspect("batch");
});
