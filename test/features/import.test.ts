import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import * as z from "zod/mini";
import { NOTIFIED_UP_TO } from "../../src/engine/storage.js";
import { importFromOtherTools } from "../../src/features/import/actions.js";
import { IMPORTED } from "../../src/features/repos/storage.js";
import { notifyOnChanges } from "../../src/surfaces/hub/services.js";
import { createApp } from "../support/app.js";
import { writeFiles } from "../support/files.js";
import { NEX, nexSession, WORK, workTask } from "../support/other-tools.js";
import { say } from "../support/scripted-agent.js";

const rows = ({ added }) => added.map(({ id, kind, state, title }) => `${id} ${kind} ${state} ${title}`);
const briefOf = async ({ call }, task, run) => (await call("open-run", { task, run })).brief;

test("a .nex session is listed, loaded and continued, with what was said", async () => {
  const app = await createApp({ files: NEX });
  const { call, type, agent, wait, read } = app;
  expect(rows(await call("import", { file: ".nex" }))).toEqual([
    "1 chat ready login bug",
    "2 chat ready Explain the build",
    "3 plan needs_you Add a cache",
    "4 plan done Rename the module",
    "5 plan needs_you Split the parser.",
  ]);
  expect(await type("/sessions")).toMatch(/Explain the build[\s\S]*login bug/);
  await type("/load Login Bug");
  agent.script(say("Fixed."));
  await type("Now fix it");
  expect(await wait(1)).toMatchObject({
    createdAt: "2026-03-01T10:00:00.000Z",
    runs: [
      { agent: "nex-code", model: "kimi-k2", result: "The same cause." },
      { agent: "alpha", continuity: "briefed", result: "Fixed." },
    ],
  });
  const brief = await briefOf(app, 1, 2);
  expect(brief).toMatch(/expires too early.\n\nThe person:\nAnd on this page\?[\s\S]*The person said:\nNow fix it/);
  expect(brief).not.toMatch(/SYSTEM WARNING|You are Nex Code|said:\nAnd on this page/);
  expect(read(/is in (\S+)/.exec(brief)[1], "/")).toMatch(/grep {"pattern":"expiry"}[\s\S]*auth.ts:12/);
});

test("a .nex plan is listed, and is carried out once it is approved", async () => {
  const app = await createApp({ files: NEX });
  const { call, type, agent, wait } = app;
  await call("move-in");
  expect(await type("/plans")).toMatch(/Split the parser[\s\S]*Add a cache[\s\S]*Rename the module/);
  await type("/open 3");
  expect(await type("/plan")).toContain("- [x] Write the interface (`cache.ts`)\n- [ ] Evict old entries");
  agent.script(say("It evicts."));
  await type("/plan approve");
  expect(await wait(3)).toMatchObject({ state: "ready", runs: [{ role: "work", result: "It evicts." }] });
  expect((await call("offer-handoff", { work: "Other work" })).warnings.join()).not.toContain(
    "at work in the same folder",
  );
  expect(await briefOf(app, 3, 1)).toMatch(/The approved spec[\s\S]*Evict old entries/);
});

test("a .work task keeps its runs, results and notes, and runs again on the default agent", async () => {
  const app = await createApp({ files: WORK, settings: { routing: { default: "beta" } } });
  const { call, callAndWait, open } = app;
  app.addAgent("beta").always(say("Again."));
  expect(rows(await call("import", { file: "." }))).toEqual([
    "1 task ready Retry payments",
    "2 task done Audit the login",
    "3 task needs_you Pick a store",
  ]);
  expect(await open(1)).toMatchObject({
    request: "Retry payments that fail with a 503",
    notes: [{ text: "Keep the API" }],
    runs: [
      { agent: "codex", outcome: "failed", failure: { kind: "auth", message: "Not signed in" }, result: null },
      {
        agent: "claude-code",
        model: "opus",
        result: "## Result\nIt retries three times.",
        changedFiles: ["pay.ts"],
        endedAt: "2026-04-02T10:02:00.000Z",
      },
    ],
  });
  expect(await briefOf(app, 1, 2)).toBe("The second prompt");
  expect((await callAndWait("rerun", { task: 1 })).runs[2]).toMatchObject({ agent: "beta", result: "Again." });
  expect(await briefOf(app, 1, 3)).toMatch(/No new dependencies[\s\S]*Keep the API[\s\S]*retries three times/);

  await call("reopen", { task: 2 });
  expect((await callAndWait("rerun", { task: 2 })).runs).toMatchObject([
    { result: "Nothing found." },
    { result: "Again." },
  ]);
  await callAndWait("answer", { task: 3, answer: "SQLite" });
  expect(await briefOf(app, 3, 2)).toContain("Redis or SQLite?\nThey answered:\nSQLite");
});

