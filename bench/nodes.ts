import { once } from "node:events";
import { join } from "node:path";
import { Baton } from "../src/surfaces/library/index.js";
import { writeFiles } from "../test/support/files.js";
import { freePort } from "../test/support/ports.js";
import { BATON, pausingModel, withSite } from "./measure.js";

// All four nodes share this machine with home, so shorter pauses would measure its cores.
const [TASKS, SLOTS, PAUSE_MS] = [40, 2, 4000];

function timeOn(count) {
  return withSite(undefined, async ({ env, folder, json, model, start, startHub }) => {
    model.always(pausingModel(PAUSE_MS));
    writeFiles(env.BATON_HOME, { "config.json": JSON.stringify({ maxParallel: TASKS }) });
    await json("repo", "add");
    await json("node", "server", "--address", "127.0.0.1", "--port", await freePort());
    try {
      for (let index = 0; index < count; index++) {
        const { url, name } = await json("node", "invite", `node-${index}`);
        const node = start([...BATON, "node", "join", url, "--name", name, "--slots", SLOTS], {
          BATON_HOME: join(folder, name),
        });
        await once(node.stderr, "data");
      }
      const client = new Baton(await startHub());
      const began = performance.now();
      const order = { request: "Add a", agent: "builtin", node: "auto" };
      for (let task = 1; task <= TASKS; task++) await client.call("new", order, { repo: "repo" });
      for (let task = 1; task <= TASKS; task++) {
        const { state, failure } = await client.call("wait", { task });
        if (state !== "ready") throw new Error(`Task ${task} is ${state}: ${failure?.message}`);
      }
      return (performance.now() - began) / 1000;
    } finally {
      await json("serve", "--stop");
      await json("node", "server", "--stop");
    }
  });
}

export async function nodes() {
  const [base, value] = [await timeOn(1), await timeOn(4)];
  return [{ name: `${TASKS} tasks on four nodes`, value, against: "one node", base, target: 0.303, unit: "s" }];
}
