import { randomBytes } from "node:crypto";
import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import which from "which";
import { commitFiles, createRepository, git, writeFiles } from "../support/files.js";
import { CLI, createWorld } from "../support/world.js";

const TOKEN = `ghp_${"aB3".repeat(12)}`;
const lines = (word) => Array.from({ length: 30 }, (_, at) => `${word} ${at}\n`).join("");
const FILES = {
  "image.bin": Buffer.concat([Buffer.alloc(1), randomBytes(5000)]),
  "gone.bin": Buffer.from([0, 1, 2]),
  "latin.txt": Buffer.from("caf\xe9\n", "latin1"),
  "dos.txt": "one\r\ntwo\r\n",
  "run.sh": "true\n",
  "old name.txt": lines("moved"),
  "becomes-link": "text\n",
  "emptied.txt": "text\n",
  "src/a.txt": "a\n",
};
const EDITS = String.raw`
  printf '\0\377more' >> image.bin; printf '\0\1\376' > new.bin; rm gone.bin
  printf 'd\351j\340\n' >> latin.txt; echo x > "$(printf 'caf\351.txt')"
  printf 'three\r\n' >> dos.txt; printf 'no end' > open.txt; chmod +x run.sh
  mv 'old name.txt' 'new "name".txt'; rm becomes-link; ln -s run.sh becomes-link; ln -s nowhere link
  : > emptied.txt; : > empty.txt; echo 'diff --git a/x b/x' > "$(printf 'tab\tand\nbreak')"; echo x > ./-é`;

function shell(world, line, cwd) {
  world.program("baton", `exec ${CLI} "$@"`);
  return world.start(["-c", line], { program: "/bin/sh", cwd });
}

function treeOf(folder) {
  git(folder, "add", "--all");
  return git(folder, "write-tree");
}

/** It has none of the task's objects, in which git could look a binary file up. */
function cloneOf({ folder, repo }, name) {
  git(folder, "clone", "--no-local", repo, name);
  return join(folder, name);
}

test("a piped diff applies byte for byte, with or without an id and --raw", async () => {
  const world = await createWorld({ files: FILES });
  const { workspace } = await world.scripted(EDITS);
  expect(await shell(world, EDITS)).toMatchObject({ code: 0, stderr: "" });
  const { tree } = await world.json("diff", 1);
  expect(tree).toBe(treeOf(workspace));
  for (const [index, args] of ["1", "1 --raw", "", "--raw"].entries()) {
    const clone = cloneOf(world, `clone-${index}`);
    const result = await shell(world, `baton diff ${args} | git -C ${clone} apply --whitespace=nowarn`);
    expect([result.code, treeOf(clone)]).toEqual([0, tree]);
  }
});

test("edits in a submodule and files in LFS apply too", async () => {
  const world = await createWorld();
  const { folder, repo } = world;
  world.program("git-lfs", `exec ${which.sync("git-lfs")} "$@"`);
  const lib = createRepository(join(folder, "lib"), { "lib.txt": "lib\n" });
  git(repo, "-c", "protocol.file.allow=always", "submodule", "add", lib, "vendor/lib");
  git(repo, "lfs", "install", "--local", "--skip-repo");
  commitFiles(repo, { ".gitattributes": "*.dat filter=lfs diff=lfs -text\n", "a.dat": "old" });
  await world.scripted(String.raw`echo new > vendor/lib/lib.txt; printf '\0x' > vendor/lib/x.bin; printf new > a.dat`);
  expect(await shell(world, "baton diff 1 2>/dev/null | git apply")).toMatchObject({ code: 0, stderr: "" });
  expect(["vendor/lib/lib.txt", "vendor/lib/x.bin", "a.dat"].map((it) => world.read(it))).toEqual([
    "new\n",
    "\0x",
    "new",
  ]);
  for (const id of [[1], []]) {
    const { files } = await world.json("diff", ...id);
    expect(files.map(({ path }) => path)).toEqual(["a.dat", "vendor/lib/lib.txt", "vendor/lib/x.bin"]);
  }
  expect((await world.baton("diff", 1, "--", "vendor/lib/lib.txt")).stdout.match(/^diff .*/gm)).toEqual([
    "diff --git a/vendor/lib/lib.txt b/vendor/lib/lib.txt",
  ]);
});

