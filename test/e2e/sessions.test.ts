// An ordinary day's work on each real agent, as a user with no privileges. It asks nothing beyond the one-time grants.

import { execFileSync } from "node:child_process";
import { existsSync, readdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import which from "which";
import { commitFiles, git, writeFiles, writeProgram } from "../support/files.js";
import { read, say, shell, write } from "../support/model/replies.js";
import { AS_NOBODY, startPostgres } from "../support/postgres.js";
import { npmRegistry, pythonIndex } from "../support/registries.js";
import { scratchFolder } from "../support/scratch.js";
import { CLI, createWorld, REAL_AGENTS } from "../support/world.js";

async function unprivilegedWorld(files, programs) {
  const [unshare, ...options] = AS_NOBODY;
  const cli = writeProgram(
    join(scratchFolder(), "baton"),
    `exec ${which.sync(unshare)} ${options.join(" ")} ${CLI} "$@"`,
  );
  const world = await createWorld({ files, cli });
  for (const [name, path] of Object.entries(programs)) symlinkSync(path, join(world.env.PATH, name));
  return world;
}

const system = (...names) => Object.fromEntries(names.map((name) => [name, which.sync(name)]));

/** Each step is a command or a call, or one of those with what its result must match. Returns what was asked. */
async function play(world, agent, steps, ...options) {
  const pairs = steps.map((step) => (Array.isArray(step) ? step : [step]));
  expect(pairs.length).toBeGreaterThanOrEqual(40);
  // A command prints its mark only if it succeeds.
  world.model.script(
    ...pairs.map(([it]) => (typeof it === "string" ? shell(`${it}\necho "status=$?"`) : it)),
    say("Done."),
  );
  await world.json("new", "Do the work", "--agent", agent, ...options);
  const task = await world.answerAll("allow");
  const results = world.toolResults();
  for (const [index, [step, expected]] of pairs.entries()) {
    const wanted = expected ?? (typeof step === "string" ? /status=0/ : /(?:)/);
    expect(results[index] ?? "", `step ${index + 1}: ${JSON.stringify(step)}`).toMatch(wanted);
  }
  expect(results).toHaveLength(pairs.length);
  expect(task).toMatchObject({ state: "ready", ports: [] });
  return task;
}

const server = (greeting) => `import { createServer } from "node:http";
import { greet } from "./greet.js";
const routes = { "/": () => greet("${greeting}"), "/health": () => "ok" };
createServer((request, response) => response.end(routes[request.url]?.() ?? "none")).listen(3000);
`;
const waitFor = (text, path = "") =>
  `for i in $(seq 100); do curl -s localhost:3000/${path} | grep -q '${text}' && break; sleep 0.1; done; curl -s localhost:3000/${path}`;

describe.for(REAL_AGENTS)("with %s", (agent) => {
  test("a Node web app: an install, a dev server and a build", async () => {
    const registry = await npmRegistry();
    const scripts = { dev: "node src/server.js", build: "mkdir -p dist && cp src/*.js dist", test: "node --test" };
    const world = await unprivilegedWorld(
      {
        "package.json": JSON.stringify({ name: "app", type: "module", scripts }),
        ".npmrc": `registry=${registry.url}\naudit=false\n`,
        ".gitignore": "node_modules\ndist\n",
        "src/server.js": server("hello"),
        "src/greet.js": "export const greet = (text) => text;\n",
      },
      system("curl", "seq", "nohup", "pkill", "pgrep", "xargs", "diff"),
    );
    let fromBrowser = "";
    async function openInBrowser() {
      await expect.poll(async () => (await world.open()).ports).toMatchObject([{ port: 3000 }]);
      fromBrowser = await (await fetch((await world.open()).ports[0].url)).text();
      return shell("true");
    }
    const testFile = `import assert from "node:assert"; import { test } from "node:test"; import { greet } from "./src/greet.js";
test("greets", () => assert.equal(greet("a"), "A!"));\n`;

    const task = await play(
      world,
      agent,
      [
        ["id -u", /65534/],
        "git status --short --branch",
        "git log --oneline -5",
        [read("package.json"), /src\/server.js/],
        "ls -la src",
        "grep -rn greet src",
        "npm run dev > /tmp/dev.log 2>&1 &",
        [waitFor("hello"), /hello/],
        ["curl -s http://127.0.0.1:3000/health", /ok/],
        ["npm install shout", /added 1 package/],
        "npm ls shout",
        `sed -i '1i import shout from "shout";' src/greet.js`,
        `sed -i 's/=> text/=> shout(text)/' src/greet.js`,
        "pkill -f src/server.js; while pgrep -f src/server.js > /dev/null; do sleep 0.1; done",
        ["curl -s localhost:3000", /status=7/],
        "nohup npm run dev > /tmp/dev.log 2>&1 &",
        [waitFor("HELLO"), /HELLO/],
        openInBrowser,
        write("greet.test.js", testFile),
        ["npm test", /fail 1[\s\S]*status=1/],
        `sed -i 's/shout(text)/shout(text) + "!"/' src/greet.js`,
        ["npm test 2>&1 | tail -12", /pass 1/],
        write("/tmp/probe.mjs", 'console.log("probe", (await fetch("http://localhost:3000/health")).status);\n'),
        ["node /tmp/probe.mjs", /probe 200/],
        ['echo note > "$TMPDIR/note.txt" && cat /tmp/note.txt > /dev/stderr', /note\s+status=0/],
        [read("/tmp/note.txt"), /note/],
        "npm run build",
        "diff src/greet.js dist/greet.js",
        "rm -rf dist",
        "test ! -e dist",
        "rm -rf node_modules && npm ci",
        "find . -name '*.log' -not -path './node_modules/*' -delete",
        "git ls-files '*.js' | xargs wc -l",
        ["git diff --stat", /src\/greet.js/],
        "git add -A",
        ["git diff --cached --name-only", /package-lock.json/],
        'git commit -m "Shout the greeting"',
        ["git log -1 --format=%s", /Shout the greeting/],
        ["cat /tmp/dev.log", /node src\/server.js/],
        ['test -z "$(git status --porcelain)"', /status=0/],
      ],
      ...["--check", "npm test"],
    );
    expect([task.asked, fromBrowser]).toEqual([[expect.stringContaining("npm install shout")], "HELLO"]);
    expect(task).toMatchObject({ commitMessage: "Shout the greeting", checkStatus: "passed" });
    expect(existsSync(join(world.env.HOME, ".npm"))).toBe(false);

    world.model.script(shell("npm install shout"), say("Done."));
    expect(await world.json("new", "Again", "--agent", agent, "--wait")).toMatchObject({ state: "ready" });
    await world.json("accept", 1);
    expect(world.read("src/greet.js")).toContain('shout(text) + "!"');
  });

  test("a Python service whose tests use PostgreSQL", async () => {
    const [database, index] = await Promise.all([startPostgres(), pythonIndex()]);
    const python3 = execFileSync("python3", ["-c", "import sys; print(sys.executable)"], { encoding: "utf8" }).trim();
    const world = await unprivilegedWorld(
      {
        ".gitignore": ".venv\n__pycache__\nbuild\n",
        "requirements.txt": "",
        "schema.sql": "create table if not exists users (name text);\n",
        "service/__init__.py": "",
        "service/db.py": `import subprocess\n\ndef query(sql):\n    return subprocess.check_output(["psql", "${database.url}", "-XAtc", sql], text=True).strip()\n`,
        "service/users.py": `from .db import query\n\ndef add(name):\n    query(f"insert into users values ('{name}')")\n`,
      },
      { python3, psql: database.psql, ...system("curl", "seq", "xargs") },
    );
    writeFiles(world.env.HOME, { ".config/pip/pip.conf": `[global]\r\nindex-url = ${index.url}/simple\r\n` });
    const psql = `psql ${database.url} -XAt`;
    const tests = ".venv/bin/python -m unittest -q";
    const testFile = `import unittest\nfrom service import db, users\n
class Users(unittest.TestCase):
    def test_add(self):
        db.query("delete from users")
        users.add("ada")
        self.assertEqual(db.query("select name from users"), "ADA")\n`;

    const task = await play(
      world,
      agent,
      [
        "git status --short",
        "ls -R service",
        [read("service/users.py"), /insert into/],
        [read("schema.sql"), /create table/],
        "python3 --version",
        "grep -rn psql service",
        [`${psql} -f schema.sql`, new RegExp(`sandbox blocked localhost:${database.port}`)],
        [`# allow-host localhost:${database.port}\n${psql} -f schema.sql`, /CREATE TABLE/],
        [`${psql} -c 'select count(*) from users'`, /0\s+status=0/],
        "python3 -m venv .venv",
        "echo shout==1.0 >> requirements.txt",
        [".venv/bin/pip install -r requirements.txt", /Successfully installed shout/],
        [".venv/bin/python -m pip list", /shout/],
        write("test_users.py", testFile),
        [tests, /FAILED[\s\S]*status=1/],
        `sed -i '1i from shout import shout' service/users.py`,
        `sed -i 's/{name}/{shout(name)}/' service/users.py`,
        [tests, /OK/],
        [`${psql} -c 'select name from users'`, /ADA/],
        "echo 'alter table users add column if not exists joined date;' >> schema.sql",
        [`${psql} -f schema.sql`, /ALTER TABLE/],
        [`python3 -c "from service.db import query; print(query('select 6 * 7'))"`, /42/],
        write("/tmp/seed.sql", "create table seeded as select 1 as one;\n"),
        [`${psql} -f /tmp/seed.sql`, /SELECT 1/],
        "source .venv/bin/activate && python -m compileall -q service",
        `PYTHON=.venv/bin/python; "$PYTHON" -c 'import shout'`,
        "python3 -m http.server 3000 > /tmp/http.log 2>&1 & echo $! > /tmp/http.pid",
        [waitFor("joined", "schema.sql"), /joined date/],
        "kill $(cat /tmp/http.pid)",
        "mkdir -p build && cp -r service build/",
        "rm -r build",
        "find . -name __pycache__ -not -path './.venv/*' -prune -exec rm -rf {} +",
        "git diff",
        "git stash",
        [`grep -c shout service/users.py`, /(^|\n)0\n/],
        "git stash pop",
        [tests, /OK/],
        "git add -A",
        "git commit -qm 'Store names in capitals'",
        ["git show --stat --format=%s", /test_users.py/],
      ],
      ...["--check", tests],
    );
    expect(task.asked).toEqual([expect.stringContaining("# allow-host"), expect.stringContaining("pip install")]);
    expect(task).toMatchObject({ commitMessage: "Store names in capitals", checkStatus: "passed", warnings: [] });
    expect(database.query("select name || one from users, seeded")).toBe("ADA1");
    expect(existsSync(join(world.env.HOME, ".cache/pip"))).toBe(false);
  });

  test("a refactor that uses git throughout leaves the user's own git as it was", async () => {
    const world = await unprivilegedWorld(
      {
        "lib/a.js": "export const a = 1;\n",
        "lib/b.js": "export const b = 2;\n",
        "notes.md": "one\n",
        ".gitignore": "*.log\n",
      },
      {},
    );
    const { repo } = world;
    git(repo, "branch", "theirs");
    git(repo, "tag", "v1");
    writeFiles(repo, { "notes.md": "the user's stash\n" });
    git(repo, "stash");
    const usersGit = () => [
      git(
        repo,
        "for-each-ref",
        "refs/heads/theirs",
        "refs/heads/side",
        "refs/heads/experiment",
        "refs/tags",
        "refs/stash",
      ),
      world.read(".git/config"),
      readdirSync(join(repo, ".git/hooks")),
    ];
    const before = usersGit();
    const moveMain = () => {
      commitFiles(repo, { "news.md": "news\n" });
      return shell("git log --oneline -3");
    };

    const task = await play(world, agent, [
      "git status",
      ["git branch -a", /theirs/],
      ["git describe --tags", /v1/],
      ["git stash pop", /No stash entries/],
      "git mv lib src",
      'git commit -m "Move lib to src"',
      "git switch -c experiment",
      "echo 'export const c = 3;' > src/c.js",
      "git add src/c.js",
      'git commit -m "Add c"',
      "git switch -",
      "git cherry-pick experiment",
      "git branch -D experiment",
      "echo wip >> notes.md",
      "git stash push -m wip",
      ["git stash list", /wip/],
      "git checkout -b side HEAD~2",
      "echo side > notes.md",
      'git commit -am "Side note"',
      "git checkout -",
      "echo mine > notes.md",
      'git commit -am "My note"',
      ["git rebase side", /CONFLICT/],
      ["git status --short", /UU notes.md/],
      "echo both > notes.md && git add notes.md",
      "git rebase --continue",
      "git stash drop",
      "echo junk > junk.txt && echo junk > src/a.js",
      "git reset --hard",
      "git clean -fd",
      "git config user.name Somebody && git config core.hooksPath hooks",
      "git branch -f theirs HEAD && git tag -d v1 && git tag v2",
      moveMain,
      ["git blame notes.md", /both/],
      "git revert --no-edit HEAD~1",
      "git reset --soft HEAD~1 && git restore --staged --worktree .",
      "git gc --quiet --prune=now",
      "git reset --soft $(git merge-base HEAD main)",
      'git commit -m "Move the modules to src"',
      ["git log --oneline main..", /(^|Output:\n)\w+ Move the modules to src\nstatus=0/],
      "git fsck --connectivity-only",
    ]);
    expect(task).toMatchObject({ asked: [], warnings: [], commitMessage: "Move the modules to src" });
    expect(usersGit()).toEqual(before);
    await world.json("accept", 1);
    expect(git(repo, "ls-files").split("\n")).toEqual([
      ".gitignore",
      "news.md",
      "notes.md",
      "src/a.js",
      "src/b.js",
      "src/c.js",
    ]);
    expect([world.read("notes.md"), world.read("src/a.js")]).toEqual(["both\n", "export const a = 1;\n"]);
    git(repo, "fsck", "--connectivity-only");
  });
});
