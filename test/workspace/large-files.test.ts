import { execFileSync } from "node:child_process";
import { chmodSync, renameSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { Readable } from "node:stream";
import { buffer } from "node:stream/consumers";
import { expect, test } from "vitest";
import { Secrets } from "../../src/core/secrets.js";
import { applyChange, diffText, largeFiles } from "../../src/workspace/changes.js";
import { checkEdits } from "../../src/workspace/check-edits.js";
import { findConflicts } from "../../src/workspace/conflicts.js";
import { committableTree } from "../../src/workspace/files.js";
import { streamPatch } from "../../src/workspace/patch.js";
import { filePatches } from "../../src/workspace/patch-format.js";
import { scanChange, scanCommits } from "../../src/workspace/secret-scan.js";
import { secretsInStream } from "../../src/workspace/secret-search.js";
import { commitFiles, createRepository, git, writeFiles } from "../support/files.js";
import { scratchFolder } from "../support/scratch.js";

const token = (number) => `ghp_${String(number).padStart(36, "a")}`;
const LINES = 90_000;
/** Just too large for git to be asked to compare it. */
const large = (char) => `${char.repeat(99)}\n`.repeat(LINES);

function repositoryWith(files) {
  const root = createRepository(join(scratchFolder(), "repo"), files);
  return { root, gitDir: join(root, ".git"), commonDir: join(root, ".git") };
}

function treeOf(root) {
  git(root, "add", "--all");
  return git(root, "write-tree");
}

async function all(items) {
  const list = [];
  for await (const item of items) list.push(item);
  return list;
}

const places = (leaks) => leaks.map(({ path, line }) => `${path}:${line}`);

test("every secret in a stream is found once and on its line, wherever the windows end", async () => {
  for (const separator of ["\n", " "]) {
    const values = Array.from({ length: 45_000 }, (_, at) => token(at));
    const chunks = Readable.from([Buffer.from(values.join(separator))]);
    const found = await all(secretsInStream(chunks, new Secrets()));
    expect(found.map(({ value, line }) => `${value}:${line}`).join()).toBe(
      values.map((value, at) => `${value}:${separator === "\n" ? at + 1 : 1}`).join(),
    );
  }
});

test("a patch is split into its files, wherever the chunks end", async () => {
  const files = ["diff --git a/a b/a\n+diff --git x\n", "diff --git a/b b/b\n+\xe9\n"];
  const bytes = [...Buffer.from(files.join(""), "latin1")].map((byte) => Buffer.from([byte]));
  expect(await all(filePatches(Readable.from(bytes)))).toEqual(files);
});

test("large files are edited, moved, deleted and retyped by a patch and by an undo", async () => {
  const files = {
    "tests/edited": large("a"),
    moved: large("b"),
    deleted: large("c"),
    link: large("c"),
    mode: large("d"),
  };
  const repository = repositoryWith({ ...files, ".gitattributes": "* diff\n" });
  const { root } = repository;
  writeFiles(root, { "tests/edited": `${large("a")}test("more")`, "small.txt": "small\n" });
  renameSync(join(root, "moved"), Buffer.concat([Buffer.from(`${root}/"new\t`), Buffer.from([0xe9])]));
  for (const path of ["deleted", "link"]) rmSync(join(root, path));
  symlinkSync("mode", join(root, "link"));
  chmodSync(join(root, "mode"), 0o755);
  const tree = treeOf(root);

  const clone = join(root, "../clone");
  git(root, "clone", "--no-local", root, clone);
  const patch = await buffer(streamPatch(repository, "HEAD", tree));
  execFileSync("git", ["apply"], { cwd: clone, input: patch });
  expect([treeOf(clone), patch.includes("rename from moved")]).toEqual([tree, true]);
  expect((await diffText(repository, "HEAD", tree)).length).toBeLessThan(2000);
  expect(await checkEdits(repository, "HEAD", tree, [])).toEqual(["tests/edited"]);
  expect(await applyChange(repository, tree, "HEAD")).toBe(true);
  expect(treeOf(root)).toBe(git(root, "rev-parse", "HEAD^{tree}"));
});

test("a large file's new secrets are found in a change and in a push, and its old ones are not", async () => {
  const repository = repositoryWith({ "a.csv": `${token(1)}\n${large("a")}` });
  const { root } = repository;
  commitFiles(root, { "a.csv": `${token(1)}\n${large("a")}${token(2)}`, "b.txt": `\n${token(3)}` });
  const added = ["b.txt:2", `a.csv:${LINES + 2}`];
  expect(places(await scanChange(repository, "HEAD~", "HEAD", new Secrets()))).toEqual(added);
  commitFiles(root, { "c.txt": token(4) });
  expect(places(await scanCommits(repository, ["HEAD"], new Secrets()))).toEqual(["c.txt:1", ...added, "a.csv:1"]);

  commitFiles(root, { "d.csv": large("d") + `${token(5)}\n`.repeat(2000) });
  const leaks = await scanChange(repository, "HEAD~", "HEAD", new Secrets());
  expect([leaks.length, new Set(leaks.map((it) => it.fingerprint)).size]).toEqual([1001, 2]);
});

test("a diff for reading is bounded, and files over 50 MB are named", async () => {
  const repository = repositoryWith();
  const medium = large("a").slice(0, 7_000_000);
  commitFiles(repository.root, { a: medium, b: medium, c: medium, d: "small\n", huge: Buffer.alloc(53_000_000) });
  const diff = await diffText(repository, "HEAD~", "HEAD");
  expect(diff.slice(-700)).toMatch(/b\/c\n.*over 16 MB.*\+small\n.*b\/huge\n.*the file has 53 MB/s);
  expect(() =>
    execFileSync("git", ["apply", "-R", "--check"], { cwd: repository.root, input: diff, stdio: "pipe" }),
  ).toThrow();
  expect(await largeFiles(repository, "HEAD~", "HEAD")).toEqual([{ path: "huge", bytes: 53_000_000 }]);
  expect(await largeFiles(repository, "HEAD", "HEAD~")).toEqual([]);
});

test("a large file is stored in a pack once, and each edit of it is seen", async () => {
  const repository = repositoryWith();
  const { root } = repository;
  const packs = () => Number(/^packs: (\d+)/m.exec(git(root, "count-objects", "-v"))[1]);
  const stored = async () => git(root, "ls-tree", await committableTree(repository), "é.csv").split("\t")[0];
  const hash = () => git(root, "hash-object", "é.csv");
  writeFiles(root, { "é.csv": large("a") });
  expect([await stored(), await stored(), packs()]).toEqual([`100644 blob ${hash()}`, `100644 blob ${hash()}`, 1]);
  chmodSync(join(root, "é.csv"), 0o755);
  expect(await stored()).toBe(`100755 blob ${hash()}`);
  writeFiles(root, { "é.csv": large("b") });
  expect([await stored(), packs()]).toEqual([`100755 blob ${hash()}`, 2]);
});

test("conflict markers that a change adds to a large text file are found", async () => {
  const marker = `${"<".repeat(7)} ours\n`;
  const repository = repositoryWith({ "had-them": marker + large("a") });
  const { root } = repository;
  writeFiles(root, {
    "had-them": `${marker}${large("a")}more\n`,
    binary: `\0\n${marker}${large("a")}`,
    first: marker + large("a"),
    last: large("a") + marker,
  });
  const worktree = { kind: "worktree", repository, path: root, key: "none", base: "HEAD" };
  expect((await findConflicts(worktree, treeOf(root))).files).toEqual(["first", "last"]);
});
