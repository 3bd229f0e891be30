import { join } from "node:path";
import { openStore } from "../src/store/store.js";
import { addScriptAgent } from "../test/support/files.js";
import { BARE_NODE, BATON, fillStore, medians, withSite } from "./measure.js";

/** Adds copies of a closed task, with no events, until there are this many tasks. */
function addClosedTasks(home, total) {
  const { db } = openStore(join(home, "private"));
  const insert = `WITH RECURSIVE ids(id) AS (SELECT max(id) + 1 FROM tasks UNION ALL SELECT id + 1 FROM ids WHERE id < ?)
    INSERT INTO tasks SELECT ids.id, repo, state, 0, 0, json_set(document, '$.id', ids.id)
    FROM ids, (SELECT * FROM tasks WHERE state = 'done' LIMIT 1)`;
  db.write(() => {
    db.sql(insert).run(total);
    db.countFrom("task", total);
  });
  db.close();
}

export const commands = () =>
  withSite(undefined, async ({ env, run, time }) => {
    fillStore(env.BATON_HOME, 10_000);
    addClosedTasks(env.BATON_HOME, 100_000);
    // Otherwise the first task's worker takes the daily one, beside the commands that are timed.
    await run([...BATON, "backup"]);
    addScriptAgent(env, "quick", "true");
    const open = JSON.parse((await run([...BATON, "list", "--json"])).stdout).length;
    // BASELINE_CLI names another build's dist/cli.js, to compare with in place of bare Node.
    const other = process.env.BASELINE_CLI && [process.execPath, process.env.BASELINE_CLI];
    const against = other ? "the other build" : "node -e 0";
    const starting = (cli) => async () => {
      const { ms, stdout } = await run([...cli, "new", "Do nothing", "--agent", "quick", "--json"]);
      await run([...cli, "wait", JSON.parse(stdout).id]);
      return ms;
    };
    const [listBase, list] = await medians(
      41,
      () => time(other ? [...other, "list"] : BARE_NODE),
      () => time([...BATON, "list"]),
    );
    const [startBase, start] = await medians(21, other ? starting(other) : () => time(BARE_NODE), starting(BATON));
    const name = `list: ${open} open tasks of 100,000, a million events`;
    return [
      { name, value: list, against, base: listBase, target: other ? 1 : 2 },
      { name: "new", value: start, against, base: startBase, target: other ? 1 : 3.3 },
    ];
  });
