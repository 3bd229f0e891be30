import { join } from "node:path";
import { expect, test } from "vitest";
import { openPage } from "../support/browser.js";
import { createRepository, git, writeFiles } from "../support/files.js";
import { createWorld, latch } from "../support/world.js";

const numbered = (count) => Array.from({ length: count }, (_, at) => `line ${at + 1}\n`).join("");

async function openChanges(world, script, options) {
  const task = await world.scripted(script, "--check", "true");
  const page = await openPage((await world.startHub()).url, undefined, options);
  await page.evaluate(() => location.assign("#/task/1/changes"));
  await page.locator(".diff-row").first().waitFor();
  /** As when the person comes back from their editor. */
  async function editByHand(files) {
    writeFiles(task.workspace, files);
    await page.refocus();
  }
  return { page, file: page.file, pick: page.pick, editByHand };
}

test("a comment lands on the pressed line: past a secret, in a renamed file, a link and a submodule", async () => {
  const key = `-----BEGIN ${"PRIVATE"} KEY-----\n${`${"Ab1".repeat(20)}\n`.repeat(3)}-----END PRIVATE KEY-----\n`;
  const files = {
    "far.txt": key + numbered(9),
    "near.txt": `${key}\nold\n`,
    "old: b.txt": numbered(20),
    link: "text\n",
  };
  const world = await createWorld({ files, agents: [] });
  const lib = createRepository(join(world.folder, "lib"), { "lib.txt": numbered(9) });
  git(world.repo, "-c", "protocol.file.allow=always", "submodule", "add", lib, "lib");
  git(world.repo, "commit", "-m", "Add a submodule");
  git(world.repo, "config", "diff.suppressBlankEmpty", "true");
  const { page, file, pick } = await openChanges(
    world,
    `(echo first; sed s/old/new/ near.txt) > edited; mv edited near.txt; echo last >> far.txt; echo last >> lib/lib.txt
    sed 's/line 2$/two/' 'old: b.txt' > 'new é.txt'; rm 'old: b.txt' link; ln -s far.txt link`,
  );
  await page.sees("0 of 5 files viewed");
  await page.push("Split");
  for (const [path, label, code] of [
    ["far.txt", "line 7", "line 2"],
    ["link", "line 1", "far.txt"],
    ["near.txt", "line 8", "new"],
    ["new é.txt", "old line 2", "line 2"],
    ["new é.txt", "line 2", "two"],
    ["lib/lib.txt", "line 3", "line 3"],
  ]) {
    await pick(path.replace("lib/", ""));
    if (/far|lib/.test(path)) await file(path).locator(".gap").click();
    const number = file(path).getByLabel(`Comment on ${label}`, { exact: true }).last();
    expect(await number.locator("..").locator(".text").textContent()).toBe(code);
    await number.click();
    await page.getByPlaceholder("What should change here?").fill(`About ${label}`);
    await page.push("Add comment");
    await file(path).locator("article").getByText(`About ${label}`).waitFor();
    expect((await world.json("comments", 1)).at(-1)).toMatchObject({ code, outdated: false });
  }
  expect(await page.content()).not.toContain("Ab1Ab1");
});

test("keys reach the last files, and a draft neither takes them nor loses them", async () => {
  const world = await createWorld({ agents: [] });
  const script =
    "node -p '[...Array(200).keys()].join(\"\\n\")' > a.txt; for name in b c d; do echo 1 > $name.txt; done";
  const { page, file, editByHand } = await openChanges(world, script);
  const box = page.getByPlaceholder("What should change here?");
  await file("a.txt").getByLabel("Comment on line 2", { exact: true }).click();
  await expect.poll(() => box.evaluate((it) => it === document.activeElement)).toBe(true);
  await page.keyboard.type("One");
  await editByHand({ "b.txt": "1\n2\n" });
  await page.locator(".tree").getByText("+2", { exact: true }).waitFor();
  expect(await page.locator(".change form").count()).toBe(1);
  await editByHand({ "a.txt": numbered(300) });
  await page.sees("+300");
  await page.keyboard.type(" two");
  expect(await box.inputValue()).toBe("One two");

  await page.reload();
  await box.waitFor();
  for (const key of ["]", "]", "]", "Alt+]", "[", "v"]) await page.keyboard.press(key);
  await page.sees("1 of 4 files viewed");
  expect([await file("c.txt").getByLabel("Viewed").isChecked(), await box.inputValue()]).toEqual([true, "One two"]);
  await page.push("Add comment");
  await page.sees("Outdated");
});

