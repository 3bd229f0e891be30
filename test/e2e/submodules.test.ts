import { existsSync, readdirSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import which from "which";
import { commitFiles, createRepository, git } from "../support/files.js";
import { createWorld } from "../support/world.js";

const LOCAL = ["-c", "protocol.file.allow=always"];
const IDENTITY = ["-c", "user.name=Test", "-c", "user.email=test@example.com"];

/** vendor/lib holds a submodule of its own. Both origins are then deleted, so nothing can be fetched. */
async function withSubmodules() {
  const world = await createWorld();
  const { folder, repo } = world;
  const inner = createRepository(join(folder, "inner"), { "inner.txt": "inner\n" });
  const lib = createRepository(join(folder, "lib"), { "lib.txt": "lib\n" });
  for (const [parent, url, path] of [
    [lib, inner, "deep"],
    [repo, lib, "vendor/lib"],
  ]) {
    git(parent, ...LOCAL, "submodule", "add", url, path);
    git(parent, "commit", "-m", "Add a submodule");
  }
  git(repo, ...LOCAL, "submodule", "update", "--init", "--recursive");
  for (const origin of [inner, lib]) rmSync(origin, { recursive: true });
  return world;
}

const changed = async ({ json }) => (await json("diff", 1)).files.map(({ path }) => path);

test("submodules are checked out offline, can be updated by agents and checks, and leave nothing behind", async () => {
  const world = await withSubmodules();
  const configs = () =>
    ["", "modules/vendor/lib/", "modules/vendor/lib/modules/deep/"].map((it) => world.read(`.git/${it}config`));
  const before = configs();
  const update = "git submodule update --init --recursive";
  const check = `${update} && grep inner vendor/lib/deep/inner.txt && git status && git -C vendor/lib log -1`;
  const script = `set -e; ${update}; git reset --hard --recurse-submodules; git -C vendor/lib gc; cat vendor/lib/lib.txt > copy.txt`;
  const task = await world.scripted(script, "--check", check);
  expect(configs()).toEqual(before);
  expect(task).toMatchObject({ state: "ready", runs: [{ changedFiles: ["copy.txt"], checks: [{ passed: true }] }] });
  commitFiles(world.repo, { "meanwhile.txt": "" });
  await world.json("accept", 1);
  expect([world.read("copy.txt"), git(world.repo, "status", "--porcelain")]).toEqual(["lib\n", ""]);
  for (const path of ["vendor/lib", "vendor/lib/deep"])
    expect(git(join(world.repo, path), "worktree", "list").split("\n")).toHaveLength(1);
});

test("edits inside a submodule are shown, rewound, rebuilt and kept", async () => {
  const world = await withSubmodules();
  const { workspace, runs } = await world.scripted("echo new > vendor/lib/lib.txt; echo x > vendor/lib/deep/x.txt");
  const files = ["vendor/lib/lib.txt", "vendor/lib/deep/x.txt"];
  expect([runs[0].changedFiles, await changed(world)]).toEqual([files, files]);
  expect((await world.baton("diff", 1)).stdout).toContain("+++ b/vendor/lib/lib.txt\n@@ -1 +1 @@\n-lib\n+new");

  await world.json("undo", 1);
  expect(await changed(world)).toEqual([]);
  await world.json("redo", 1);
  await world.json("rewind", 1, "--run", 0);
  expect([await changed(world), world.read(files[0], workspace)]).toEqual([[], "lib\n"]);
  await world.json("rewind", 1, "--undo");
  rmSync(workspace, { recursive: true });
  world.scriptAgent("cat vendor/lib/deep/x.txt");
  expect((await world.json("rerun", 1, "--wait")).runs[1].result).toBe("x");

  const { keptAt } = await world.json("close", 1);
  const lib = join(world.repo, "vendor/lib");
  git(lib, "gc", "--prune=now");
  expect([git(lib, "show", `${keptAt}:lib.txt`), await changed(world)]).toEqual(["new", files]);
  expect([world.read(files[0]), existsSync(workspace)]).toEqual(["lib\n", false]);
});

test("accept refuses a submodule's edits until they are committed there, then lands them", async () => {
  const world = await withSubmodules();
  const { workspace } = await world.scripted("echo new > vendor/lib/lib.txt; echo x > a.txt");
  const before = git(world.repo, "rev-parse", "HEAD");
  expect((await world.baton("accept", 1, "--force")).stderr).toContain(`cd ${workspace}/vendor/lib\n  git switch -c`);
  expect(git(world.repo, "rev-parse", "HEAD")).toBe(before);

  const lib = join(workspace, "vendor/lib");
  git(lib, "switch", "-c", "fix");
  git(lib, ...IDENTITY, "commit", "-am", "Fix the library");
  await world.json("accept", 1);
  expect([world.read("vendor/lib/lib.txt"), git(world.repo, "status", "--porcelain")]).toEqual(["new\n", ""]);
});

test("a submodule that the user has not initialised is named", async () => {
  const world = await withSubmodules();
  git(world.folder, "clone", world.repo, "fresh");
  const { warnings, state } = await world.scripted("echo x > a.txt", "-C", join(world.folder, "fresh"));
  expect([state, warnings]).toEqual([
    "ready",
    expect.arrayContaining([expect.stringMatching(/vendor\/lib.*submodule update --init/)]),
  ]);
});

test("a repository planted at a submodule's path runs no filter", async () => {
  const world = await withSubmodules();
  const marker = join(world.folder, "ran");
  const plant = `cd vendor/lib; rm .git; git init -q; git add lib.txt; git ${IDENTITY.join(" ")} commit -qm x; cd ../..; git add vendor/lib
    cd vendor/lib; echo '* filter=x' > .gitattributes; git config filter.x.clean 'touch ${marker}; cat'; echo bil > lib.txt`;
  await world.scripted(plant);
  for (const command of [
    ["diff", 1],
    ["accept", 1],
    ["rewind", 1, "--run", 0],
    ["close", 1],
  ])
    await world.baton(...command);
  expect([(await world.open()).state, existsSync(marker)]).toEqual(["done", false]);
});

test("LFS files work in the sandbox, at accept and on push", async () => {
  const world = await createWorld();
  const { repo, folder, env } = world;
  symlinkSync(which.sync("git-lfs"), join(env.PATH, "git-lfs"));
  git(repo, "lfs", "install", "--local");
  commitFiles(repo, { ".gitattributes": "*.bin filter=lfs diff=lfs merge=lfs -text\n", "old.bin": "old data" });
  const origin = join(folder, "origin.git");
  git(folder, "init", "--bare", origin);
  git(repo, "remote", "add", "origin", `file://${origin}`);
  git(repo, "push", "--set-upstream", "origin", "main");

  const check = "touch *.bin && git status --short && git cat-file --filters HEAD:old.bin | grep 'old data'";
  expect(await world.scripted("cat old.bin old.bin > new.bin", "--check", check)).toMatchObject({
    state: "ready",
    runs: [{}],
  });
  await world.scripted("printf pushed > pushed.bin");
  world.program("gh", "cat >/dev/null; echo https://example.com/pull/7");
  await world.json("accept", 2, "--pr");
  const objects = readdirSync(join(origin, "lfs/objects"), { recursive: true }).filter((it) => it.length > 64);
  expect(objects.map((it) => world.read(it, join(origin, "lfs/objects"))).sort()).toEqual(["old data", "pushed"]);

  await world.json("accept", 1);
  expect([world.read("new.bin"), git(repo, "show", "HEAD:new.bin")]).toEqual([
    "old dataold data",
    expect.stringContaining("oid sha256:"),
  ]);
});
