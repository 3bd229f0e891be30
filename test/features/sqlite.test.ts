import { setImmediate as nextTurn } from "node:timers/promises";
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import Sqlite from "better-sqlite3";
import { expect, onTestFinished, test, vi } from "vitest";
import { createApp } from "../support/app.js";

test("no statement is left to the garbage collector, which aborts on the newest Node 24", async () => {
  const { prepare } = Sqlite.prototype;
  const made = [];
  Sqlite.prototype.prepare = function (sql) {
    const statement = prepare.call(this, sql);
    made.push(new WeakRef(statement));
    return statement;
  };
  const pragma = vi.spyOn(Sqlite.prototype, "pragma");
  onTestFinished(() => {
    Object.assign(Sqlite.prototype, { prepare });
    pragma.mockRestore();
  });
  const { shellTask, call } = await createApp();
  await shellTask("echo a > a.txt");
  await call("backup");
  await nextTurn();
  setFlagsFromString("--expose-gc");
  runInNewContext("gc")();
  expect([made.length > 0, made.filter((it) => !it.deref()), pragma.mock.calls]).toEqual([true, [], []]);
});
