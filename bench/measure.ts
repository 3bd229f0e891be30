import { spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, mkdtempSync, readFileSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { setTimeout as delay } from "node:timers/promises";
import { BATON as SYSTEM } from "../src/core/events.js";
import { openStore } from "../src/store/store.js";
import { agentEnvironment, ROOT } from "../test/support/environment.js";
import { createRepository } from "../test/support/files.js";
import { read, say, shell, write } from "../test/support/model/replies.js";
import { startModel } from "../test/support/model/server.js";
import { freePort } from "../test/support/ports.js";
import { CREATED, started } from "../test/support/tasks.js";

export const BATON = [process.execPath, join(ROOT, "dist/cli.js")];
export const BARE_NODE = [process.execPath, "-e", "0"];

/** Runs `use` with a scratch home, a repository and a scripted model. */
export async function withSite(files, use) {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), "baton-bench-")));
  const model = await startModel();
  const env = agentEnvironment(folder, model.url);
  const repo = createRepository(join(folder, "repo"), files);

  const children = [];
  function start([command, ...args], more) {
    children.push(spawn(command, args.map(String), { cwd: repo, env: { ...env, ...more } }));
    return children.at(-1);
  }

  async function run(argv, { input = "", codes = [0], more = {} } = {}) {
    const started = performance.now();
    const child = start(argv, more);
    child.stdin.end(input);
    const [[code], stdout, stderr] = await Promise.all([once(child, "close"), text(child.stdout), text(child.stderr)]);
    if (!codes.includes(code)) throw new Error(`${argv.join(" ")} exited with ${code}: ${stderr}${stdout}`);
    return { ms: performance.now() - started, stdout, stderr };
  }
  const json = async (...args) => JSON.parse((await run([...BATON, ...args, "--json"])).stdout);
  const startHub = async () => json("ui", await freePort());

  try {
    return await use({
      folder,
      model,
      env,
      repo,
      start,
      run,
      json,
      startHub,
      time: async (...args) => (await run(...args)).ms,
    });
  } finally {
    for (const child of children) child.kill("SIGKILL");
    await json("serve", "--stop");
    model.close();
    rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
  }
}

/** Five replies, each after a pause such as a real model makes. */
export function pausingModel(pauseMs) {
  const steps = [read("README.md"), shell("ls"), shell("git status"), write("a.txt", "a"), say("Done.")];
  return ({ messages }) => delay(pauseMs, steps[messages.filter(({ role }) => role === "tool").length]);
}

export const median = (values) => values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)];

/** The samples of each measure. They take turns, so that a busy moment hits them alike; the first round only warms up. */
export async function takeSamples(rounds, ...measures) {
  const samples = measures.map(() => []);
  for (let round = 0; round <= rounds; round++) {
    for (const [index, measure] of measures.entries()) samples[index].push(await measure());
  }
  return samples.map((values) => values.slice(1));
}

export const medians = async (rounds, ...measures) => (await takeSamples(rounds, ...measures)).map(median);

/** Peak resident memory. Linux only. */
export function peakMegabytes(pid) {
  return Number(/VmHWM:\s+(\d+)/.exec(readFileSync(`/proc/${pid}/status`, "utf8"))[1]) / 1024;
}

const filled = new Map();

/** Tasks of 100 events each, of which one in 200 is still open. Each size is written once, since that takes minutes. */
export function fillStore(home, count) {
  if (!filled.has(count)) {
    const folder = mkdtempSync(join(tmpdir(), "baton-bench-"));
    process.on("exit", () => rmSync(folder, { recursive: true }));
    writeHistory(folder, count);
    filled.set(count, folder);
  }
  cpSync(filled.get(count), home, { recursive: true });
}

function writeHistory(home, count) {
  const { db, tasks } = openStore(join(home, "private"));
  const traces = Array(96).fill({ type: "trace.notice", run: 1, text: "A line of history" });
  db.write(() => {
    for (let index = 0; index < count; index++) {
      const { id } = tasks.create(() => CREATED, SYSTEM);
      const last =
        index % 200 ? { type: "task.ended", ending: { how: "closed" } } : { type: "note.added", text: "Open" };
      tasks.append(id, { ...SYSTEM, kind: "local" }, [
        started(1),
        ...traces,
        { type: "run.ended", run: 1, failure: null },
        last,
      ]);
    }
  });
  db.close();
}
