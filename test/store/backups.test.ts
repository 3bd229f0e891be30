import { cpSync, readdirSync, readFileSync, renameSync, rmSync, statSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { BATON } from "../../src/core/events.js";
import { openApp } from "../../src/engine/app.js";
import { backUpIfDue } from "../../src/features/backups/daily.js";
import * as features from "../../src/features/index.js";
import { unpackBackup } from "../../src/store/backup-file.js";
import { backUp, backUpDaily } from "../../src/store/backups.js";
import { Database } from "../../src/store/database.js";
import { MIGRATIONS } from "../../src/store/migrations.js";
import { withConnection } from "../../src/store/sqlite.js";
import { openStore } from "../../src/store/store.js";
import { writeFiles } from "../support/files.js";
import { scratchFolder } from "../support/scratch.js";
import { CREATED } from "../support/tasks.js";

const PAGE = 4096;

function withTask() {
  const app = openApp({ BATON_HOME: scratchFolder() }, features);
  app.store.tasks.create(() => CREATED, BATON);
  const folder = app.home.private;
  return { app, store: app.store, folder, file: join(folder, "baton.db") };
}

function overwrite(file, at, bytes) {
  const content = readFileSync(file);
  Buffer.from(bytes).copy(content, at);
  writeFileSync(file, content);
}

test.for([
  ["deleted", (file) => rmSync(file), "is missing"],
  ["emptied", (file) => truncateSync(file), "is empty"],
  ["cut in mid-page", (file) => truncateSync(file, 3 * PAGE + 100), "is damaged"],
  ["cut between pages", (file) => truncateSync(file, 3 * PAGE), "is damaged"],
  ["overwritten at its start", (file) => overwrite(file, 0, "Not a database at all"), "is damaged"],
  ["overwritten further in", (file) => overwrite(file, PAGE, Buffer.alloc(PAGE)), "is damaged"],
  ["swapped for a new one", (file) => cpSync(unusedDatabase(), file), "is empty"],
  ["swapped for an older copy", (file) => cpSync(`${file}.old`, file), "is out of date"],
])("a database that was %s is refused, and left as it is", ([, damage, message]) => {
  const { store, folder, file } = withTask();
  store.db.sql("VACUUM INTO ?").run(`${file}.old`);
  store.tasks.create(() => CREATED, BATON);
  store.db.close();
  damage(file);
  const size = () => statSync(file, { throwIfNoEntry: false })?.size;
  const before = size();
  for (const _attempt of [1, 2]) expect(() => openStore(folder)).toThrow(new RegExp(`${message}[^]*baton restore`));
  expect(size()).toBe(before);
});

function unusedDatabase() {
  const folder = scratchFolder();
  new Database(folder).close();
  return join(folder, "baton.db");
}

test("damage deep in a large database stops the backup, and from then on every command", () => {
  const { store, folder, file } = withTask();
  store.tasks.append(1, BATON, Array(1500).fill({ type: "trace.notice", text: "x ".repeat(500) }));
  store.db.close();
  overwrite(file, 200 * PAGE, Buffer.alloc(PAGE));
  expect(() => backUp(openStore(folder))).toThrow("is damaged");
  expect(() => openStore(folder)).toThrow("is damaged");
});

test("one backup is taken a day and five are kept, which a broken audit trail cannot displace", () => {
  vi.useFakeTimers({ toFake: ["Date"] });
  onTestFinished(() => vi.useRealTimers());
  const { app, store } = withTask();
  const kinds = () => store.db.backups.list().map(({ kind }) => kind);
  function pass(days) {
    for (let hours = 0; hours < days * 24; hours += 12) {
      vi.advanceTimersByTime(12 * 3_600_000);
      backUpIfDue(app);
    }
  }
  backUp(store);
  pass(2);
  expect(kinds()).toEqual(["daily", "daily", "manual"]);
  pass(5);
  store.db.sql("UPDATE events SET actor = '{}'").run();
  pass(3);
  expect(kinds()).toEqual([...Array(2).fill("unverified"), ...Array(5).fill("daily"), "manual"]);
});

test("a migration is preceded by a backup that the older release can open", () => {
  const { store, folder } = withTask();
  store.db.close();
  const backups = new Database(folder, [...MIGRATIONS, "DROP TABLE drafts"]).backups.list();
  expect(backups).toMatchObject([{ kind: "migration" }]);
  const unpacked = scratchFolder();
  unpackBackup(backups[0].file, unpacked);
  const { tasks, chain } = openStore(unpacked);
  expect([tasks.get(1).title, chain.verify()]).toEqual(["Fix it", { intact: true, entries: 1 }]);
});

test.for([
  ["is cut short", (file) => truncateSync(file, 2 * PAGE), "not a whole Baton backup"],
  ["is empty", (file) => truncateSync(file), "did not write it"],
  ["has one letter changed", (file) => overwrite(file, readFileSync(file).indexOf("Fix it"), "M"), "has changed"],
  ["is of a newer format", (file) => withConnection(file, (it) => it.pragma("user_version = 99")), "newer Baton"],
])("a backup that %s is refused", ([, damage, message]) => {
  const file = backUp(withTask().store);
  damage(file);
  expect(() => unpackBackup(file, scratchFolder())).toThrow(message);
});

test("the daily backup is left to a process that is already taking it, but not to a dead one", () => {
  const folder = scratchFolder();
  const store = openStore(folder);
  const taken = () => store.db.backups.list().length;
  writeFiles(folder, { [`backups/taking-${process.ppid}`]: "" });
  backUpDaily(store);
  expect(taken()).toBe(0);
  renameSync(join(folder, `backups/taking-${process.ppid}`), join(folder, "backups/taking-99999999"));
  backUpDaily(store);
  expect([taken(), readdirSync(join(folder, "backups")).length]).toEqual([1, 1]);
});
