import { readFileSync } from "node:fs";
import { setTimeout as delay } from "node:timers/promises";
import { listProcesses } from "../src/system/process-table.js";
import { say, shell } from "../test/support/model/replies.js";
import { BATON, withSite } from "./measure.js";
import { comparing, medianPhases, timeRun } from "./phases.js";

const IDLE_MS = 10_000;
const MS_PER_TICK = 10;

function cpuMs(pid) {
  const fields = readFileSync(`/proc/${pid}/stat`, "utf8").split(") ").at(-1).split(" ");
  return (Number(fields[11]) + Number(fields[12])) * MS_PER_TICK;
}

/** The worker's bubblewrap, and all inside it. */
function sandboxOf(worker) {
  const table = listProcesses();
  const below = (pid) => [pid, ...table.filter(({ parent }) => parent === pid).flatMap((it) => below(it.pid))];
  return below(below(worker).find((pid) => readFileSync(`/proc/${pid}/comm`, "utf8") === "bwrap\n"));
}

export const sandbox = () =>
  withSite(undefined, async (site) => {
    const { model, json } = site;
    const replies = [...Array.from({ length: 50 }, (_, at) => shell(`echo ${at}`)), say("Ran them all.")];
    const timed = (argv) => () => timeRun(site, replies, argv);
    const alone = [
      "claude",
      "-p",
      "--output-format=stream-json",
      "--verbose",
      "--allowed-tools=Bash",
      "--",
      "Run them",
    ];
    const supervised = [...BATON, "new", "Run them", "--agent", "claude-code", "--wait"];
    const [without, under] = await medianPhases(7, timed(alone), timed(supervised));

    let [task, idle] = [];
    model.script(shell("true"), async () => {
      const pids = sandboxOf((await json("open", task.id)).runs[0].pid);
      const used = () => pids.reduce((sum, pid) => sum + cpuMs(pid), 0);
      const before = used();
      await delay(IDLE_MS);
      idle = used() - before;
      return say("Done.");
    });
    task = await json("new", "Wait", "--agent", "claude-code");
    await json("wait", task.id);
    return [
      {
        name: "50 commands by Claude Code, in a new task",
        against: "alone",
        ...comparing(under, without),
        target: 1.5,
      },
      {
        name: "The CPU time of an idle sandbox",
        value: idle,
        against: "the time that passed",
        base: IDLE_MS,
        target: 0.002,
      },
    ];
  });
