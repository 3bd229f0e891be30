import { expect, test } from "vitest";
import { DESKTOP, openPage, PHONE } from "../support/browser.js";
import { git } from "../support/files.js";
import { createWorld } from "../support/world.js";

const PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";
const source = (name) => Array.from({ length: 80 }, (_, at) => `export const ${name}${at + 1} = "old";\n`).join("");
const FILES = {
  ...Object.fromEntries(Array.from({ length: 27 }, (_, at) => [`src/part${at + 10}.js`, source("value")])),
  ...{ "before.js": source("moved"), "dos.txt": "one\r\ntwo\r\n", "run.sh": "true\n" },
};
const CHANGE = `
  for file in src/*.js; do sed 's/value40 = "old"/value40 = "new"/' $file > edited && mv edited $file; done
  mv before.js after.js; printf 'one\\ntwo\\n' > dos.txt; chmod +x run.sh; echo quoted > 'say "hi" é.txt'
  node -e 'fs.writeFileSync("logo.png", Buffer.from("${PIXEL}", "base64"))'; node -p '[...Array(35000).keys()].join("\\n")' > yarn.lock`;

async function openChanges(viewport = DESKTOP, script = CHANGE) {
  const world = await createWorld({ files: FILES, agents: [] });
  await world.scripted(script, "--check", "true");
  const page = await openPage((await world.startHub()).url, viewport);
  await page.evaluate(() => location.assign("#/task/1/changes"));
  await page.locator(".diff-row").first().waitFor();
  const file = (path) => page.locator(`.file[data-path=${JSON.stringify(path)}]`);
  const pick = (name) => page.getByRole("navigation", { name: "Changed files" }).getByText(name).click();
  return { world, page, file, pick };
}

test.for([DESKTOP, PHONE])("at $width px, every kind of change among 33 files can be read", async (viewport) => {
  const { page, file, pick } = await openChanges(viewport);
  await page.sees("0 of 33 files viewed");
  await page.sees("before.js → after.js");
  await page.sees("Line endings: CRLF → LF");
  await page.sees("Mode: plain → executable");
  await file('say "hi" é.txt').getByText("quoted").waitFor();
  await expect.poll(() => page.getByAltText("After: logo.png").evaluate((it) => it.naturalWidth)).toBe(1);
  await page.inspect("review");

  await pick("part36.js");
  const last = file("src/part36.js");
  await expect.poll(() => last.locator("mark").allTextContents()).toEqual(["old", "new"]);
  expect((await last.boundingBox()).y).toBeLessThan(viewport.height);
  await last.getByRole("button", { name: "Show 36 unchanged lines" }).click();
  await last.getByText("value36 ").waitFor();

  await pick("yarn.lock");
  expect(await file("yarn.lock").locator(".diff-row").count()).toBe(0);
  await file("yarn.lock").getByRole("button", { name: "yarn.lock" }).click();
  await file("yarn.lock").evaluate((it) => it.scrollIntoView(false));
  await page.getByRole("button", { name: "Comment on line 35000" }).waitFor();
  expect(await page.locator(".diff-row").count()).toBeLessThan(400);
});

test("comments are the task's: they survive a reload, show in another tab, follow their lines and are sent", async () => {
  const { world, page, file, pick } = await openChanges();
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
  await page.push("Send back");
  await page.push("Since my last review");
  await page.sees("0 of 3 files viewed");
  expect(await world.json("comments", 1)).toMatchObject([
    { status: "sent", place: { line: 41, endLine: 43 }, outdated: false },
    { status: "sent", outdated: true },
  ]);
  await page.sees("Outdated");
  await page.push("All changes");
  await page.sees("1 of 32 files viewed");
});

test("no stray key decides, and accept lands only the chosen files, with the edited message", async () => {
  const { world, page } = await openChanges(DESKTOP, "echo a > a.txt; echo b > b.txt");
  await expect.poll(() => page.getByRole("button", { name: "Accept" }).isEnabled()).toBe(true);
  for (const place of [page.locator(".pane"), page.getByRole("link", { name: "changes" })])
    for (const key of ["Enter", "x"]) await place.press(key);
  expect(await page.locator(".decision textarea").count()).toBe(0);
  await page.keyboard.press("a");
  await page.keyboard.press("Enter");
  await page.getByLabel("Commit message").fill("Add only a");
  await page.getByText("2 files", { exact: true }).click();
  await page.getByRole("checkbox", { name: "b.txt" }).uncheck();
  await page.push("Commit to main");
  await expect.poll(() => git(world.repo, "show", "--format=%s", "--name-only")).toBe("Add only a\n\na.txt");
  expect((await world.open()).state).toBe("ready");
});

test("ten tabs stay live, also when the first is closed", async () => {
  const { world, page } = await openChanges(DESKTOP, "echo a > a.txt");
  let last = page;
  for (let count = 1; count < 10; count++) last = await page.duplicate();
  await world.json("comment", 1, "a.txt:1", "First");
  await last.sees("First");
  await page.close();
  await world.json("comment", 1, "a.txt:1", "Second");
  await expect.poll(() => last.locator(".comment > p").allTextContents()).toEqual(["First", "Second"]);
});
