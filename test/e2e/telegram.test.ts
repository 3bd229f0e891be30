import { join } from "node:path";
import { expect, test } from "vitest";
import { findProcess } from "../../src/system/process-table.js";
import { commitFiles, writeFiles } from "../support/files.js";
import { startGitHub } from "../support/forges/github.js";
import { host } from "../support/forges/index.js";
import { ask, say, write } from "../support/model/replies.js";
import { BOT_TOKEN, ME, startTelegram, withBot, withTags } from "../support/telegram.js";
import { CLI, createWorld } from "../support/world.js";

test("a user goes from /repo through a spec and a permission button to /accept, on Codex", async () => {
  const { world, telegram } = await withBot();
  const long = Array.from({ length: 900 }, (_, at) => `<line> & ${at} 🎉`).join("\n");
  world.model.script(
    say("## Goal\nAdd <a> & more"),
    write("a.txt", `${long}\n`),
    say(long.slice(0, 9000).toWellFormed()),
  );
  await telegram.say("Do it", /Pick a repository/);
  await telegram.say("/repo@test_bot app", /repository is app/);
  await telegram.say("/mode full-access", /refused to a remote device/);
  await telegram.say("/mode ask", /Mode ask/);
  await telegram.say("/agent codex", /uses codex/);
  const spec = await telegram.say("/spec draft Add a", /Add <a> & more/);
  await telegram.say("/spec approve", /work starts/);
  await expect.poll(() => spec.buttons).toMatchObject([{ text: "Allowed by user 7 (telegram)" }]);

  await expect.poll(() => telegram.messages.some(({ buttons }) => buttons[0]?.text === "Allow")).toBe(true);
  const permission = structuredClone(telegram.messages.find(({ buttons }) => buttons[0]?.text === "Allow"));
  expect(permission.text).toBe("Task 1 needs you\nWrite: a.txt\nAll of it is in the file above.");
  telegram.press(permission, "Allow", 666);
  telegram.say("/approve", undefined, { user: 666 });
  await telegram.say("/status", /waiting for you/);
  expect((await world.json("audit")).filter(({ actor }) => actor.name === "user 666")).toHaveLength(2);
  expect(telegram.messages.filter(({ chat }) => chat === 666)).toEqual([]);
  telegram.press(permission, "Allow");
  await telegram.hears(/Task 1 is ready/);
  telegram.press(permission, "Reject");
  await telegram.hears(/answered already/);
  expect(telegram.messages.filter(({ text }) => text.includes("Run 2 ·"))).toMatchObject([
    { text: expect.stringContaining("succeeded") },
  ]);
  await telegram.say("/diff", /in the file above/);
  expect(telegram.messages.at(-2).document).toMatch(/change.diff[\s\S]*\+<line> & 899/);
  await telegram.say("/accept", /Accepted/);
  expect(world.read("a.txt")).toContain("899");
});

test("notifications outlive the hub, nothing is done twice, and a stale backlog starts no work", async () => {
  const { world, telegram } = await withBot({ agents: [] });
  world.model.script(ask("Which colour?", ["Blue", "Red"]), say("Blue it is."), say("Second."), say("Seen."));
  await telegram.say("/repo app", /app/);
  const question = await telegram.say("Paint it", /Which colour/);
  await telegram.say("/status", /waiting for you/);
  telegram.hubIsKilled = true;
  process.kill(world.hub().process.pid, "SIGKILL");
  await world.json("answer", 1, "Blue");
  await world.wait();
  telegram.redeliver();
  telegram.say("/new Too late", undefined, { date: 1 });
  Object.assign(telegram, { retryAfter: 1, failures: [{ method: "sendMessage", code: 429 }] });
  await world.startHub();
  const ready = structuredClone(await telegram.hears(/Task 1 is ready/));
  await telegram.hears(/Baton was away/);
  expect(question.buttons).toMatchObject([{ text: "Answered by tester (cli)" }]);
  expect(await world.json("list")).toMatchObject([{ id: 1 }]);

  await telegram.say("/new Another", /Task 2 is ready/);
  telegram.files.f = "JPEG";
  await telegram.say(undefined, /Seen/, {
    caption: "Like this",
    photo: [{ file_id: "f", file_size: 4 }],
    reply_to_message: ready,
  });
  expect(world.model.requests.at(-1)).toMatchObject({
    text: expect.stringContaining("Paint it"),
    messages: expect.arrayContaining([expect.objectContaining({ images: [btoa("JPEG")] })]),
  });
  await telegram.say(undefined, /over the limit/, { document: { file_id: "g", file_size: 2e7 } });
  writeFiles((await world.wait()).workspace, { "late.txt": "unseen\n" });
  telegram.press(ready, "Accept");
  await telegram.hears(/have changed since you saw them \(late.txt\)/);
  telegram.press(await telegram.say("/diff", /\+unseen/), "Accept");
  await telegram.hears(/Accepted/);
});