test("a .work task that was cut off says why, and one that was ready can be accepted as it is", async () => {
  const blockedOn = { type: "permission", tool: "Edit", file: "a.ts" };
  const { call } = await createApp({
    files: {
      ".work/tasks/1/task.json": workTask("Working", "working"),
      ".work/tasks/2/task.json": workTask("Asking", "needs_you", { blockedOn }),
      ".work/tasks/3/task.json": workTask("Answered", "needs_you", { blockedOn: { type: "decision", text: "Which?" } }),
      ".work/tasks/3/answer.json": '{"answer": "This", "at": "2026-04-02T00:00:00.000Z"}',
      ".work/tasks/10/task.json": workTask("Ready", "ready"),
    },
  });
  await call("move-in");
  const failures = await Promise.all([1, 2, 3].map(async (task) => (await call("open", { task })).failure.message));
  expect(failures.join("\n")).toMatch(/still at work.*\n.*permission for Edit a.ts.*\n.*was answered/);
  expect(await call("diff", { task: 4 })).toMatchObject({ files: [] });
  expect(await call("accept", { task: 4 })).toMatchObject({ title: "Ready", ending: { how: "accepted" } });
});

test("all that is left out is named, and a bad file stops nothing else", async () => {
  const key = `ghp_${"a1".repeat(18)}`;
  const { call, repo, folder, read } = await createApp({ files: { ...NEX, ...WORK, ".baton/rules.md": "Mine" } });
  writeFiles(folder, { "outside.md": "Private" });
  symlinkSync(join(folder, "outside.md"), join(repo, ".nex/memory/link.md"));
  symlinkSync(folder, join(repo, ".baton/skills"));
  writeFiles(repo, {
    ".nex/skills/a.md": "A skill",
    ".nex/config.json": JSON.stringify({ theme: "dark", mcpServers: { hub: { command: "hub", env: { TOKEN: key } } } }),
    ".nex/memory/user/style.md": "Use spaces",
    ".nex/sessions/odd.json": nexSession("odd", [
      { role: " User", content: "Hello" },
      { role: "critic", content: "No" },
    ]),
    ".nex/sessions/half.json": '{"messages": [',
    ".work/tasks/001-retry/events.jsonl": '{"type":"run.started"}\n{"type":',
    ".work/tasks/004-odd/task.json": workTask("Odd", "paused"),
  });
  const { skipped, added } = await call("move-in");
  expect(skipped).toEqual([
    '.nex/config.json: Baton has no "theme" of that form.',
    expect.stringContaining('.nex/config.json: "mcpServers.hub" holds a secret'),
    ".nex/skills/a.md: .baton/skills is a link, so nothing is written there.",
    ".nex/memory/link.md: it is a link to a file outside .nex.",
    '.nex/memory/user/style.md: another fact is already remembered as "style".',
    expect.stringMatching(/^.nex\/sessions\/half.json:1: This is not valid JSON/),
    ".nex/sessions/login_bug.json: its images. Its text is imported.",
    '.nex/sessions/odd.json: its messages with the unknown role "critic".',
    ".nex/brain/: Baton has no equivalent.",
    ".nex/servers.json: Baton has no equivalent.",
    ".work/rules.md: .baton/rules.md is already there, and differs.",
    expect.stringMatching(/^.work\/relay.json: .*baton pair/),
    expect.stringContaining("run.log"),
    ".work/tasks/001-retry/events.jsonl:2: this line is not JSON.",
    expect.stringMatching(/^.work\/tasks\/004-odd\/task.json:3: "status": expected one of/),
  ]);
  expect(added).toHaveLength(9);
  expect(await call("memory")).toEqual([{ key: "style", value: "Use tabs" }]);
  expect(read(".baton/rules.md")).toBe("Mine");
  expect(JSON.parse(read(".baton/config.json"))).toEqual({
    mcpServers: { search: { command: "search-server", args: ["--stdio"] } },
  });
});

test("importing twice repeats nothing, but takes an autosave that is another conversation", async () => {
  const { call, refusal, repo } = await createApp({ files: { ...NEX, ...WORK } });
  const [first, second] = await Promise.all([call("move-in"), call("move-in")]);
  expect(first.added.length + second.added.length).toBe(8);
  expect(await call("import", { file: "." })).toMatchObject({
    imported: [],
    tasks: [],
    alreadyThere: 8,
    skipped: first.skipped,
  });

  const [question, answer] = [
    { role: "user", content: "New" },
    { role: "assistant", content: "Yes" },
  ];
  const autosave = (messages) =>
    writeFiles(repo, { ".nex/sessions/_autosave.json": nexSession("_autosave", messages) });
  autosave([question]);
  expect(rows(await call("move-in"))).toEqual(["9 chat ready New"]);
  autosave([question, answer]);
  expect((await call("move-in")).skipped).toContain(
    ".nex/sessions/_autosave.json: what has changed since it was imported.",
  );
  writeFiles(repo, {
    ".nex/sessions/_autosave.json": NEX[".nex/sessions/login_bug.json"].replace("login bug", "_autosave"),
  });
  expect((await call("move-in")).added).toEqual([]);
  expect(await refusal("import", { file: ".nex/plans/plan-1.json" })).toMatch(/whole folder: baton import \S+\.nex$/);
  expect(await refusal("import", { file: ".nex/plans" })).toContain("is not a .nex or .work folder");
});

