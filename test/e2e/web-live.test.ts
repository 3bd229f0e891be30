import { expect, test } from "vitest";
import { DESKTOP, openPage } from "../support/browser.js";
import { git } from "../support/files.js";
import { hang, read, say, shell } from "../support/model/replies.js";
import { createWorld, latch } from "../support/world.js";

test("a live task stays at its end past a tall card, keeps what is typed during a send, and shows a stop as one", async () => {
  const world = await createWorld({ agents: [] });
  const tall = Array.from({ length: 80 }, (_, at) => `Line ${at}`).join("\n\n");
  world.model.script([say(tall), shell("mkdir made")], [say(`${tall}\n\nThe very end`), read("README.md")], hang());
  await world.json("new", "Work", "--mode", "ask", "--wait");
  const page = await openPage((await world.startHub()).url);
  await page.getByRole("link", { name: /^Work/ }).click();
  await page.push("Say why not…");
  await world.json("allow", 1);
  await page.sees("The very end");
  await page.getByLabel("Why not?").waitFor({ state: "detached" });
  const distanceToEnd = () => page.locator(".pane").evaluate((it) => it.scrollHeight - it.scrollTop - it.clientHeight);
  await expect.poll(distanceToEnd).toBeLessThan(2);

  const [box, slow] = [page.getByLabel("Message the agent"), latch()];
  await page.route("**/actions/say*", (route) => slow.opened.then(() => route.continue()));
  await box.fill("First");
  await box.press("Enter");
  await box.pressSequentially(" second");
  slow.open();
  await expect.poll(() => box.inputValue()).toBe("second");
  await page.push("Stop");
  await expect.poll(() => page.locator("main .state").textContent()).toBe("stopped");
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
