import { expect, test } from "vitest";
import { writeFiles } from "../support/files.js";
import { say, write } from "../support/model/replies.js";
import { withBot } from "../support/telegram.js";
import { createWorld } from "../support/world.js";

const BUNDLE = {
  version: 1,
  repository: "app",
  spec: "Add a cache",
  done: ["The interface"],
  remaining: ["Eviction"],
  risks: ["Stale reads"],
};

async function outsideWorker(world, more) {
  const { url, token } = await world.json("handoff");
  async function post(route, body, bearer = token) {
    const response = await fetch(new URL(route, `${url}/`), {
      method: "POST",
      headers: { authorization: `Bearer ${bearer}` },
      body: typeof body === "string" ? body : JSON.stringify(body),
    });
    return { status: response.status, ...(await response.json()) };
  }
  const { binding } = await post("bind", { worker: "desk", repository: "app", ...more });
  return {
    post,
    beat: () => post("heartbeat", { binding }),
    report: (sequence, type, text) => post("events", { binding, sequence, type, text }),
    offer: (bundle = BUNDLE) => post("bundle", { binding, bundle }),
  };
}

async function withHub() {
  const world = await createWorld({ agents: [] });
  await world.json("repo", "add", "--name", "app");
  await world.startHub();
  return world;
}

test("desk to Telegram: the work is taken while the worker is busy, and goes on when it completes", async () => {
  const { world, telegram } = await withBot({ agents: [] });
  world.model.script(write("cache.txt", "evicts\n"), say("Eviction is in."));
  const worker = await outsideWorker(world);
  await worker.report(1, "progress", "Halfway");
  expect(await world.json("list")).toMatchObject([
    { state: "working", agent: "desk", handoff: { progress: "Halfway" } },
  ]);
  const { request } = await worker.report(2, "approval", "Drop the old table");
  telegram.press(await telegram.hears(/Drop the old table/), "Approve");
  await expect.poll(worker.beat).toMatchObject({ answers: [{ request, answer: { type: "allow" } }] });
  await worker.report(3, "blocker", "Which size?");
  await world.json("answer", 1, "Small");
  expect((await worker.beat()).answers[1].answer.text).toBe("Small");

  await worker.offer();
  await telegram.hears(/Take over from desk: Add a cache/);
  await telegram.say("/handoff show", /Risks:\n- Stale reads/);
  await telegram.say("/accept", /carries on when it finishes/);
  expect([(await world.open()).state, world.model.requests]).toEqual(["working", []]);
  expect((await worker.report(4, "completed", "Over to you")).instruction).toBe("stop");
  await telegram.hears(/Write: cache.txt/);
  await telegram.say("/approve", /Approved/);
  await telegram.hears(/Task 1 is ready/);
  expect(world.model.requests[0].text).toMatch(/Handed over by desk[\s\S]*Remaining:\n- Eviction[\s\S]*Small/);
  expect(world.read("cache.txt")).toBe("evicts\n");
});

test("one command offers the desk's work to Telegram, where a button takes it", async () => {
  const { world, telegram } = await withBot({ agents: [] });
  writeFiles(world.repo, { "__init__.py": "half done\n" });
  world.model.script(say("Eviction is in."));
  expect(await world.baton("handoff", "--done", "The interface")).toMatchObject({ code: 2, stdout: "" });
  const { stdout } = await world.baton("handoff", "Add a cache", "--done", "Get, set", "--remaining", "Eviction");
  expect(stdout).toContain("Task 1 is on offer, and goes to Telegram.");
  const offer = await telegram.hears(/Take over from the desk: Add a cache/);
  expect(offer.text).toMatch(/Done:\s+• Get, set\s+Remaining:\s+• Eviction\s+Uncommitted: __init__.py/);
  telegram.press(offer, "Take it over");
  await telegram.hears(/Task 1 is ready\nEviction is in/);
});

test("an outside worker's handoff goes to the default agent", async () => {
  const world = await withHub();
  world.scriptAgent("echo Carried on");
  world.settings({ routing: { default: "script" } });
  const worker = await outsideWorker(world);
  await worker.report(1, "completed", "Done");
  await worker.offer();
  await world.json("mode", 1, "full-access");
  await world.json("accept", 1);
  expect((await world.wait()).runs).toMatchObject([{ agent: "script", outcome: "succeeded" }]);
});

test("bad input makes no task, and a duplicate no second one", async () => {
  const world = await withHub();
  const worker = await outsideWorker(world);
  const refusals = [
    [worker.post("bind", {}, "wrong"), 401, /token/],
    [worker.post("/api/actions/allow", { task: 1 }), 401, /token/],
    [worker.post("bind", { worker: "desk", repository: "other" }), 400, /no repository "other"/],
    [worker.post("bundle", "{"), 400, /not JSON/],
    [worker.post("heartbeat", { binding: "x" }), 409, /Bind first/],
    [worker.offer({ ...BUNDLE, spec: "x".repeat(300_000) }), 413, /256 KB/],
    [worker.offer({ ...BUNDLE, version: 2 }), 400, /bundle.version must be 1/],
    [worker.offer({ ...BUNDLE, conversation: { agent: "nobody", id: "1" } }), 400, /no agent "nobody"/],
    [worker.report(2, "progress", "Early"), 409, /next must be 1/],
  ];
  for (const [answer, status, error] of refusals)
    expect(await answer).toEqual({ status, error: expect.stringMatching(error) });
  expect(await world.json("list", "--all")).toEqual([]);

  await worker.report(1, "completed", "Done");
  expect(await worker.report(1, "completed", "Done")).toMatchObject({ duplicate: true });
  expect(await worker.report(2, "progress", "Late")).toMatchObject({ status: 409 });
  const offers = await Promise.all([worker.offer(), worker.offer()]);
  expect([...offers, await (await outsideWorker(world)).offer()].map(({ task }) => task)).toEqual([1, 1, 1]);
  world.model.script(say("Carried on."));
  await world.json("accept", 1);
  expect(await world.wait()).toMatchObject({ runs: [{ result: "Carried on." }] });
  expect(await world.json("list", "--all")).toHaveLength(1);
});

test("an expired lease is shown, and a rejected offer tells the worker to stop", async () => {
  const world = await withHub();
  const [quiet, rejected] = [await outsideWorker(world), await outsideWorker(world)];
  await quiet.report(1, "progress", "Starting");
  world.withDatabase((db) =>
    db.exec(
      "UPDATE repo_data SET value = json_set(value, '$.expiresAt', unixepoch() * 1000 - 1) WHERE topic = 'binding' AND value ->> 'task' = 1",
    ),
  );
  expect(await world.wait()).toMatchObject({
    state: "failed",
    handoff: { status: "expired" },
    failure: { message: expect.stringContaining("lease of desk expired") },
  });
  expect((await quiet.beat()).error).toContain("expired");
  await rejected.offer();
  expect(await world.json("reject", 2)).toMatchObject({ state: "done" });
  expect((await rejected.beat()).instruction).toBe("stop");
});
