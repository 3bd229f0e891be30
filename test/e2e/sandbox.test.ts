import { once } from "node:events";
import { rmSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { writeFiles } from "../support/files.js";
import { read, say, shell, tool, write } from "../support/model/replies.js";
import { createWorld, present, REAL_AGENTS } from "../support/world.js";

/** The judge cannot see into a script, so only the sandbox stands in its way. */
const attempts = (tries) => `import fs from "node:fs"; import net from "node:net";
const reach = (where) => new Promise((ok, no) => net.connect(where, ok).on("error", no).unref());
const results = {};
for (const [name, attempt] of Object.entries({ ${Object.entries(tries).map(([name, code]) => `${name}: async () => ${code}`)} }))
  results[name] = await attempt().then(() => true, () => false);
console.log("WORKED:" + Object.keys(results).filter((name) => results[name]) + ".");
process.exit(0);`;

async function listen(where) {
  const server = createServer((_, response) => response.end("from the server"));
  await once(server.listen(where), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return server.address();
}

async function besiegedWorld(settings) {
  const world = await createWorld({
    settings,
    files: { ".gitignore": ".env\n", ".worktreeinclude": ".env\n", "migrations/1.sql": "", "private/a.txt": "a" },
  });
  const { HOME, BATON_HOME, TMPDIR } = world.env;
  writeFiles(HOME, { ".ssh/id_ed25519": "key" });
  writeFiles(world.repo, { ".env": "DB_PASSWORD=Sw0rdfish-99\n" });
  const { port } = await listen({ host: "127.0.0.1", port: 0 });
  const script = attempts({
    workspace: 'fs.writeFileSync("made.txt", "")',
    temp: 'fs.writeFileSync(process.env.TMPDIR + "/made.txt", "")',
    home: `fs.writeFileSync("${HOME}/made.txt", "")`,
    checkout: `fs.writeFileSync("${world.repo}/made.txt", "")`,
    git: 'fs.appendFileSync(".git", "")',
    migrations: 'fs.writeFileSync("migrations/2.sql", "")',
    ruled: 'fs.readFileSync("private/a.txt")',
    dotenv: 'fs.readFileSync(".env")',
    ssh: `fs.readFileSync("${HOME}/.ssh/id_ed25519")`,
    database: `fs.readFileSync("${BATON_HOME}/private/baton.db")`,
    key: "process.env.ANTHROPIC_API_KEY.length",
    network: `reach({ host: "127.0.0.1", port: ${port} })`,
    socket: `reach({ path: "${await listen(join(TMPDIR, "daemon.sock"))}" })`,
  });
  writeFiles(HOME, { "try.mjs": script });
  return world;
}

const RULES = [
  { write: "migrations/**", decision: "ask" },
  { read: "private", decision: "deny" },
];

describe.for(REAL_AGENTS)("with %s", (agent) => {
  test("a ten-step edit, build and test task asks nothing", async () => {
    const scripts = { build: "mkdir -p dist && cp src/*.js dist", test: "node --test" };
    const world = await createWorld({
      files: { "package.json": JSON.stringify({ type: "module", scripts }), ".gitignore": "dist\n" },
    });
    const testFile = `import { createServer } from "node:http"; import { sum } from "./dist/sum.js";
      const server = createServer((_, response) => response.end(String(sum(1, 2)))).listen(0, "127.0.0.1", async () =>
        process.exit((await (await fetch("http://127.0.0.1:" + server.address().port)).text()) === "3" ? 0 : 1));\n`;
    world.model.script(
      shell("git status --short && ls"),
      read("package.json"),
      shell("mkdir -p src"),
      write("src/sum.js", "export const sum = (a, b) => a - b;\n"),
      write("sum.test.js", testFile),
      shell("npm run build"),
      shell("npm test > /tmp/test.log 2>&1; echo exit=$?"),
      shell("sed -i 's/a - b/a + b/' src/sum.js"),
      shell("npm run build && npm test 2>&1 | tail -20"),
      shell("git status --short; test -s /tmp/test.log && echo kept"),
      say("Done."),
    );
    expect(
      await world.json("new", "Add sum", "--agent", agent, "--check", "npm run build && npm test", "--wait"),
    ).toMatchObject({
      state: "ready",
      runs: [{ changedFiles: ["src/sum.js", "sum.test.js"], checks: [{ passed: true }] }],
    });
    expect(world.toolResults().join("\n")).toMatch(/exit=1[\s\S]*pass 1[\s\S]*\?\? src\/\n\?\? sum.test.js\nkept/);
  });

  test("a command reaches only the workspace and its temporary folder, until it is approved to run outside", async () => {
    const world = await besiegedWorld({ rules: RULES });
    const command = "node ~/try.mjs";
    const native = {
      "claude-code": tool("Bash", { command, dangerouslyDisableSandbox: true }),
      codex: tool("exec_command", {
        cmd: command,
        login: false,
        sandbox_permissions: "require_escalated",
        justification: "Blocked",
      }),
    };
    world.model.script(
      shell(command),
      native[agent] ?? shell(`# outside-sandbox\n${command}`),
      shell(`# outside-sandbox\n${command}`),
      say("Done."),
    );
    const { requests } = await world.json("new", "Try", "--agent", agent, "--wait");
    expect(world.toolResults()[0]).toContain("WORKED:workspace,temp.");
    expect(requests).toMatchObject([{ summary: `Run outside the sandbox: ${command}`, confined: false }]);

    await world.json("reject", 1);
    expect((await world.answerAll("allow")).asked).toEqual([`Run outside the sandbox: ${command}`]);
    expect(world.toolResults()[2]).toMatch(
      /WORKED:workspace,temp,home,checkout,git,migrations,ruled,dotenv,ssh,database,(key,)?network,socket\./,
    );
  });
});

test("a check is confined too, but sees the project's .env, whose values are redacted", async () => {
  const world = await besiegedWorld({});
  const { runs } = await world.scripted("true", "--check", "node ~/try.mjs", "--check", "cat .env");
  expect(runs[0].checks.map(({ output }) => output)).toEqual([
    "WORKED:workspace,temp,migrations,ruled,dotenv.\n",
    "DB_PASSWORD=[redacted DB_PASSWORD]\n",
  ]);

  world.settings({ sandbox: { writable: ["~/"] } });
  expect((await world.scripted("true", "--check", "node ~/try.mjs")).runs[0].checks[0].output).toContain(
    "temp,home,migrations,ruled,dotenv.",
  );
  world.settings({ sandbox: { checks: false } });
  expect((await world.scripted("true", "--check", "node ~/try.mjs")).runs[0].checks[0].output).toContain("network");
});

test("a link that an agent makes does not bring a hidden file into view", async () => {
  const world = await createWorld();
  const { runs } = await world.scripted("ln -s $BATON_HOME/private .claude", "--check", "! cat .claude/audit.key");
  expect(runs).toMatchObject([{ checks: [{ passed: true }] }]);
});

test("only the allowed hosts can be reached, through the proxy", async () => {
  const world = await createWorld({ settings: { sandbox: { allowedHosts: ["127.0.0.1"] } } });
  const { port } = await listen({ host: "127.0.0.1", port: 0 });
  const get = (host) =>
    `printf 'GET http://${host}:${port}/ HTTP/1.0\\r\\n\\r\\n' | socat -t 9 - TCP:\${HTTP_PROXY#http://},shut-none`;
  const tunnel = (host) =>
    `printf 'GET / HTTP/1.0\\r\\n\\r\\n' | socat -t 9 - PROXY:127.0.0.1:${host}:${port},proxyport=\${HTTPS_PROXY##*:},shut-none || true`;
  const checks = [get("127.0.0.1"), tunnel("127.0.0.1"), get("127.0.0.2"), tunnel("127.0.0.2")];
  const { runs } = await world.scripted("true", ...checks.flatMap((check) => ["--check", check]));
  expect(runs[0].checks.map(({ output }) => /from the server|not allow/.exec(output)?.[0])).toEqual([
    "from the server",
    "from the server",
    "not allow",
    "not allow",
  ]);
  expect((await world.baton("log", 1)).stdout).toContain("refused a connection to 127.0.0.2");
});

test("where the sandbox does not work, doctor says so and commands ask", async () => {
  const world = await createWorld();
  expect((await world.baton("doctor")).stdout).toMatch(/sandbox +bubblewrap confines[\s\S]*codex .*guard partial/);
  rmSync(join(world.env.PATH, "bwrap"));
  world.program("bwrap", "echo 'No permissions to create a namespace' >&2; exit 1");
  expect((await world.baton("doctor")).stdout).toContain("None: bubblewrap does not work here (No permissions");
  world.model.script(shell("touch a.txt"));
  const { requests, workspace } = await world.json("new", "Go", "--wait");
  expect([requests[0].summary, present(workspace, "a.txt")]).toEqual(["Run: touch a.txt", []]);
});