test("a redaction keeps the patch whole and names the file, and a binary file with a secret is refused", async () => {
  const body = "aB3d".repeat(16);
  const key = `-----BEGIN ${"PRIVATE"} KEY-----\n${body}\n${body}\n-----END PRIVATE KEY-----\n`;
  const world = await createWorld({ files: { "old.pem": key } });
  const { workspace } = await world.scripted("rm old.pem");
  writeFiles(workspace, { "new.txt": `${lines("unrelated")}${key}after\n`, "notes.md": "[redacted by hand]\n" });
  writeFiles(workspace, { "z.bin": `\0 ${TOKEN}` });

  const { stdout, stderr } = await world.baton("diff", 1);
  expect(stderr).toContain("Secrets are redacted. For the exact patch add --raw.");
  expect(stderr).toContain("not exact for new.txt, old.pem, z.bin.");
  expect(stdout + (await world.json("diff", 1)).diff).not.toContain(body);
  expect(stdout).not.toContain("GIT binary patch");
  expect((await shell(world, "baton diff 1 -- z.bin | git apply")).code).toBe(1);
  expect((await shell(world, "baton diff 1 -- new.txt | git apply")).code).toBe(0);
  expect(world.read("new.txt")).toBe(`${lines("unrelated")}[redacted private key]\n\n\n\nafter\n`);
  expect((await world.baton("diff", 1, "--", "notes.md")).stderr).not.toContain("redacted");
  expect((await shell(world, "baton diff 1 --raw -- z.bin | git apply")).code).toBe(0);
  expect(world.read("z.bin")).toBe(`\0 ${TOKEN}`);
});

test("an id may follow two dashes, and a lone dash is text where no stdin is read", async () => {
  const world = await createWorld({ agents: [] });
  await world.scripted("echo a-b > a.txt; echo a-b");
  for (const args of [
    ["diff", "--", 1],
    ["--", "diff", 1],
  ])
    expect((await world.baton(...args)).stdout).toContain("+a-b");
  expect(await world.json("search", "-")).toMatchObject([{ id: 1 }]);
});

test("a reader that stops early ends the diff quietly", async () => {
  const world = await createWorld();
  writeFiles(world.repo, { "a.txt": lines("a").repeat(5000), "b.bin": randomBytes(9_000_000) });
  for (const path of ["a.txt", "b.bin"]) {
    const { stdout, stderr } = await shell(world, `(baton diff -- ${path}; echo "exit $?" >&2) | head -n 1`);
    expect([stdout, stderr]).toEqual([`diff --git a/${path} b/${path}\n`, "exit 0\n"]);
  }
});

test("--since and paths show a part, which does not count as seeing the change", async () => {
  const world = await createWorld({ files: FILES });
  const { workspace } = await world.scripted("echo 1 > one.txt; echo b >> src/a.txt");
  world.scriptAgent("echo 2 > src/two.txt; echo 2 > 2");
  await world.json("rerun", 1, "More", "--wait");
  const listed = async (args, cwd) =>
    JSON.parse((await world.start(["diff", "--json", ...args], { cwd })).stdout).files.map(({ path }) => path);
  expect(await listed([1])).toHaveLength(4);
  writeFiles(workspace, { "src/late.txt": "late\n" });

  expect(await listed([1, "--since", 1])).toEqual(["2", "src/late.txt", "src/two.txt"]);
  expect(await listed([1, "--since", 2])).toEqual(["src/late.txt"]);
  expect(await listed([1, "--", "one.txt", "src/a.txt"])).toEqual(["one.txt", "src/a.txt"]);
  expect(await listed([1, "--", "a.txt"], join(world.repo, "src"))).toEqual(["src/a.txt"]);
  expect(await listed(["--", "2"], workspace)).toEqual(["2"]);
  for (const mistake of [["src"], ["--", "/etc"], ["--run", 1, "--since", 1]])
    expect((await world.baton("diff", 1, ...mistake)).code).toBe(2);
  expect((await world.baton("diff", 1, "--since", 3)).stderr).toContain("has no run 3");

  expect((await world.baton("accept", 1)).stderr).toContain("changed since you saw them (src/late.txt)");
  await world.baton("diff", 1);
  expect(await world.json("accept", 1)).toMatchObject({ state: "done" });
});

