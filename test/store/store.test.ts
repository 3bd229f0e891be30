import { expect, onTestFinished, test, vi } from "vitest";
import { BATON } from "../../src/core/events.js";
import { openJournal } from "../../src/engine/worker/step-context.js";
import { Database } from "../../src/store/database.js";
import { openStore } from "../../src/store/store.js";
import { thisProcess } from "../../src/system/process-table.js";
import { scratchFolder } from "../support/scratch.js";
import { CREATED } from "../support/tasks.js";

function storeWithTask(folder = scratchFolder()) {
  const store = openStore(folder);
  store.tasks.create(() => CREATED, BATON);
  return store;
}

test("migrations carry the data forward, all or nothing", () => {
  const folder = scratchFolder();
  const first = "CREATE TABLE t (a); INSERT INTO t VALUES (1)";
  new Database(folder, [first]).close();
  expect(() => new Database(folder, [first, "DELETE FROM t; nonsense"])).toThrow();
  const db = new Database(folder, [first, "ALTER TABLE t ADD b DEFAULT 2"]);
  expect(db.sql("SELECT * FROM t").all()).toEqual([{ a: 1, b: 2 }]);
});

test("a write that fails leaves neither its events nor its projection", () => {
  const { tasks, log } = storeWithTask();
  const events = [
    { type: "note.added", text: "a" },
    { type: "request.answered", id: "r9", answer: { type: "allow" } },
  ];
  expect(() => tasks.append(1, BATON, events)).toThrow();
  expect([tasks.get(1).inputs, [...log.read(1)].length]).toEqual([[], 1]);
});

test("a task that was read before is never stale, after another connection's write or a rollback", () => {
  const folder = scratchFolder();
  const [{ db, tasks }, other] = [storeWithTask(folder), openStore(folder)];
  const notes = () => tasks.get(1).inputs.map(({ text }) => text);
  expect(notes()).toEqual([]);
  other.tasks.append(1, BATON, [{ type: "note.added", text: "a" }]);
  expect(notes()).toEqual(["a"]);
  function addAndFail() {
    tasks.append(1, BATON, [{ type: "note.added", text: "b" }]);
    throw new Error(notes().join());
  }
  expect(() => db.write(addAndFail)).toThrow("a,b");
  expect(notes()).toEqual(["a"]);
});

test("a write wakes a reader on another connection, without the fallback poll", async () => {
  vi.useFakeTimers({ toFake: ["setInterval"] });
  onTestFinished(() => void vi.useRealTimers());
  const folder = scratchFolder();
  const [writer, reader] = [storeWithTask(folder), openStore(folder)];
  const seen = reader.db.changes.until(() => [...reader.log.read(1, 1)].length || undefined);
  writer.tasks.append(1, BATON, Array(1200).fill({ type: "trace.notice", text: "x" }));
  expect(await seen).toBe(1200);
});

test("a task has one owner, and one that was replaced cannot write", () => {
  const store = storeWithTask();
  const claim = store.claims.take(1, "work", thisProcess());
  expect(store.claims.take(1, "work", thisProcess())).toBeUndefined();
  expect(store.claims.takeOver(claim, thisProcess())).toBeDefined();
  expect(store.claims.takeOver(claim, thisProcess())).toBeUndefined();
  expect(() => openJournal({ store }, claim).append({ type: "slot.taken" })).toThrow("no longer holds");
});
