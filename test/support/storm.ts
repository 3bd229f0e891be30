// Kills Baton's processes at random, and counts the kills by what each process was doing.

import { readFileSync } from "node:fs";
import { setTimeout as delay } from "node:timers/promises";
import fc from "fast-check";
import { sendSignal } from "../../src/system/process-family.js";
import { isAlive, listProcesses } from "../../src/system/process-table.js";

/** The seed fixes the choices. Where they land in time is up to the machine. */
export function chooser(seed) {
  const numbers = fc.sample(fc.noBias(fc.nat()), { seed, numRuns: 100_003 });
  let at = 0;
  return (options) => options[numbers[at++ % numbers.length] % options.length];
}

/** Empty if the process has ended. */
function readProcess(pid, file) {
  try {
    return readFileSync(`/proc/${pid}/${file}`, "utf8");
  } catch {
    return "";
  }
}

/** The command lines of all that still runs in this world, in a sandbox or not. */
export function processesOf({ folder }) {
  return listProcesses().flatMap(({ pid }) => {
    const line = readProcess(pid, "cmdline");
    return (line + readProcess(pid, "environ")).includes(`${folder}/`) ? line : [];
  });
}

/** The storm goes on until each of these has been hit, so that even a short one covers them. */
const REQUIRED = ["landing", "queue", "pullRequest", "sandbox", "backup"];

/** The first would use up the kills before any task had come to the second, so they are held to three for one. */
const EVER_PRESENT = ["worker", "agent", "sandbox", "hub", "command"];
const AT_THE_END = ["accept", "landing", "queue", "pullRequest"];

export function createStorm({ world, crowd, tasks, pick, wanted }) {
  const kills = Object.fromEntries([...EVER_PRESENT, ...AT_THE_END, "backup", "restore"].map((it) => [it, 0]));
  const countOf = (kinds) => kinds.reduce((sum, kind) => sum + kills[kind], 0);
  const total = () => countOf(Object.keys(kills));
  const hasEnough = () => total() >= wanted;
  const isOn = () => !hasEnough() || REQUIRED.some((kind) => kills[kind] === 0);

  /** `victim` is a recorded process or a child of the test. Only one that was alive counts. */
  function kill(kind, victim) {
    if (!(victim.started ? isAlive(victim) : victim.exitCode === null && !victim.signalCode && !victim.killed)) return;
    if (victim.started) sendSignal(victim.pid, "SIGKILL");
    else victim.kill("SIGKILL");
    kills[kind]++;
  }

  function victims() {
    const roles = new Map(tasks("state = 'working'").map(({ id, next }) => [id, next?.role ?? ""]));
    const kindOf = ({ task, purpose }) => {
      if (purpose !== "work") return purpose === "accept" ? "accept" : "command";
      if (roles.get(task)?.startsWith("pr-")) return "pullRequest";
      return roles.get(task) === "land" ? "queue" : "worker";
    };
    const isSandbox = ({ pid }) => /^(\S*bwrap|baton-sandbox)/.test(readProcess(pid, "cmdline"));
    return [
      ...world
        .claims()
        .flatMap((claim) => [
          [kindOf(claim), claim.owner],
          ...claim.processes.map((it) => [isSandbox(it) ? "sandbox" : "agent", it]),
        ]),
      ...[...crowd.commands].map((child) => ["command", child]),
      ["hub", world.hub().process],
    ].filter(([, victim]) => !victim.started || isAlive(victim));
  }

  function isWanted(kind) {
    if (hasEnough()) return REQUIRED.includes(kind) && kills[kind] === 0;
    return !EVER_PRESENT.includes(kind) || countOf(EVER_PRESENT) < 15 + 3 * countOf(AT_THE_END);
  }

  /** Half the time it picks the kind that has been hit least, since some last only a moment. */
  function strike() {
    const all = victims().filter(([kind]) => isWanted(kind));
    const kinds = [...new Set(all.map(([kind]) => kind))].sort((a, b) => kills[a] - kills[b]);
    const kind = pick([kinds[0], pick(kinds)]);
    if (all.length > 0) kill(...pick(all.filter(([it]) => it === kind)));
  }

  /** Its pace follows the log, so that on a slow machine too the tasks get somewhere between kills. */
  async function run(lastEvent) {
    while (isOn()) {
      const [next, began] = [lastEvent() + pick(hasEnough() ? [0] : [0, 2, 5, 15]), performance.now()];
      while (lastEvent() < next && performance.now() - began < 5000) await delay(20);
      await delay(pick([10, 20, 50, 120]));
      strike();
      world.model.requests.length = 0;
    }
  }

  /** Kills a command a moment after `isUnderWay` first holds, unless it has ended by then. */
  async function interrupt(kind, command, isUnderWay, delays = [0, 5, 15, 40]) {
    while (command.child.exitCode === null && !command.child.signalCode && !isUnderWay()) await delay(2);
    await delay(pick(delays));
    kill(kind, command.child);
    await command;
  }

  return { kills, total, hasEnough, isOn, run, interrupt };
}