test("what the first release imported is not imported again", async () => {
  const { call, callAction, repo } = await createApp({ files: { ...NEX, ...WORK } });
  const marks = [".nex/sessions/login_bug.json", ".work/tasks/001-retry/prompt.md"];
  await callAction({
    ...importFromOtherTools,
    output: z.null(),
    run: (_input, { app }) => app.store.collection(IMPORTED).set(repo, marks) ?? null,
  });
  expect(await call("move-in")).toMatchObject({ alreadyThere: 2, added: { length: 6 } });
});

test("files with a byte order mark, CRLF and capitals give the same tasks", async () => {
  const saved = Object.entries({ ...NEX, ...WORK }).map(([path, text]) => [
    path.replace(/\.(json|md)$/, (extension) => extension.toUpperCase()),
    `\ufeff${text.replaceAll("\n", "\r\n")}`,
  ]);
  const { call, open } = await createApp({ files: Object.fromEntries(saved) });
  expect((await call("move-in")).added).toHaveLength(8);
  expect((await open(6)).runs[1]).toMatchObject({
    result: "## Result\nIt retries three times.",
    changedFiles: ["pay.ts"],
  });
  expect(await call("memory")).toEqual([{ key: "style", value: "Use tabs" }]);
});

test("a clone's links bring in neither the project's own secrets nor a folder from elsewhere", async () => {
  const { call, repo, folder } = await createApp({ files: { ".nex/memory/own.md": "Own", ".env": "PASSWORD=1" } });
  writeFiles(folder, { "elsewhere/rules.md": "Private" });
  symlinkSync("../../.env", join(repo, ".nex/memory/link.md"));
  symlinkSync(join(folder, "elsewhere"), join(repo, ".work"));
  expect(await call("move-in")).toMatchObject({
    imported: [".nex/memory/own.md: own"],
    skipped: [
      ".nex/memory/link.md: it is a link to a file outside .nex.",
      expect.stringMatching(/^.work: it is a link to \S+elsewhere. To follow it: baton import \S+\.work$/),
    ],
  });
  expect((await call("import", { file: ".work" })).imported).toEqual([".work/rules.md"]);
});

test("imported settings grant nothing, and those that could not work are named", async () => {
  const { call, read } = await createApp({
    files: {
      ...WORK,
      ".nex/config.json": JSON.stringify({ mode: "full-access", webSearchUrl: "http://127.0.0.1/" }),
      ".work/routing.json": JSON.stringify({ default: "nobody", prefer: ["codex"], weights: {} }),
    },
  });
  const { skipped, needsTrust } = await call("move-in");
  expect(skipped.join("\n")).toMatch(/"webSearchUrl" has no effect.*\n.*no agent "nobody".*\n.*no "weights"/);
  expect(JSON.parse(read(".baton/config.json"))).toEqual({ mode: "full-access", routing: { prefer: ["codex"] } });
  expect([needsTrust, (await call("open", { task: 1 })).mode]).toEqual([true, "ask"]);
});

test("an exported task takes the agent and the stricter mode of its new home, and names its spec's checks", async () => {
  const { call, callAndWait, repo, open, addAgent, settings } = await createApp({ files: NEX });
  await call("move-in");
  const archive = await call("export");
  const spec = { revisions: [{ number: 1, text: "## Done when\n- `true`", author: "a" }], approved: 1, wanted: false };
  writeFiles(repo, { "tasks.json": JSON.stringify({ ...archive, tasks: [{ ...archive.tasks[0], id: 99, spec }] }) });
  addAgent("beta").always(say("A plan."));
  settings({ mode: "observe", routing: { default: "beta" } });
  expect((await call("import", { file: "tasks.json" })).tasks).toEqual([6]);
  expect(await open(6)).toMatchObject({
    mode: "observe",
    spec: { status: "approved" },
    warnings: ["It was imported with these checks: true"],
  });
  expect((await callAndWait("rerun", { task: 6 })).runs[1]).toMatchObject({ agent: "beta", role: "work" });
});

test("a phone or Telegram hears of an imported task only once something happens to it", async () => {
  const { call, callAction, repo } = await createApp({ files: WORK });
  await call("move-in");
  const archive = await call("export");
  writeFiles(repo, { "tasks.json": JSON.stringify({ ...archive, tasks: [{ ...archive.tasks[0], id: 99 }] }) });
  await call("import", { file: "tasks.json" });
  await call("reopen", { task: 2 });
  const told: number[] = [];
  await callAction({
    ...importFromOtherTools,
    output: z.null(),
    async run(_input, context) {
      const stop = new AbortController();
      context.app.store.collection(NOTIFIED_UP_TO).set("test", 0);
      const service = { context: { ...context, signal: stop.signal }, report: expect.unreachable };
      await notifyOnChanges(service, "test", async (task) => {
        told.push(task);
        stop.abort();
      });
      return null;
    },
  });
  expect(told).toEqual([2]);
});