test("setup finds the person by a code, and a conflict is explained", async () => {
  const telegram = await startTelegram();
  const world = await createWorld({ agents: [], settings: { telegram: { apiRoot: telegram.apiRoot } } });
  await world.startHub();
  expect((await world.baton("telegram", "setup", "--token", "1:wrong")).stderr).toContain("did not accept the token");
  const setup = world.start(["-c", '"$0" telegram setup --token - 2> said.txt', CLI], {
    program: "sh",
    input: `${BOT_TOKEN}\r\n`,
  });
  await expect.poll(() => world.read("said.txt")).toContain("?start=");
  telegram.say("/start guess", undefined, { user: 666 });
  telegram.say(`/start ${/start=(\w+)/.exec(world.read("said.txt"))[1]}`);
  expect((await setup).stdout).toContain("only user 7");
  await telegram.say("/list", /No open tasks/);
  await telegram.say("/help", /\/approve/);
  telegram.failures.push({ method: "getUpdates", code: 409 });
  telegram.say("/list");
  await expect.poll(async () => (await world.baton("doctor")).stdout).toContain("Another program is reading");
});

test("a setup that fails or is interrupted leaves the hub running", async () => {
  const telegram = await startTelegram();
  const world = await createWorld({ agents: [], settings: { telegram: { apiRoot: telegram.apiRoot } } });
  await world.startHub();
  const hubPid = () => JSON.parse(world.read("private/hub.json", world.env.BATON_HOME)).process.pid;
  const isRunning = (pid) => findProcess(pid) !== undefined;
  const first = hubPid();
  telegram.failures.push({ method: "getUpdates", code: 409 });
  expect((await world.baton("telegram", "setup", "--token", BOT_TOKEN)).stderr).toMatch(/409.* Nothing was saved/);
  const second = hubPid();
  expect([isRunning(first), isRunning(second)]).toEqual([false, true]);

  const setup = world.start(["telegram", "setup", "--token", BOT_TOKEN]);
  await expect.poll(() => isRunning(second)).toBe(false);
  setup.child.kill("SIGINT");
  expect((await setup).stderr).toContain("It was stopped. Nothing was saved.");
  expect(isRunning(hubPid())).toBe(true);
});

