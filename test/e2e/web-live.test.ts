import { join } from "node:path";
import { expect, test } from "vitest";
import { MAX_LIVE_EVENTS } from "../../src/surfaces/web/task/live-events.js";
import { DESKTOP, openPage, PIXEL } from "../support/browser.js";
import { git, writeFiles } from "../support/files.js";
import { hang, read, say, shell } from "../support/model/replies.js";
import { createWorld, latch } from "../support/world.js";

const imagesSent = ({ messages }) => messages.flatMap(({ images = [] }) => images);
const topOf = async (locator) => (await locator.boundingBox()).y;

/** Task 1 is open in the page, has a long transcript and is stopped. */
async function checkTranscriptIsBounded(world, page) {
  await world.json("comment", 1, "README.md:1", "A remark");
  const firstRun = page.locator(".divider", { hasText: "Run 1" });
  // Each makes an event, and with the earlier ones they are more than a page keeps.
  await world.json("comments", 1, "dismiss", ...Array(MAX_LIVE_EVENTS - 1).fill("c1"));
  await firstRun.waitFor({ state: "detached" });

  await world.json("note", 1, "Line\n\n".repeat(80));
  const note = page.locator(".said", { hasText: "Note from" });
  await note.waitFor();
  await page.locator(".pane").evaluate(async (pane) => {
    for (const top of [pane.scrollHeight, 0]) {
      pane.scrollTo(0, top);
      await new Promise((drawn) => requestAnimationFrame(() => requestAnimationFrame(drawn)));
    }
  });
  const top = await topOf(note);
  await page.push("Show earlier");
  await firstRun.waitFor();
  expect(await topOf(note)).toBeCloseTo(top, -1);
}

/** Task 1 is stopped, so the tasks that wait for it stay queued. */
async function checkInboxIsSteady(world, page, { origin, token }) {
  await world.json("repo", "add", "--name", "app");
  for (let id = 2; id <= 52; id++) {
    const body = JSON.stringify({ request: `Later ${id}.`, after: [1] });
    await fetch(`${origin}/api/actions/new?repo=app`, {
      method: "POST",
      headers: { authorization: `Bearer ${token}` },
      body,
    });
  }
  await page.sees("All 52");
  const row = (id) => page.locator(".list a", { hasText: `Later ${id}.` });
  await page.evaluate(() => location.assign("#/task/30"));
  await expect.poll(async () => (await topOf(row(30))) < DESKTOP.height).toBe(true);

  await page.getByRole("button", { name: "Show more" }).scrollIntoViewIfNeeded();
  const top = await topOf(row(6));
  await page.push("Show more");
  await row(2).waitFor();
  expect(await topOf(row(6))).toBeCloseTo(top, -1);

  // A group appears above the rows in view, and above the open task.
  writeFiles(world.folder, { "launch.md": "- [ ] One more\n" });
  await world.json("batch", join(world.folder, "launch.md"), "--after", 1);
  await page.sees("All 53");
  expect(await topOf(row(6))).toBeCloseTo(top, -1);
}

test("a live task follows past a tall card, keeps what is typed, takes an image, and its transcript and inbox are steady", async () => {
  const world = await createWorld({ agents: [] });
  const tall = Array.from({ length: 80 }, (_, at) => `Line ${at}`).join("\n\n");
  const [command, thinking] = ["mkdir made # src/*.js lib/*.js $TMPDIR $HOME __init__", latch()];
  // A message reaches the agent a moment after it is stored, so the model takes as many steps as that needs.
  async function readUntilImage(request) {
    if (imagesSent(request).length > 0) return hang();
    await thinking.opened;
    world.model.script(readUntilImage);
    return read("README.md");
  }
  world.model.script([say(tall), shell(command)], [say(`${tall}\n\nThe very end`), read("README.md")], readUntilImage);
  await world.json("new", "Work", "--mode", "ask", "--wait");
  const hub = await world.startHub();
  const page = await openPage(hub.url);
  await page.getByRole("link", { name: /^Work/ }).click();
  await page.push("Say why not…");
  expect(await page.locator(".evidence .command").textContent()).toBe(`Run: ${command}`);
  await page.getByLabel("Why not?").press("Enter");
  expect(await page.getByLabel("Why not?").inputValue()).toBe("\n");
  await world.json("allow", 1);
  await page.sees("The very end");
  await page.getByLabel("Why not?").waitFor({ state: "detached" });
  const distanceToEnd = () => page.locator(".pane").evaluate((it) => it.scrollHeight - it.scrollTop - it.clientHeight);
  await expect.poll(distanceToEnd).toBeLessThan(2);

  const [box, slow] = [page.getByLabel("Message the agent"), latch()];
  await page.route("**/actions/say*", (route) => slow.opened.then(() => route.continue()));
  await expect.poll(() => world.model.requests.length).toBe(3);
  await page.attach("shot.png");
  await box.fill("First");
  await box.press("Enter");
  await box.pressSequentially(" second");
  slow.open();
  await expect.poll(() => box.inputValue()).toBe("second");
  await page.getByAltText("shot.png").waitFor();
  thinking.open();
  await expect.poll(() => imagesSent(world.model.requests.at(-1))).toEqual([PIXEL]);
  await page.push("Stop");
  await expect.poll(() => page.locator("main .state").textContent()).toBe("stopped");

  await checkTranscriptIsBounded(world, page);
  await checkInboxIsSteady(world, page, hub);
});

