import { randomBytes } from "node:crypto";
import { expect, onTestFinished, test } from "vitest";
import { connectToBroker, NodeConnection } from "../../src/features/nodes/connection.js";
import { selfSigned, writeFiles } from "../support/files.js";
import { hang, say, shell, write } from "../support/model/replies.js";
import { twoHosts } from "../support/namespaces.js";
import { createHome } from "../support/nodes.js";
import { latch, present } from "../support/world.js";

const held = (gate, reply) => () => gate.opened.then(() => reply);
const events = async (home, id = 1) => JSON.parse((await home.baton("log", id, "--json")).stdout);

test("Claude Code on a node goes through a permission, a repair and accept, under home's rules", async () => {
  const home = await createHome({
    files: { "big.txt": randomBytes(400_000).toString("hex"), "old/x": "x" },
    settings: {
      setup: 'case "$PWD" in *-base) ;; *) echo set >> ../setups;; esac',
      rules: [{ command: "touch denied", decision: "deny" }],
    },
  });
  const [big] = [await home.addNode("big", { agents: ["claude"] }), await home.addNode("small")];
  expect(await home.json("node", "list")).toMatchObject([
    { name: "big", free: 2, agents: ["claude-code", "builtin"] },
    { name: "small" },
  ]);
  expect((await home.baton("new", "Go", "--node", "small", "--agent", "claude")).stderr).toContain(
    'small has no agent "claude-code"',
  );
  expect((await home.baton("new", "Go", "--node", "none")).stderr).toContain("No node named none");

  big.model.script(
    write("a.txt", "wrong\n"),
    shell("touch denied"),
    shell("rm -rf old ~/stale"),
    say("Done."),
    write("a.txt", "right\n"),
    say("Fixed."),
    say("Second."),
  );
  const asking = await home.json(
    "new",
    "Write a",
    "--node",
    "auto",
    "--agent",
    "claude",
    "--check",
    "grep right a.txt",
    "--wait",
  );
  expect(asking).toMatchObject({ state: "needs_you", node: "big", requests: [{ summary: "Run: rm -rf old ~/stale" }] });
  expect([(await home.baton("diff", 1)).stdout, (await home.baton()).stdout]).toEqual([
    expect.stringContaining("+wrong"),
    expect.stringContaining("claude-code on big"),
  ]);
  expect(await home.answerAll("allow")).toMatchObject({
    state: "ready",
    runs: [
      { node: "big", checks: [{ passed: false }] },
      { node: "big", role: "repair", continuity: "resumed", checks: [{ passed: true }] },
    ],
  });
  expect(big.read("nodes/big/worktrees/setups", big.env.BATON_HOME)).toBe("set\n");
  await home.json("accept", 1);
  expect([home.read("a.txt"), present(home.repo, "old", "denied")]).toEqual(["right\n", []]);
  expect((await home.baton("audit", "verify")).code).toBe(0);

  await home.json("new", "Again", "--node", "big", "--wait");
  const [first, , second] = [...big.said.matchAll(/(\d+) bytes/g)].map(([, bytes]) => Number(bytes));
  expect([first > 400_000, second < 2000]).toEqual([true, true]);
  await home.json("node", "drain", "big");
  expect((await big.running).stdout).toBe("big has left.\n");
  expect(await home.json("node", "list")).toMatchObject([{ name: "small" }]);
});

test("a race spreads its candidates, and a note, a steer and a stop reach a node", async () => {
  const home = await createHome();
  const writing = (text) => ({ prepare: (it) => it.scriptAgent(`echo ${text} > a.txt`) });
  const nodes = [await home.addNode("one", writing("good")), await home.addNode("two", writing("bad"))];
  const race = await home.json(
    "race",
    "Write a",
    "--agents",
    "script,script",
    "--node",
    "auto",
    "--check",
    "grep good a.txt",
    "--wait",
  );
  expect(race).toMatchObject({
    state: "ready",
    race: { winner: 1 },
    runs: [{ node: "one" }, { node: "two", failure: { kind: "checks" } }],
  });
  await home.json("accept", 1);
  expect(home.read("a.txt")).toBe("good\n");

  const { model } = nodes[0];
  model.script(shell("rm -rf ~/stale"), hang());
  await home.json("new", "Wait", "--node", "one", "--agent", "builtin", "--wait");
  await home.json("steer", 2, "Mind the gap");
  await home.json("reject", 2, "Not that");
  await expect.poll(() => model.requests.at(-1).text).toMatch(/Not that[\s\S]*Mind the gap/);
  expect(await home.json("stop", 2)).toMatchObject({ failure: { message: "It was stopped on request." } });
  await expect.poll(nodes[0].owners).toEqual([]);
});

test("with the hub and then the broker killed, the run goes on and its events arrive in order and once", async () => {
  const home = await createHome();
  const node = await home.addNode("big");
  const [first, second] = [latch(), latch()];
  node.model.script(
    held(first, [say("One"), write("1.txt", "1")]),
    held(second, [say("Two"), write("2.txt", "2")]),
    say("Three"),
  );
  await home.json("new", "Count", "--node", "big");
  await expect.poll(() => node.model.requests.length).toBe(1);
  process.kill(home.hub().process.pid, "SIGKILL");
  first.open();
  await expect.poll(() => node.model.requests.length).toBe(2);
  process.kill(home.broker().process.pid, "SIGKILL");
  second.open();
  await expect.poll(node.owners).toEqual([]);
  expect(home.peek().runs[0].result).toBeNull();

  expect(await home.wait()).toMatchObject({ state: "ready", runs: [{ changedFiles: ["1.txt", "2.txt"] }] });
  expect((await events(home)).filter(({ type }) => type === "trace.message").map(({ text }) => text)).toEqual([
    "One",
    "Two",
    "Three",
  ]);
});

