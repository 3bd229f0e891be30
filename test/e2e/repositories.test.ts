import { hash } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { git, writeFiles } from "../support/files.js";
import { createWorld } from "../support/world.js";

test("a repository is made, named, used by its name and forgotten", async () => {
  const world = await createWorld({ agents: [] });
  const { json, baton, folder } = world;
  const { path } = await json("repo", "init", "../fresh", "--name", "api");
  expect(git(path, "ls-files")).toBe("AGENTS.md");
  expect((await world.scripted("true", "--repo", "API")).repo).toBe(join(folder, "fresh"));
  expect((await baton("repo", "add", "--name", "api")).stderr).toContain("already names");
  await json("repo", "add");
  expect(await json("repo", "list")).toMatchObject([
    { name: "api", openTasks: 1 },
    { name: "repo", openTasks: 0 },
  ]);
  expect(await json("repo", "info", "api")).toMatchObject({ branch: "main", tasks: { ready: 1 } });
  await json("repo", "remove", "api");
  expect(await baton("--repo", "api")).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("These are registered: repo"),
  });
});

test("export and import move tasks and their unlanded work to another home and clone", async () => {
  const [from, to] = [await createWorld({ agents: [] }), await createWorld({ agents: [], files: {} })];
  const secret = `ghp_${"a1".repeat(18)}`;
  await from.scripted("echo moved > a.txt; echo Did it", "--mode", "full-access");
  await from.json("note", 1, `Never print ${secret}`);
  await from.scripted("true");
  await from.json("close", 2);
  const file = join(from.folder, "tasks.json");
  await from.json("remember", "style = tabs");
  await from.json("remember", "db = postgres");
  await to.json("remember", "style = spaces");
  await from.json("export", file);
  expect(readFileSync(file, "utf8")).not.toContain(secret);

  expect((await to.baton("import", file)).code).toBe(1);
  expect(await to.json("list", "--all")).toEqual([]);
  git(to.repo, "pull", from.repo, "main");
  expect(await to.json("import", file)).toEqual({ tasks: [1, 2], alreadyThere: 0 });
  expect(await to.json("import", file)).toEqual({ tasks: [], alreadyThere: 2 });
  expect(await to.json("memory")).toEqual([
    { key: "style", value: "spaces" },
    { key: "db", value: "postgres" },
  ]);
  expect(await to.open()).toMatchObject({ state: "ready", mode: "active", notes: [{}], runs: [{ result: "Did it" }] });
  await to.json("accept", 1);
  expect(to.read("a.txt")).toBe("moved\n");

  writeFiles(to.folder, {
    "new.json": JSON.stringify({ format: "baton-export", version: 2, tasks: [], bundle: null }),
  });
  expect((await to.baton("import", "../new.json")).stderr).toContain("newer Baton");
});

test("purge erases a repository's state, touches no source file, and leaves the trail verifiable", async () => {
  const world = await createWorld({ agents: [] });
  const { json, baton, repo } = world;
  await world.scripted("echo precious > a.txt; echo ERASE-ME");
  await json("remember", "ERASE-ME");
  await json("repo", "init", "../other");
  await world.scripted("true", "--repo", "other");
  writeFiles(repo, { "mine.txt": "mine" });
  expect((await baton("repo", "purge")).code).toBe(1);
  const { keptRefs } = await json("repo", "purge", "--yes");
  expect(git(repo, "show", `${keptRefs[0]}:a.txt`)).toBe("precious");
  expect([git(repo, "status", "--porcelain"), git(repo, "for-each-ref", "--format=x")]).toEqual([
    "?? mine.txt",
    "x\nx",
  ]);
  expect(await json("list", "--all")).toMatchObject([{ id: 2 }]);
  expect(readFileSync(join(world.env.BATON_HOME, "private/baton.db"), "latin1")).not.toContain("ERASE-ME");
  expect(await json("audit", "verify")).toMatchObject({ intact: true });
  expect((await json("audit")).at(-1).text).toContain("Purged");

  world.withDatabase((db) => {
    const { seq, salt, payload } = db.prepare("SELECT * FROM events WHERE task = 2").get();
    db.prepare("UPDATE events SET payload = '', salt = ? WHERE seq = ?").run(
      `erased:${hash("sha256", salt + payload)}`,
      seq,
    );
  });
  expect((await json("audit", "verify")).problem).toContain("not by a purge");
});