test("a box that a slow send will clear takes no more typing meanwhile", async () => {
  const world = await createWorld({ agents: [] });
  await world.scripted("echo one > a.txt");
  const page = await openPage((await world.startHub()).url, DESKTOP);
  async function sendSlowly(label, button, action) {
    const [box, slow] = [page.getByLabel(label), latch()];
    await page.route(`**/actions/${action}`, (route) => slow.opened.then(() => route.continue()));
    await box.fill("Be brief");
    await page.getByRole("button", { name: button, exact: true }).click();
    await expect.poll(() => box.isEditable()).toBe(false);
    slow.open();
  }
  await page.evaluate(() => location.assign("#/task/1/notes"));
  await sendSlowly("New note", "Add note", "note");
  await expect.poll(() => page.getByLabel("New note").isEditable()).toBe(true);
  await page.push("Accept");
  await sendSlowly("Commit message", "Commit to main", "accept");
  await expect.poll(() => git(world.repo, "log", "-1", "--format=%s")).toBe("Be brief");
});

test("Rewind and its undo are buttons, and Preview opens the change on an origin without the token", async () => {
  const server = 'http.createServer((_, out) => out.end(fs.readFileSync("a.txt"))).listen(3000)';
  const world = await createWorld({ agents: [] });
  const { workspace } = await world.scripted("echo one > a.txt");
  world.scriptAgent("echo two > a.txt");
  await world.json("rerun", 1, "Again", "--wait");
  const page = await openPage((await world.startHub()).url, DESKTOP, { expected: /409/ });
  await page.evaluate(() => location.assign("#/task/1/runs"));
  const text = () => git(workspace, "grep", "--untracked", "-h", ".", "a.txt");
  await page.push("Rewind to this run");
  await page.sees("Undo the rewind");
  expect(text()).toBe("one");
  await page.push("Undo the rewind");
  await page.getByText("Undo the rewind").waitFor({ state: "detached" });

  await page.getByLabel("Editor").selectOption("Zed");
  expect(await page.getByRole("link", { name: "Open in Zed" }).getAttribute("href")).toBe(`zed://file${workspace}`);

  await page.push("Preview");
  await page.sees("No dev command is set");
  await expect.poll(() => page.context().pages().length).toBe(1);
  await page.push("Dismiss the error");
  await page.getByRole("alert").waitFor({ state: "detached" });

  writeFiles(world.repo, { ".baton/config.json": JSON.stringify({ dev: "true" }) });
  await page.push("Preview");
  await page.sees("This page cannot trust settings. That takes a terminal on the computer.");
  await page.inspect("untrusted");
  await expect.poll(() => page.context().pages().length).toBe(1);
  writeFiles(world.repo, { ".baton/config.json": "{}" });

  // The tab must open with the press itself, since a browser blocks one that opens later.
  world.settings({ dev: `node -e '${server}'` });
  const started = latch();
  await page.route("**/actions/preview", (route) => started.opened.then(() => route.continue()));
  const [preview] = await Promise.all([page.context().waitForEvent("page"), page.push("Preview")]);
  started.open();
  await preview.getByText("two").waitFor();
  expect(await preview.evaluate(() => [localStorage.length, window.opener])).toEqual([0, null]);
  await preview.close();
  await page.evaluate("window.open = () => null; undefined");
  await page.push("Preview");
  await page.sees("the browser blocked its tab");
  await page.getByRole("link", { name: "Port 3000" }).waitFor();
  await page.push("Stop the preview");
  await page.getByRole("link", { name: "Port 3000" }).waitFor({ state: "detached" });
});