test("a diff notices a hand edit, as open does", async () => {
  const world = await createWorld();
  const { workspace } = await world.scripted("echo a > a.txt");
  writeFiles(workspace, { "a.txt": `${"<".repeat(7)} ours\n` });
  await world.json("diff", 1);
  expect(await world.json("list")).toMatchObject([{ state: "failed" }]);
});

test("a key that the agent copied from its environment is stopped, though the accepting shell lacks it", async () => {
  const world = await createWorld();
  world.scriptAgent('echo "$MY_API_KEY" > notes.txt');
  const start = (...options) =>
    world.start(["new", "Go", "--agent", "script", "--wait", ...options], { env: { MY_API_KEY: "pl41n-vàlue-77" } });
  await start();
  async function expectRefusal(args, cwd) {
    const { code, stdout, stderr } = await world.start(args, { cwd });
    expect([code, stdout + stderr]).toEqual([1, expect.stringContaining("notes.txt:1  MY_API_KEY")]);
  }
  await expectRefusal(["accept", 1]);
  await expectRefusal(["scan"], (await world.open()).workspace);
  expect((await world.baton("diff", 1)).stdout).toContain("+[redacted MY_API_KEY]\n");
  expect(existsSync(join(world.repo, "notes.txt"))).toBe(false);

  await start("--in-place", "--mode", "full-access");
  await expectRefusal(["scan"]);
  await expectRefusal(["commit", "Add notes"]);
});

test("a huge CSV is listed, piped whole, undone, scanned and accepted", async () => {
  const world = await createWorld();
  const source = join(world.folder, "source.csv");
  writeFileSync(source, "1,two,three\n".repeat(800_000));
  const { workspace } = await world.scripted(`cp ${source} data.csv; echo a > a.txt`);
  const { files, diff, tree } = await world.json("diff", 1);
  expect(files[1]).toEqual({ path: "data.csv", added: null, removed: null, bytes: 9_600_000 });
  expect(diff).toMatch(/\+a\n.*Content left out: the file has 10 MB/s);
  const clone = cloneOf(world, "clone");
  await shell(world, `baton diff 1 | git -C ${clone} apply`);
  expect(treeOf(clone)).toBe(tree);

  await world.json("undo", 1);
  expect(existsSync(join(workspace, "data.csv"))).toBe(false);
  await world.json("redo", 1);
  await shell(world, `echo ${TOKEN} >> data.csv`, workspace);
  expect((await world.baton("undo", 1)).code).toBe(1);
  expect(await world.baton("diff", 1)).toMatchObject({ stderr: expect.stringContaining("not exact for data.csv") });
  expect((await world.baton("accept", 1)).stderr).toContain("data.csv:800001  GitHub token");
  writeFiles(world.repo, { ".baton/secrets-allow": "data.csv\n" });
  expect(await world.json("accept", 1)).toMatchObject({ state: "done" });
});

test("a file over 50 MiB gets a warning before it lands", async () => {
  const world = await createWorld();
  await world.scripted("head -c 53000000 /dev/zero > dump.bin");
  expect((await world.baton("diff", 1, "--stat")).stderr).toMatch(/very large files.*dump\.bin \(53 MB\)/);
});