test("Accept lists the files as they are now, Close has an undo, and so has a rewind after a reload", async () => {
  const world = await createWorld({ agents: [] });
  const { page, editByHand } = await openChanges(world, "echo a > a.txt");
  await page.push("Accept");
  await page.getByRole("checkbox", { name: "a.txt" }).waitFor();
  await editByHand({ "late.txt": "late\n" });
  await page.sees("The files changed after you pressed Accept.");
  await page.getByRole("checkbox", { name: "late.txt" }).waitFor();
  await page.push("Cancel");
  await page.push("Close");
  await page.push("Reopen");
  await page.getByRole("button", { name: "Accept" }).waitFor();

  await page.tab("runs");
  await page.push("Rewind to this run");
  await page.sees("Undo the rewind");
  await page.reload();
  await page.push("Undo the rewind");
  await page.sees("Rewind to this run");
  await page.tab("changes");
  await page.sees("0 of 2 files viewed");
  await page.push("Accept");
  await expect.poll(() => page.getByRole("button", { name: "Add to the queue" }).isEnabled()).toBe(true);
  expect(await page.getByText("Open a pull request").count()).toBe(0);
  await page.push("Add to the queue");
  await expect.poll(() => git(world.repo, "show", "--format=", "--name-only")).toBe("a.txt\nlate.txt");
});

test("an old link signs no tab out, a slow upload loses no other, a waiting task offers no folder, and a late command is refused", async () => {
  const world = await createWorld({ agents: [] });
  const { page } = await openChanges(world, "echo a > a.txt", { expected: /401|409/ });
  const other = await page.context().newPage();
  await Promise.all([
    other.waitForResponse((it) => it.status() === 401),
    other.goto(`${new URL(page.url()).origin}/#token=old`),
  ]);
  await other.close();
  await page.reload();
  await page.sees("0 of 1 file viewed");

  const slow = latch();
  await page.route("**/actions/upload", async (route) => {
    if (route.request().postDataJSON().name === "slow.txt") await slow.opened;
    await route.continue();
  });
  await page.getByLabel("Message the agent").fill("See these");
  for (const name of ["slow.txt", "quick.txt"])
    await page.getByLabel("Attach a file").setInputFiles({ name, mimeType: "text/plain", buffer: Buffer.from(name) });
  await page.sees("quick.txt ×");
  expect(await page.getByRole("button", { name: "Send", exact: true }).isEnabled()).toBe(false);
  slow.open();
  await expect.poll(() => page.locator(".attached button").count()).toBe(2);

  await world.json("new", "Later", "--agent", "script", "--after", 1);
  await page.evaluate(() => location.assign("#/task/2/changes"));
  await page.sees("No changes yet");
  expect(await page.getByText("Open in VS Code").count()).toBe(0);

  // The browser's clock is an hour slow from here on.
  await page.addInitScript(() => {
    const { now } = Date;
    Date.now = () => now() - 3_600_000;
  });
  await page.reload();
  await page.getByLabel("Message the agent").fill("/note Once");
  // As if the request had spent a minute on its way.
  const delay = (route) => {
    const headers = route.request().headers();
    return route.continue({ headers: { ...headers, "baton-deadline": String(headers["baton-deadline"] - 60_000) } });
  };
  await page.route("**/actions/say", delay, { times: 1 });
  await page.push("Send");
  await page.sees("That reached the computer too late");
  await page.push("Send");
  await expect.poll(async () => (await world.json("open", 2)).notes).toMatchObject([{ text: "Once" }]);
});