test("a message that was not delivered is named, a topic is kept to, and a slow accept holds nothing up", async () => {
  const { world, telegram } = await withBot({ agents: [] });
  telegram.failures.push(...Array(9).fill({ method: "sendMessage", code: 403 }));
  const gate = join(world.folder, "go");
  await world.scripted("echo a > a.txt", "--check", `test ! -e late.txt || until test -e ${gate}; do sleep 0.1; done`);
  await expect.poll(async () => (await world.baton("doctor")).stdout).toMatch(/Task 1's message .* was not delivered/);
  telegram.failures.length = 0;

  const inTopic = { is_topic_message: true, message_thread_id: 5 };
  expect(await telegram.say("/repo app", /repository is app/, inTopic)).toMatchObject({ topic: 5 });
  world.settings({ ...JSON.parse(world.read("config.json", world.env.BATON_HOME)), sandbox: { checks: false } });
  commitFiles(world.repo, { "late.txt": "The accept must check again" });
  await telegram.say("/open 1", /Change the files/, inTopic);
  telegram.say("/accept", undefined, inTopic);
  await telegram.say("/repo app", /repository is app/, inTopic);
  expect((await world.open()).state).not.toBe("accepted");
  writeFiles(world.folder, { go: "" });
  const accepted = await telegram.hears(/Accepted/);
  expect(accepted).toMatchObject({ topic: 5 });
  await telegram.say("/status", /Change the files/, { reply_to_message: accepted });
});

test("/start, /status, a spec and a result read well, and yes approves the spec", async () => {
  const { world, telegram } = await withBot({ agents: [] });
  const result = "## Result\nIt is **done**.\n\n| File | Lines |\n|---|---|\n| a.txt | 1 |";
  world.model.script(
    say("## Outcome\nA *first* idea"),
    say("## Outcome\nAdd `a.txt`"),
    write("a.txt", "a\n"),
    say(result),
  );
  const start = await telegram.say("/start", /First, pick a repository/);
  expect(start.text.match(/^\//gm).length).toBeLessThan(10);
  telegram.press(start, "app");
  await telegram.hears(/The repository is app/);
  await telegram.say("/status", /^Repository: app\nMode: active\n\nThere is no current task/);

  const first = await telegram.say("/plan Add a", /first idea/);
  expect(withTags(first)).toContain("<bold>Outcome</bold>\n\nA <italic>first</italic> idea");
  await telegram.say("Name the file", /Add a.txt/);
  await telegram.say("yes", /no longer open, and task 1 has a newer one/, { reply_to_message: first });
  expect(withTags(await telegram.say("/spec", /^Revision 2/))).toContain("Add <code>a.txt</code>");
  const ready = await telegram.say("Yes", /Task 1 is ready/);
  expect(withTags(ready)).toContain(
    "<bold>Result</bold>\n\nIt is <bold>done</bold>.\n\n<pre>File   Lines\na.txt  1</pre>",
  );
  expect((await world.open()).runs.map(({ role }) => role)).toEqual(["plan", "plan", "work"]);

  await telegram.say("/status", /^Repository: app\nMode: active\nAgent: builtin\n\nTask 1 is ready: Add a/);
  await telegram.say("/abort", /^Task 1 was not running.$/);
  expect((await telegram.say("/details", /Run 3 · builtin/)).text).not.toMatch(/##|\*\*|\|/);
  await telegram.say("/accept --ready", /Task 1 has landed\nAccepted: \w+ is on main/);
  expect(telegram.messages.filter(({ text }) => text.includes("Accepted"))).toHaveLength(1);
});

test("an action's request and its result are each posted once", async () => {
  const action = (name, approval) => ({
    description: name,
    risk: "low",
    mutates: true,
    approval,
    input: { type: "object" },
    rollback: "Nothing to undo.",
    backend: { run: ["sh", "-c", `echo result of ${name}`] },
  });
  const pack = {
    id: "mine",
    actions: { free: action("free", "auto-allowed"), ask: action("ask", "approve-each-write") },
  };
  const { world, telegram } = await withBot({ agents: [] });
  writeFiles(world.env.BATON_HOME, { "packs/mine.json": JSON.stringify(pack) });
  await telegram.say("/repo app", /repository is app/);
  await telegram.say("/act mine.free", /Task 1 is done\nresult of free/);
  const request = await telegram.say("/act mine.ask", /Task 2 needs you/);
  await telegram.say("/status", /Task 2 is waiting for you/);
  await telegram.say("yes", /Task 2 is done\nresult of ask/, { reply_to_message: request });
  await telegram.say("/list", /No open tasks/);
  const count = (pattern) => telegram.messages.filter(({ text }) => pattern.test(text)).length;
  expect([/^result of free/m, /Permission r\d/, /^result of ask/m].map(count)).toEqual([1, 1, 1]);
});

test("a pull request that is opened from Telegram is announced once", async () => {
  const telegram = await startTelegram();
  const world = await createWorld({ agents: [] });
  host(await startGitHub(world.folder), world, { telegram: { allowedUserIds: [ME], apiRoot: telegram.apiRoot } });
  writeFiles(world.env.BATON_HOME, { ".env": `TELEGRAM_BOT_TOKEN=${BOT_TOKEN}` });
  await world.startHub();
  await world.scripted("echo a > a.txt");
  await telegram.say("/open 1", /Task 1 is ready: /);
  await telegram.say("/pr", /Task 1 is in review/);
  const { url } = (await world.wait()).pullRequest;
  await telegram.say("/status", /Task 1 is in review: /);
  expect(telegram.messages.filter(({ text }) => text.includes(url))).toHaveLength(1);
});
