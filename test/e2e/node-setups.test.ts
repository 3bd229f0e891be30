import { cpSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { jetstreamManager } from "@nats-io/jetstream";
import { expect, test } from "vitest";
import manifest from "../../package.json" with { type: "json" };
import { addressOf } from "../../src/features/nodes/broker.js";
import { connectToBroker } from "../../src/features/nodes/connection.js";
import { startCluster } from "../support/cluster.js";
import { ROOT } from "../support/environment.js";
import { commitFiles, git } from "../support/files.js";
import { say, shell, write } from "../support/model/replies.js";
import { createHome } from "../support/nodes.js";
import { scratchFolder } from "../support/scratch.js";

test("an operator's cluster works with .creds files, and a task outlives the server that leads its queue", async () => {
  const cluster = await startCluster();
  const home = await createHome({ cluster, files: { "old/x": "x" } });
  const node = await home.addNode("big");
  node.model.script(write("a.txt", "a"), shell("rm -rf old ~/stale"), say("Done."));
  expect(await home.json("new", "Write a", "--node", "big", "--wait")).toMatchObject({ state: "needs_you" });

  const connection = await connectToBroker({ url: cluster.url, credentials: await cluster.addUser("admin") }, "admin");
  const streams = await (await jetstreamManager(connection)).streams.list().next();
  await connection.close();
  expect(streams.map(({ config }) => config.num_replicas)).toEqual([3, 3, 3]);
  const { leader } = streams.find(({ config }) => config.name === "BATON").cluster;
  await cluster.servers.find(({ name }) => name === leader).kill();

  expect(await home.answerAll("allow")).toMatchObject({ state: "ready", runs: [{ changedFiles: ["a.txt", "old/x"] }] });
  await home.json("accept", 1);
  expect(home.read("a.txt")).toBe("a");

  const joining = async (...options) =>
    (await node.baton("node", "join", cluster.url, "--name", "other", ...options)).stderr;
  expect(await joining()).toContain("refused the credentials");
  expect(await joining("--credentials", "none.creds")).toContain("There is no file none.creds");
  expect(await joining("--credentials", "README.md")).toContain("README.md is not a NATS .creds file");
});

function olderBaton() {
  const dist = join(scratchFolder(), "dist");
  cpSync(join(ROOT, "dist"), dist, { recursive: true });
  symlinkSync(join(ROOT, "node_modules"), join(dist, "node_modules"));
  const file = join(dist, "chunks.txt");
  writeFileSync(file, readFileSync(file, "utf8").replaceAll(`version:"${manifest.version}"`, 'version:"0.0.1"'));
  return join(dist, "cli.js");
}

test("a node of another version gets no work, and both versions are named", async () => {
  const home = await createHome();
  await home.addNode("old", { host: { cli: olderBaton() } });
  const fault = `runs Baton 0.0.1, and this is ${manifest.version}. Update the older one.`;
  expect((await home.baton("node", "list")).stdout).toContain(fault);
  expect(await home.baton("new", "Go", "--node", "auto")).toMatchObject({
    code: 1,
    stderr: expect.stringContaining(fault),
  });
  expect(await home.json("list")).toEqual([]);
});

test("a shallow clone reaches a node with a history that git can read", async () => {
  const home = await createHome();
  for (const text of ["one", "two"]) commitFiles(home.repo, { "a.txt": text }, text);
  const cwd = join(home.folder, "shallow");
  git(
    home.folder,
    "clone",
    "--depth=1",
    "-c",
    "user.name=Test",
    "-c",
    "user.email=test@example.com",
    `file://${home.repo}`,
    cwd,
  );
  await home.addNode("big", { prepare: (it) => it.scriptAgent("git log --format=%s > log.txt") });
  await home.start(["new", "Log", "--node", "big", "--agent", "script", "--wait"], { cwd });
  await home.json("accept", 1);
  expect(home.read("log.txt", cwd)).toBe("two\n");
});

test("a hub that is running moves to the server that nodes.url comes to name", async () => {
  const [home, other] = [await createHome(), await createHome()];
  const writing = { prepare: (it) => it.scriptAgent("touch a.txt") };
  const runOn = (node) => home.json("new", "Write", "--node", node, "--agent", "script", "--wait");
  await Promise.all([home.addNode("one", writing), other.addNode("two", writing)]);
  await runOn("one");
  const { pid } = home.hub().process;
  home.settings({ nodes: { url: addressOf(other.broker(), "hub").url } });
  expect(await runOn("two")).toMatchObject({ state: "ready", runs: [{ node: "two" }] });
  expect(home.hub().process.pid).toBe(pid);
});