test("when a node dies, the task goes on elsewhere from its last checkpoint", async () => {
  const home = await createHome({ graceSeconds: 4 });
  const [one, two] = [await home.addNode("one"), await home.addNode("two")];
  one.model.script(write("half.txt", "half"), hang());
  two.model.script(shell("cp half.txt whole.txt"), say("Finished."));
  await home.json("new", "Do both halves", "--node", "one");
  await expect.poll(() => home.peek().runs[0]?.changedFiles).toEqual(["half.txt"]);
  one.kill();
  expect(await home.wait()).toMatchObject({
    failure: { kind: "interrupted", message: expect.stringContaining("one has gone silent") },
  });
  expect((await home.json("rerun", 1, "--node", "two", "--wait")).runs[1]).toMatchObject({
    node: "two",
    continuity: "briefed",
    changedFiles: ["whole.txt"],
  });
  expect(two.model.requests[0].text).toMatch(/Do both halves[\s\S]*half.txt/);
});

test("a node whose link was cut cannot write to a task that has moved on", async () => {
  const { near, far, cut, mend } = await twoHosts();
  const home = await createHome({ host: near, graceSeconds: 4 });
  const script = 'echo early > a.txt; until [ -e "$HOME/go" ]; do sleep 0.1; done; echo late > a.txt';
  const node = await home.addNode("far", { host: far, prepare: (it) => it.scriptAgent(script) });
  await home.json("new", "Write", "--node", "far", "--agent", "script");
  await expect.poll(() => home.peek().runs[0]?.changedFiles).toEqual(["a.txt"]);
  cut();
  writeFiles(node.env.HOME, { go: "" });
  expect(await home.wait()).toMatchObject({ failure: { kind: "interrupted" } });
  await expect.poll(node.owners).toEqual([]);
  home.scriptAgent("cp a.txt b.txt");
  const moved = await home.json("rerun", 1, "--node", "local", "--wait");

  mend();
  // A later task can end only when home has dealt with all that the node sent before.
  await expect.poll(() => home.json("node", "list")).toHaveLength(1);
  expect(await home.json("new", "Again", "--node", "far", "--agent", "script", "--wait")).toMatchObject({
    state: "ready",
  });
  expect((await home.open()).runs).toEqual(moved.runs);
  await home.json("accept", 1);
  expect([home.read("a.txt"), home.read("b.txt")]).toEqual(["early\n", "early\n"]);
});

test("a node reaches only its own subjects, over TLS, and what it forges has no effect", async () => {
  const { cert, key } = selfSigned();
  const home = await createHome({ server: ["--cert", cert, "--key", key] });
  const trusting = { options: ["--ca", cert] };
  const [one, two] = [await home.addNode("one", trusting), await home.addNode("two", trusting)];
  const wrong = await one.baton("node", "join", one.url.replace(/:p\w+@/, ":wrong@"), "--name", "other", "--ca", cert);
  expect(wrong.stderr).toContain("refused the credentials");
  one.model.script(hang());
  await home.json("new", "Wait", "--node", "one");
  await expect.poll(() => one.model.requests.length).toBe(1);
  const id = home.withDatabase((db) =>
    db.prepare("SELECT repo FROM repo_data WHERE topic = 'placement'").pluck().get(),
  );
  const [own, other] = await Promise.all([
    connectToBroker({ url: one.url, ca: cert }, "one"),
    connectToBroker({ url: two.url, ca: cert }, "two"),
  ]);
  onTestFinished(() => Promise.all([own.close(), other.close()]));

  for (const subject of [
    "baton.from.one",
    "baton.to.two",
    "$KV.baton-nodes.one",
    "$JS.API.CONSUMER.MSG.NEXT.BATON.to-one",
    "$JS.API.STREAM.MSG.GET.BATON",
    "$JS.API.STREAM.MSG.GET.OBJ_baton-one",
  ])
    await expect(other.request(subject, "{}")).rejects.toThrow(/Permissions Violation/);
  await new NodeConnection(other).send("baton.from.two", "a", {
    id,
    events: [{ seq: 1e6, type: "run.reported", result: "Forged" }],
  });
  const forged = [
    { type: "task.ended", ending: { how: "accepted" } },
    { type: "task.configured", choices: { mode: "full-access" } },
    { type: "trace.notice", text: "Last" },
  ];
  await new NodeConnection(own).send("baton.from.one", "b", { id, tree: "../../HEAD", events: [] });
  await new NodeConnection(own).send("baton.from.one", "c", {
    id,
    events: forged.map((it, at) => ({ ...it, seq: 1e6 + at })),
  });
  await expect.poll(async () => (await events(home)).at(-1).text).toBe("Last");
  expect(await home.open()).toMatchObject({ state: "working", mode: "active", runs: [{ result: null }] });
});

test("invitations made at once all work", async () => {
  const home = await createHome();
  const invited = await Promise.all(["a", "b", "c"].map((name) => home.json("node", "invite", name)));
  for (const { url, name } of invited) await (await connectToBroker({ url }, name)).close();
  expect(Object.keys(home.broker().passwords).sort()).toEqual(["a", "b", "c", "hub"]);
});
