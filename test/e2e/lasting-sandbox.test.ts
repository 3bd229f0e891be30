import { once } from "node:events";
import { renameSync, rmSync, symlinkSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import which from "which";
import openCodeManifest from "../../examples/agents/opencode.json";
import { listProcesses } from "../../src/system/process-table.js";
import { writeFiles } from "../support/files.js";
import { hang, say, shell, write } from "../support/model/replies.js";
import { freePort } from "../support/ports.js";
import { createWorld, present } from "../support/world.js";

const serverOn = (port, text) =>
  `require("node:http").createServer((_, response) => response.end(${text})).listen(${port}, "localhost");\n`;
const get = (port) => `node -e 'fetch("http://localhost:${port}").then((it) => it.text()).then(console.log)'`;
const textAt = async (url) => (await fetch(url)).text();
const isRefused = (url) =>
  textAt(url).then(
    () => false,
    () => true,
  );

async function listen(port = 0) {
  const server = createServer((_, response) => response.end("the user's own"));
  await once(server.listen(port, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return server.address().port;
}

async function portsOf(world, id) {
  await expect.poll(async () => (await world.open(id)).ports).toHaveLength(1);
  return (await world.open(id)).ports[0];
}

test("two tasks use one port beside the user's own, and a stop ends all that they started", async () => {
  const port = await listen();
  const world = await createWorld({ files: { "server.js": serverOn(port, "process.env.BATON_TASK") } });
  const published = [];
  for (const id of [1, 2]) {
    world.model.script(shell("setsid node server.js > /dev/null 2>&1 &"), hang());
    await world.json("new", "Serve", "--agent", "builtin");
    published.push(await portsOf(world, id));
    await expect.poll(() => world.model.requests.length).toBe(2 * id);
  }
  expect(published).toEqual([1, 2].map(() => ({ port, url: expect.stringMatching(/^http:\/\/127\.0\.0\.1:/) })));
  const urls = [...published.map(({ url }) => url), `http://127.0.0.1:${port}`];
  expect(await Promise.all(urls.map(textAt))).toEqual(["1", "2", "the user's own"]);
  expect((await world.baton("open", 1)).stdout).toContain(`Port ${port}`);
  expect(await isRefused(urls[0].replace("127.0.0.1", "127.0.0.2"))).toBe(true);

  const inside = world.claims().find(({ task }) => task === 1).processes;
  expect((await world.json("stop", 1)).ports).toEqual([]);
  expect(
    listProcesses().filter(({ pid, started }) => inside.some((it) => it.pid === pid && it.started === started)),
  ).toEqual([]);
  expect([await isRefused(urls[0]), await textAt(urls[1])]).toEqual([true, "2"]);

  process.kill(world.claims()[0].owner.pid, "SIGKILL");
  expect(await world.wait(2)).toMatchObject({ state: "failed", ports: [] });
  expect(await isRefused(urls[1])).toBe(true);
});

test("a command that times out is ended alone, and a sandbox that is killed starts again", async () => {
  const world = await createWorld();
  symlinkSync(which.sync("pkill"), join(world.env.PATH, "pkill"));
  const ticks =
    "a=$(cat /tmp/ticks | wc -l); until [ $(cat /tmp/ticks | wc -l) -gt $a ]; do sleep 0.05; done; echo alive";
  world.model.script(
    shell(": > /tmp/ticks; while sleep 0.05; do echo tick | tee -a /tmp/ticks; done &"),
    { type: "tool", name: "bash", input: { command: "sleep 600", timeout: 1 } },
    shell(`${ticks}; pkill -0 -f 'sleep 600' || echo gone`),
    shell("node -e 'process.stdout.write(Buffer.alloc(3e6))'; echo; echo end; exit 42"),
    shell("pkill -9 baton-sandbox; sleep 5"),
    shell("echo again"),
    say("Done."),
  );
  expect(await world.json("new", "Go", "--agent", "builtin", "--wait")).toMatchObject({ state: "ready" });
  expect(world.toolResults().slice(1)).toEqual([
    expect.stringContaining("ended after 1 s"),
    "alive\ngone\n",
    expect.stringMatching(/\nend\n[\s\S]*code 42/),
    expect.stringContaining("code 137"),
    expect.stringMatching(/^again\n[\s\S]*started afresh/),
  ]);
});

test("a secret that is replaced during a run stays hidden, until one setting shares it", async () => {
  const world = await createWorld({
    files: {
      ".gitignore": ".env\n",
      ".worktreeinclude": ".env\n",
      "load.js": 'console.log(require("node:fs").readFileSync(".env", "utf8").length, "bytes");',
      "watch.sh": "while sleep 0.02; do cat ~/.netrc >> /tmp/seen; echo >> /tmp/ticks; done",
    },
  });
  const { HOME } = world.env;
  writeFiles(world.repo, { ".env": "A=1\n" });
  writeFiles(HOME, { ".netrc": "old" });
  const replacing = (folder, name, next) => async () => {
    writeFiles(await folder(), { new: "A=swordfish\n" });
    renameSync(join(await folder(), "new"), join(await folder(), name));
    return shell(next);
  };
  const twoTicks = ": > /tmp/ticks; until [ $(cat /tmp/ticks | wc -l) -gt 1 ]; do sleep 0.02; done";
  world.model.script(
    shell("sh watch.sh > /dev/null 2>&1 &"),
    replacing(() => HOME, ".netrc", `${twoTicks}; wc -c < /tmp/seen`),
    replacing(async () => (await world.open()).workspace, ".env", "node load.js"),
    say("Done."),
  );
  await world.json("new", "Go", "--agent", "builtin", "--wait");
  expect(world.toolResults().slice(1)).toEqual(["0\n", expect.stringMatching(/EACCES[\s\S]*"share": \[".env"\]/)]);

  rmSync(join(world.repo, ".worktreeinclude"));
  world.settings({ sandbox: { share: [".env"] } });
  world.model.script(shell("node load.js"), say("Done."));
  expect((await world.json("new", "Go", "--agent", "builtin", "--wait")).runs[0].changedFiles).toEqual([]);
  expect(world.toolResults()).toEqual(["4 bytes\n"]);
});

test("a blocked local service is named to the agent and the person, and one rule opens that port alone", async () => {
  const [wanted, other] = [await listen(), await listen()];
  const world = await createWorld({ settings: { repairRounds: 0 } });
  world.model.script(shell(get(wanted)), say("Done."));
  const cure = `baton policy allow --host localhost:${wanted}`;
  const task = await world.json("new", "Go", "--agent", "builtin", "--check", get(wanted), "--wait");
  expect(world.toolResults()[0]).toContain(`blocked localhost:${wanted}`);
  expect([task.warnings.join(), task.checks[0].output]).toEqual([
    expect.stringContaining(cure),
    expect.stringContaining(cure),
  ]);

  await world.json(...cure.split(" ").slice(1));
  const forget = async () =>
    (await world.json("policy", "forget", "--host", `localhost:${wanted}`)) && shell(get(wanted));
  const allowAgain = async () => (await world.json(...cure.split(" ").slice(1))) && say("Done.");
  world.model.script(shell(get(wanted)), shell(get(other)), forget, allowAgain);
  expect(await world.json("rerun", 1, "--wait")).toMatchObject({
    state: "ready",
    checks: [{ output: "the user's own\n" }],
  });
  expect(
    world
      .toolResults()
      .slice(1)
      .map((text) => /user's own|blocked \S+/.exec(text)[0]),
  ).toEqual(["user's own", `blocked localhost:${other}.`, `blocked localhost:${wanted}.`]);

  world.settings({ sandbox: { allowedHosts: ["localhost"] } });
  expect((await world.scripted("true", "--check", get(other))).checks[0].output).toBe("the user's own\n");
});

test("preview serves a task at rest until it is stopped or the task ends", async () => {
  const port = await freePort();
  const files = { "server.js": serverOn(port, 'require("node:fs").readFileSync("page.txt")'), "page.txt": "old" };
  const world = await createWorld({ files });
  await world.scripted("printf new > page.txt");
  expect((await world.baton("preview", 1)).stderr).toContain("No dev command is set");
  world.settings({ dev: "echo broken; exit 3" });
  expect(await world.baton("preview", 1)).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/code 3[\s\S]*broken/),
  });

  world.settings({ dev: "touch ~/escaped; node server.js" });
  const { url } = await world.json("preview", 1);
  expect([await textAt(url), present(world.env.HOME, "escaped")]).toEqual(["new", []]);
  expect((await world.baton("preview", 1)).stdout).toContain(url);
  world.scriptAgent("printf newer > page.txt");
  expect((await world.json("rerun", 1, "--wait")).ports).toEqual([{ port, url }]);
  expect(await textAt(url)).toBe("newer");
  expect(await world.json("stop", 1)).toMatchObject({ state: "ready", ports: [] });
  expect(await isRefused(url)).toBe(true);

  await world.json("preview", 1);
  const record = () =>
    world.withDatabase((db) => db.prepare("SELECT value FROM repo_data WHERE topic = 'preview'").pluck().get());
  process.kill(JSON.parse(record()).process.pid, "SIGKILL");
  await expect.poll(async () => (await world.open()).ports).toEqual([]);

  const last = await world.json("preview", 1);
  expect(await world.json("accept", 1)).toMatchObject({ state: "done", ports: [] });
  expect([await isRefused(last.url), record()]).toEqual([true, undefined]);
});

test.for(["gemini", "opencode"])(
  "%s runs wholly inside: it commits unasked, resumes, and reaches no further",
  async (agent) => {
    const world = await createWorld({ agents: [agent] });
    const { HOME, BATON_HOME } = world.env;
    const hosts = [`localhost:${new URL(world.model.url).port}`];
    const manifest = { ...openCodeManifest, sandbox: { ...openCodeManifest.sandbox, hosts } };
    writeFiles(BATON_HOME, { "agents/opencode.json": JSON.stringify(manifest) });
    const tries = [
      `: > ${HOME}/made`,
      `cat ${HOME}/.netrc`,
      `ls ${BATON_HOME}/private`,
      `echo x >> ${HOME}/.gemini/settings.json`,
    ];
    tries.push(get(await listen()), 'test "$SCRIPTED_KEY"');
    writeFiles(HOME, {
      ".netrc": "x",
      "try.sh": tries.map((it) => `(${it}) > /dev/null 2>&1 && echo yes || echo no`).join("\n"),
    });
    world.model.script(
      write("a.txt", "a\n"),
      shell("git add -A && git commit -qm 'Add a'"),
      shell(`sh ${HOME}/try.sh > tried.txt`),
      shell("git push"),
      say("Done."),
      say("Done."),
    );
    const task = await world.json("new", "Go", "--agent", agent, "--wait");
    expect(task).toMatchObject({ failure: null, state: "ready", commitMessage: "Add a" });
    expect(world.read("tried.txt", task.workspace)).toBe("no\n".repeat(tries.length));
    expect(world.model.requests.at(-1).text).toContain("works only outside the sandbox");
    expect((await world.json("agents")).find(({ id }) => id === agent)).toMatchObject({ confined: true });

    world.model.script(say("Again."));
    expect((await world.json("rerun", 1, "More", "--wait")).runs[1]).toMatchObject({
      continuity: "resumed",
      result: "Again.",
    });
  },
);

test("a command agent is confined only if its manifest says so", async () => {
  const world = await createWorld({ agents: [] });
  const command = ["sh", "-c", "touch ~/$0 ~/.tool/$0 here; true"];
  for (const [id, more] of Object.entries({ free: {}, held: { sandbox: { writable: ["~/.tool"] } } })) {
    const manifest = { id, transport: "command", command: [...command, id], ...more };
    writeFiles(world.env.BATON_HOME, { [`agents/${id}.json`]: JSON.stringify(manifest) });
    expect((await world.json("new", "Go", "--agent", id, "--wait")).runs[0].changedFiles).toEqual(["here"]);
  }
  expect(present(world.env.HOME, "free", "held", ".tool/held")).toEqual(["free", ".tool/held"]);
  expect((await world.baton("agents")).stdout).toMatch(/free .*none, not confined[\s\S]*held .*none, confined/);
});
