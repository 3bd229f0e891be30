import { execFileSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync, realpathSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { layerSettings } from "../../src/config/settings.js";
import { provideDependencies } from "../../src/engine/files/setup.js";
import { planWorktree } from "../../src/workspace/branches.js";
import { whyNoRoom } from "../../src/workspace/dependencies/copy.js";
import { isDependencyFolder, isManifest } from "../../src/workspace/dependencies/ecosystems.js";
import { workspaceVariables } from "../../src/workspace/dependencies/environment.js";
import { checkoutOf } from "../../src/workspace/git.js";
import { ensureWorktree } from "../../src/workspace/worktree.js";
import { commitFiles, createRepository, git, writeFiles } from "../support/files.js";
import {
  cargoProject,
  installTester,
  link,
  npmLock,
  npmProject,
  npmWorkspaces,
  pythonProject,
  runTool,
  rustProgram,
} from "../support/projects.js";
import { scratchFolder } from "../support/scratch.js";

function project(shape = (_repo) => undefined, existing = "") {
  const folder = scratchFolder();
  const repo = existing || createRepository(join(folder, "repo"));
  shape(repo);
  const repository = { root: repo, gitDir: join(repo, ".git"), commonDir: join(repo, ".git") };
  let count = 0;

  async function workspace({ base = "HEAD", env = {}, signal = new AbortController().signal, pids = [] } = {}) {
    // As on macOS, where Baton's home is under "Application Support", and with a quote too.
    const place = { folder: join(folder, "it's state/worktrees"), key: `task-${++count}`, title: "", target: null };
    const worktree = planWorktree({ ...place, repository, base: git(repo, "rev-parse", base) });
    await ensureWorktree(worktree);
    const warnings = {};
    const journal = {
      task: () => ({ warnings }),
      append: ({ topic, text }) => Object.assign(warnings, { [topic]: text }),
      processes: { add: (pid) => pids.push(pid) },
    };
    const { path } = worktree;
    return {
      worktree,
      path,
      warnings,
      provide: (dependencies = {}, options = {}) =>
        provideDependencies({ journal, env, signal }, layerSettings({ dependencies }), worktree, options),
      read: (file) => readFileSync(join(path, file), "utf8"),
      has: (...files) => files.filter((file) => existsSync(join(path, file))),
      status: () => git(path, "status", "--porcelain"),
    };
  }
  async function ready(options = {}) {
    const made = await workspace(options);
    await made.provide();
    return made;
  }
  return { folder, repo, workspace, ready };
}

const emptyFiles = (paths) => Object.fromEntries(paths.map((path) => [path, ""]));
const manyPackages = () =>
  Object.fromEntries(Array.from({ length: 40 }, (_, at) => [`node_modules/.pnpm/p${at}/x`, "x".repeat(250_000)]));

test("npm workspaces and linked packages resolve to the task's code, and to a sibling where it is", async () => {
  const { folder, repo, ready } = project(npmWorkspaces);
  link(repo, "node_modules/absolute", join(repo, "packages/core"));
  link(folder, "global/core", join(repo, "packages/core"));
  link(repo, "node_modules/npm-linked", "../../global/core");
  link(repo, "node_modules/roundabout", "../../repo/packages/core");
  const task = await ready();
  writeFiles(task.path, { "packages/core/index.js": 'module.exports = "task";' });
  expect(runTool(task.path, "node app.js")).toBe("task sibling");
  for (const name of ["absolute", "npm-linked", "roundabout"]) {
    expect(realpathSync(join(task.path, "node_modules", name))).toBe(join(task.path, "packages/core"));
  }
  expect(task.warnings).toEqual({});
});

test("pnpm's shims and state are rewritten, and no file is shared with the checkout or its store", async () => {
  const { folder, repo, ready } = project();
  commitFiles(repo, { ".gitignore": "node_modules\n", "pnpm-lock.yaml": "lock\n", "packages/a/index.js": "" });
  writeFiles(repo, {
    ...manyPackages(),
    "node_modules/.pnpm/lock.yaml": "lock\n",
    "node_modules/.pnpm-workspace-state-v1.json": JSON.stringify([repo, `${repo}-other`, `/old${repo}`]),
    "packages/a/node_modules/.bin/tool": `export NODE_PATH="${repo}/node_modules/.pnpm:${repo}/node_modules"`,
  });
  link(repo, "packages/a/node_modules/p1", "../../../node_modules/.pnpm/p1");
  execFileSync("ln", [join(repo, "node_modules/.pnpm/p1/x"), join(folder, "in-store")]);
  const { path, read, warnings } = await ready();
  expect(read("packages/a/node_modules/.bin/tool")).toBe(
    `export NODE_PATH="${path}/node_modules/.pnpm:${path}/node_modules"`,
  );
  expect(JSON.parse(read("node_modules/.pnpm-workspace-state-v1.json"))).toEqual([
    path,
    `${repo}-other`,
    `/old${repo}`,
  ]);
  expect(readdirSync(join(path, "node_modules/.pnpm"))).toHaveLength(41);
  expect(statSync(join(path, "packages/a/node_modules/p1/x")).nlink).toBe(1);
  expect(warnings).toEqual({});
});

test("Yarn's map still reaches its shared cache", async () => {
  const { repo, ready } = project();
  const map = (...places) => places.map((it) => `"packageLocation": "${it}"`).join("\n");
  commitFiles(repo, { ".gitignore": ".pnp.*\n.yarn/*\n" });
  writeFiles(repo, {
    ".pnp.cjs": map("./", "../cache/a.zip/node_modules/a/", "./.yarn/__virtual__/b-1/2/cache/b.zip/node_modules/b/"),
    ".yarn/unplugged/c/index.js": "",
  });
  const task = await ready();
  expect(task.read(".pnp.cjs")).toBe(
    map("./", "../../../cache/a.zip/node_modules/a/", "./.yarn/__virtual__/b-1/4/cache/b.zip/node_modules/b/"),
  );
  expect([task.has(".yarn/unplugged/c/index.js").length, task.status()]).toEqual([1, ""]);
});

test.each([".venv", ".env", "tools/py311"])("a venv at %s imports and runs the task's code", async (venv) => {
  const task = await project((repo) => pythonProject(repo, venv)).ready();
  writeFiles(task.path, { "src/sample.py": 'VALUE = "task"\n' });
  expect(runTool(task.path, `${venv}/bin/show`)).toBe("task");
  expect(runTool(task.path, `. ${venv}/bin/activate && command -v show`)).toBe(join(task.path, venv, "bin/show"));
  expect(task.status()).toBe(" M src/sample.py");
});

test("a venv is moved though it names the checkout through a link, and its path needs quoting", async () => {
  const folder = scratchFolder();
  const repo = createRepository(join(folder, "o'brien's repo"), { ".gitignore": ".venv\n", "src/sample.py": "" });
  link(folder, "link", repo);
  runTool(repo, "/usr/bin/python3 -m venv --without-pip .venv");
  const site = runTool(repo, '.venv/bin/python -c "import site; print(site.getsitepackages()[0])"');
  writeFiles(site, { "sample.pth": `${folder}/link/src\n` });
  const { path } = await project(undefined, repo).ready();
  const found = runTool(
    path,
    `. .venv/bin/activate; echo "$VIRTUAL_ENV"; python -c "import sample; print(sample.__file__)"`,
  );
  expect(found.split("\n")).toEqual([`${path}/.venv`, `${path}/src/sample.py`]);
});

test("Cargo builds the task's sources, though the user built after they were edited", async () => {
  const { repo, workspace } = project(cargoProject);
  const task = await workspace();
  writeFiles(task.path, { "src/main.rs": rustProgram("task") });
  expect(runTool(repo, "cargo run -q --offline")).toBe("main");
  await task.provide();
  expect(task.has("target/debug/sample", "Cargo.lock")).toHaveLength(2);
  expect(runTool(task.path, "cargo run -q --offline")).toBe("task");
});

test("dependencies and build output are taken, and data, keys and other checkouts are not", async () => {
  const { repo, ready } = project();
  const wanted = `php/vendor/autoload.php php/vendor/composer/installed.json go/vendor/modules.txt go/api.pb.go
    vendor/bundle/ruby/3.1.0/specifications/rake-13.0.gemspec dist/app.js packages/a/lib/index.js .next/server/page.js
    .husky/_/h src/sample.egg-info/PKG-INFO src/fast.cpython-311.so out/page.html node_modules/a/test/sample.pem
    src/generated/client.ts`.split(/\s+/);
  const unwanted = `.env .npmrc auth.json debug.log dev.sqlite3 data/dump.csv .idea/workspace.xml src/local_settings.py
    .next/standalone/.env dist/auth.json dist/tls/server.key php/vendor/auth.json .worktrees/x/node_modules/a/index.js
    build/.git build/index.html dist/site/.git coverage/index.html out/debug.log src/__pycache__/a.pyc`.split(/\s+/);
  const rules = `vendor/ dist/ lib/ .next/ *.egg-info *.so *.pb.go node_modules/ generated/ .env .npmrc auth.json *.log
    *.sqlite3 data/ .idea/ local_settings.py .worktrees/ build/ coverage/ __pycache__/ .bundle/ out/* !out/.gitkeep`;
  commitFiles(repo, {
    ".gitignore": rules.split(/\s+/).join("\n"),
    ...emptyFiles(["out/.gitkeep", "packages/a/index.ts", "src/a.py", "go/go.mod", "php/composer.json"]),
  });
  writeFiles(repo, {
    ...emptyFiles([...wanted, ...unwanted]),
    ".husky/_/.gitignore": "*",
    ".bundle/config": '---\nBUNDLE_PATH: "vendor/bundle"\nBUNDLE_GEMS__EXAMPLE__COM: "me:password"\n',
    "dist/app.js": `require("${repo}/src")`,
  });
  const task = await ready();
  expect(task.has(...wanted, ...unwanted)).toEqual(wanted);
  expect(task.read(".bundle/config")).toBe('---\nBUNDLE_PATH: "vendor/bundle"\n');
  expect([task.read("dist/app.js"), task.status(), task.warnings]).toEqual([`require("${task.path}/src")`, "", {}]);
});

test("a folder that is a link, or that a variable names, is copied as a folder", async () => {
  const { folder, repo, ready } = project();
  commitFiles(repo, { ".gitignore": "node_modules\n.tools/\n" });
  writeFiles(folder, emptyFiles(["shared/a/index.js", "repo/.tools/go/bin/go", "repo/.tools/go/src/fmt.go"]));
  link(repo, "node_modules", "../shared");
  const task = await ready({ env: { PATH: `${repo}/.tools/go/bin:/usr/bin` } });
  expect(realpathSync(join(task.path, "node_modules/a"))).toBe(join(task.path, "node_modules/a"));
  expect(task.has(".tools/go/src/fmt.go")).toHaveLength(1);
});

test("a submodule gets its own, by its own rules", async () => {
  const { folder, repo, ready } = project();
  const library = createRepository(join(folder, "library"), { ".gitignore": "dist/\n" });
  git(repo, "-c", "protocol.file.allow=always", "submodule", "add", library, "library");
  git(repo, "commit", "-m", "Add a library");
  writeFiles(repo, { "library/dist/index.js": "" });
  const task = await ready();
  expect([task.has("library/dist/index.js").length, task.status(), task.warnings]).toEqual([1, "", {}]);
});

test("on a commit that does not ignore them, nothing becomes part of the change", async () => {
  const { repo, ready } = project(npmProject);
  writeFiles(repo, { "dist/app.js": "" });
  const task = await ready({ base: "HEAD~" });
  expect([task.has("node_modules/tester", "dist"), task.status()]).toEqual([["node_modules/tester"], ""]);
  expect(task.warnings["dependencies-skipped"]).toContain("dist was not copied into the workspace, because");
});

test("a stale copy is reported, and replaced once the user has installed", async () => {
  const { repo, ready } = project(npmProject);
  commitFiles(repo, { "package-lock.json": npmLock("2.0.0") });
  const task = await ready();
  expect(task.warnings["dependencies-stale"]).toBe(
    "node_modules does not match package-lock.json. Run `npm install` in your checkout, and the next run gets a new copy.",
  );
  installTester(repo, "2.0.0");
  await task.provide();
  expect([task.read("node_modules/tester/version"), task.warnings["dependencies-stale"]]).toEqual(["2.0.0", null]);

  installTester(repo, "3.0.0");
  await task.provide();
  expect(task.read("node_modules/tester/version")).toBe("2.0.0");
});

const SITE = ".venv/lib/python3.11/site-packages";
test.each([
  ["pnpm-lock.yaml", "a@VERSION\n", { "node_modules/.pnpm/lock.yaml": "a@1\n" }],
  [
    "yarn.lock",
    'a:\n  resolved "a-VERSION.tgz"\n',
    { "node_modules/.yarn-integrity": '{"lockfileEntries":{"a":"a-1.tgz"}}' },
  ],
  ["package.json", '{"devDependencies":{"aVERSION":"*"}}', { "node_modules/a1/index.js": "" }],
  [
    "uv.lock",
    '[[package]]\nname = "a-b"\nversion = "VERSION"\n',
    { ".venv/pyvenv.cfg": "", [`${SITE}/A_b-1.dist-info/RECORD`]: "" },
  ],
  [
    "requirements.txt",
    "a==VERSION\nb==1; os_name=='nt'\n",
    { ".venv/pyvenv.cfg": "", [`${SITE}/a-1.0.dist-info/RECORD`]: "" },
  ],
  [
    "composer.lock",
    '{"packages":[{"name":"a","version":"VERSION"}]}',
    { "vendor/autoload.php": "", "vendor/composer/installed.json": '{"packages":[{"name":"a","version":"1"}]}' },
  ],
  ["Gemfile.lock", "GEM\n  specs:\n    a (VERSION)\n", { "vendor/bundle/ruby/3.1.0/specifications/a-1.gemspec": "" }],
])("what is installed is compared with %s", async (lockfile, lock, installed) => {
  const { repo, ready } = project();
  commitFiles(repo, { ".gitignore": "node_modules\n.venv\nvendor\n", [lockfile]: lock.replace("VERSION", "1") });
  writeFiles(repo, installed);
  const task = await ready();
  expect(task.warnings).toEqual({});
  writeFiles(task.path, { [lockfile]: lock.replace("VERSION", "2") });
  await task.provide();
  expect(task.warnings["dependencies-stale"]).toMatch(`does not match ${lockfile}. Run`);
  expect(task.warnings["dependencies-stale"]).toContain("in the task's workspace");
});

test("a later install arrives, but what the agent installed or cleaned away is left as it is", async () => {
  const { repo, ready } = project(npmProject);
  rmSync(join(repo, "node_modules"), { recursive: true });
  writeFiles(repo, { "dist/app.js": "" });
  const task = await ready();
  writeFiles(task.path, { "node_modules/.vite/results.json": "", ".baton-copying/0/half": "" });
  rmSync(join(task.path, "dist"), { recursive: true });
  installTester(repo);
  await task.provide();
  expect(task.has("node_modules/tester", "dist", ".baton-copying")).toEqual(["node_modules/tester"]);

  writeFiles(task.path, { "node_modules/own/index.js": "" });
  writeFiles(repo, { "node_modules/users/index.js": "" });
  await task.provide();
  expect(task.has("node_modules/own", "node_modules/users")).toEqual(["node_modules/own"]);
});

test("a scratch checkout has the task's packages and the user's build output, and no link is followed", async () => {
  const { folder, repo, ready, workspace } = project(npmProject);
  commitFiles(repo, { ".gitignore": "node_modules\ndist\n", "web/index.js": "" });
  writeFiles(folder, { "repo/dist/app.js": "user", "elsewhere/a/index.js": "" });
  const task = await ready();
  writeFiles(task.path, { "node_modules/own/index.js": "", "dist/app.js": "task" });
  link(task.path, "web/node_modules", join(folder, "elsewhere"));
  const scratch = await workspace();
  await scratch.provide({}, { installedIn: checkoutOf(task.worktree), quiet: true });
  expect([scratch.has("node_modules/own", "web/node_modules"), scratch.read("dist/app.js")]).toEqual([
    ["node_modules/own"],
    "user",
  ]);
  expect(scratch.read("node_modules/.bin/tester")).toContain(`"${scratch.path}/value.txt"`);

  writeFiles(repo, { "web/node_modules/b/index.js": "" });
  rmSync(join(task.path, "web"), { recursive: true });
  link(task.path, "web", join(folder, "elsewhere"));
  await task.provide();
  expect(readdirSync(join(folder, "elsewhere"))).toEqual(["a"]);
});

test("a folder past the limit or the room on the disk is named, and copying can be turned off", async () => {
  const { repo, workspace } = project(npmProject);
  writeFiles(repo, { ...manyPackages(), "dist/app.js": "" });
  const task = await workspace();
  await task.provide({ copy: false });
  expect(task.has("node_modules", "dist")).toEqual([]);
  await task.provide({ maxMegabytes: 1 });
  expect(task.has("node_modules", "dist")).toEqual(["dist"]);
  expect(task.warnings["dependencies-skipped"]).toMatch(
    /^node_modules was not .* 10 MB, and dependencies.maxMegabytes is 1\./,
  );
  await task.provide();
  expect([task.has("node_modules").length, task.warnings["dependencies-skipped"]]).toEqual([1, null]);
  expect(whyNoRoom(2 ** 60, repo)).toMatch(/the disk has only \d+ MB free/);
});

test("a stop during the copy leaves no half of a folder", async () => {
  const { repo, workspace } = project(npmProject);
  writeFiles(repo, manyPackages());
  const stop = new AbortController();
  // The first process measures, and the second copies.
  let started = 0;
  const pids = { push: () => ++started === 2 && stop.abort(new Error("Stopped")) };
  const task = await workspace({ signal: stop.signal, pids });
  await expect(task.provide()).rejects.toThrow("Stopped");
  expect(task.has("node_modules", ".baton-copying")).toEqual([]);
});

test("variables that point into the checkout point at the worktree", async () => {
  const { folder, repo, ready } = project(pythonProject);
  link(folder, "alias", repo);
  writeFiles(repo, { "key.json": "", "dev.db": "" });
  const { worktree, path } = await ready();
  const env = {
    HOME: folder,
    BATON_HOME: `${repo}/.state`,
    PATH: `${folder}/alias/.venv/bin:${repo}-other/bin:/usr/bin`,
    VIRTUAL_ENV: `${repo}/.venv`,
    PYTHON: `${repo}/.venv/bin/python`,
    CFLAGS: `-O2 -I${repo}/include`,
    DATABASE_URL: `sqlite:///${repo}/dev.db`,
    GOOGLE_APPLICATION_CREDENTIALS: `${repo}/key.json`,
  };
  expect(workspaceVariables(env, worktree)).toEqual({
    PATH: `${path}/.venv/bin:${repo}-other/bin:/usr/bin`,
    VIRTUAL_ENV: `${path}/.venv`,
    PYTHON: `${path}/.venv/bin/python`,
    CFLAGS: `-O2 -I${path}/include`,
    DATABASE_URL: `sqlite:///${path}/dev.db`,
  });
  expect(workspaceVariables({ ...env, ...workspaceVariables(env, worktree) }, worktree)).toEqual({});
  expect(workspaceVariables({ ...env, HOME: repo, VIRTUAL_ENV: "/other" }, worktree)).toEqual({});
  expect(workspaceVariables(env, { ...worktree, kind: "in-place" })).toEqual({});
  expect(workspaceVariables({ PATH: "/bin" }, worktree, "src")).toEqual({
    VIRTUAL_ENV: `${path}/.venv`,
    PATH: `${path}/.venv/bin:/bin`,
  });

  writeFiles(path, { ".venv/pyvenv.cfg": "home = /usr/bin\nuv = 0.9.0\n" });
  expect(workspaceVariables(env, worktree)).toMatchObject({ UV_NO_SYNC: "1" });
  writeFiles(path, { "node_modules/.pnpm/lock.yaml": "" });
  expect(workspaceVariables(env, worktree)).toMatchObject({ pnpm_config_verify_deps_before_run: "false" });
  rmSync(join(path, "node_modules/.pnpm"), { recursive: true });
  rmSync(join(path, ".venv"), { recursive: true });
  runTool(repo, "mv .venv ../outside");
  expect(workspaceVariables({ VIRTUAL_ENV: `${folder}/outside` }, worktree)).toEqual({ PYTHONPATH: `${path}/src` });
});

test.for([
  ["a Python on PATH", "opt/lib/python3.13/site-packages", "opt/bin"],
  ["Debian's Python", "local/lib/python3.11/dist-packages", "local/bin"],
  ["pyenv", ".pyenv/versions/3.13.1/lib/python3.13/site-packages", ".pyenv/shims"],
  ["pip install --user", ".local/lib/python3.13/site-packages", "bin"],
])("with %s and no venv, an editable install imports the workspace", async ([, site, bin]) => {
  const { folder, repo, ready } = project();
  writeFiles(folder, { [`${site}/app.pth`]: `${repo}/src\n`, [`${site}/other.pth`]: `${folder}/other\n` });
  const { worktree, path } = await ready();
  const env = { HOME: folder, PATH: join(folder, bin) };
  expect(workspaceVariables(env, worktree)).toEqual({ PYTHONPATH: `${path}/src` });
  expect(workspaceVariables({ ...env, VIRTUAL_ENV: `${path}/.venv` }, worktree)).toEqual({});
});

test("what can be made again is told from what may be someone's work", () => {
  const folder = scratchFolder();
  writeFiles(folder, emptyFiles(["py/pyvenv.cfg", "cache/CACHEDIR.TAG", "Cargo.toml"]));
  const names = ["node_modules", "py", "cache", "target", "__pycache__", "lib", "dist", "vendor"];
  expect(names.filter((name) => isDependencyFolder(join(folder, name)))).toEqual(names.slice(0, 5));
  expect(["web/package.json", "requirements-dev.txt", "go.sum", "notes.txt"].filter(isManifest)).toHaveLength(3);
});
