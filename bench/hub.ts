import { once } from "node:events";
import { utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { BATON as SYSTEM } from "../src/core/events.js";
import { openStore } from "../src/store/store.js";
import { Baton } from "../src/surfaces/library/index.js";
import { addScriptAgent, writeFiles } from "../test/support/files.js";
import { peakMegabytes, withSite } from "./measure.js";

const SAMPLES = 200;
const p95 = (values) => values.sort((a, b) => a - b)[Math.floor(values.length * 0.95)];

/** Another process watches the file, and says so on a pipe. */
const WATCHER = "fs.watch(process.argv[1], () => console.log()); console.log()";

async function latency({ env, folder, json, start }, client) {
  await json("new", "Go", "--agent", "quick", "--wait");
  const { tasks } = openStore(join(env.BATON_HOME, "private"));
  const file = join(folder, "bare");
  writeFileSync(file, "");
  const watcher = start([process.execPath, "-e", WATCHER, file]);
  await once(watcher.stdout, "data");
  const events = client.events();
  const [bare, pushed] = [[], []];
  for (let sample = 0; sample < SAMPLES; sample++) {
    const arrival = events.next();
    await delay(sample ? 20 : 500);
    let began = performance.now();
    utimesSync(file, new Date(), new Date());
    await once(watcher.stdout, "data");
    bare.push(performance.now() - began);
    await delay(20);
    tasks.append(1, SYSTEM, [{ type: "trace.notice", text: "Now" }]);
    began = performance.now();
    await arrival;
    pushed.push(performance.now() - began);
  }
  await events.return();
  return {
    name: "A stored event reaching an API client (p95)",
    value: p95(pushed),
    against: "a bare file watch",
    base: p95(bare),
    target: 10,
  };
}

async function crowd(client, pid) {
  async function streamTo(count) {
    const { seq } = await client.call("inbox", {});
    const listeners = Array.from({ length: count }, async () => {
      let ended = 0;
      for await (const { type } of client.events({ after: seq })) if (type === "run.ended" && ++ended === 20) return;
      throw new Error("A client was cut off");
    });
    const began = performance.now();
    for (let task = 0; task < 20; task++)
      await client.call("new", { request: "Talk", agent: "talker" }, { repo: "repo" });
    await Promise.all(listeners);
    return [performance.now() - began, peakMegabytes(pid)];
  }
  const [[base, baseMemory], [value, memory]] = [await streamTo(1), await streamTo(100)];
  return [
    { name: "20 streaming runs heard by 100 clients", value, against: "by one", base },
    { name: "The hub's peak memory meanwhile", value: memory, against: "with one", base: baseMemory, unit: "MB" },
  ];
}

export const hub = () =>
  withSite(undefined, async (site) => {
    writeFiles(site.env.BATON_HOME, { "config.json": '{ "maxParallel": 20 }' });
    addScriptAgent(site.env, "quick", "true");
    addScriptAgent(site.env, "talker", 'i=0; while [ $((i+=1)) -le 100 ]; do echo "Line $i"; sleep 0.1; done');
    const entrance = await site.startHub();
    const { pid } = await (await fetch(`${entrance.origin}/health`)).json();
    const client = new Baton(entrance);
    return [await latency(site, client), ...(await crowd(client, pid))];
  });
