import { readdirSync, readFileSync } from "node:fs";
import { join, relative } from "node:path";
import { expect, test } from "vitest";
import { typedHistory } from "../../src/engine/actions/live.js";
import { openApp } from "../../src/engine/app.js";
import * as features from "../../src/features/index.js";
import { say, write } from "../support/model/replies.js";
import { withBot } from "../support/telegram.js";

const filesHolding = (folder, text) =>
  readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile() && readFileSync(join(entry.parentPath, entry.name)).includes(text))
    .map((entry) => relative(folder, join(entry.parentPath, entry.name)));

test("purge leaves no row, file or backup that tells of the repository, and those of others alone", async () => {
  const { world, telegram } = await withBot({ agents: [] });
  const { json, repo, folder, env } = world;
  env.MY_VARIABLE = "ERASE-ME";
  await json("repo", "init", "../repo-two");
  world.model.script(write("a.txt", "a"), say("Done: ERASE-ME"));
  await telegram.say("/repo app", /repository is app/);
  await telegram.say("Write ERASE-ME", /Task 1 is ready/);
  await world.scripted("echo b > b.txt");
  delete env.MY_VARIABLE;
  await world.scripted("echo c > c.txt", "--repo", "repo-two");
  for (const id of [1, 3]) await json("diff", id);
  await telegram.hears(/Task 3 is ready/);
  await json("serve", "--stop");
  await json("policy", "deny", "--tool", "ERASE-ME");
  await json("backup");
  await json("restore");
  const app = openApp(env, features);
  for (const cwd of [repo, join(repo, "src")]) typedHistory({ app, cwd }, "ERASE-ME");
  typedHistory({ app, cwd: join(folder, "repo-two") }, "Keep me");
  app.store.db.close();

  const rows = () =>
    world.withDatabase((db) => db.prepare("SELECT topic || ' ' || repo || ' ' || value FROM repo_data").pluck().all());
  const ofFirst = /ERASE-ME|\/repo(?!-two)|task [12]\b|"task":[12]\b|^telegram message.* [12]$/;
  const topics = (pattern) =>
    [...new Set(rows().flatMap((row) => (pattern.test(row) ? row.split(" ")[0] : [])))].sort();
  expect(topics(ofFirst)).toEqual(expect.arrayContaining(["name", "rules", "shown", "telegram", "typed"]));

  await json("repo", "purge", "--yes");
  expect(rows().filter((row) => ofFirst.test(row))).toEqual([]);
  expect(topics(/task 3\b|repo-two/)).toEqual(expect.arrayContaining(["name", "shown", "telegram", "typed"]));
  expect(filesHolding(env.BATON_HOME, "ERASE-ME")).toEqual([]);
  await json("restore");
  expect(await json("list", "--all")).toMatchObject([{ id: 3 }]);
  expect((await json("audit", "verify")).intact).toBe(true);
});
