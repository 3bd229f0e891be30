import { join } from "node:path";
import { BATON as SYSTEM } from "../src/core/events.js";
import { openStore } from "../src/store/store.js";
import { addScriptAgent, git, writeFiles } from "../test/support/files.js";
import { read, say } from "../test/support/model/replies.js";
import { hugeFile, manyFiles } from "./large-changes.js";
import { BATON, fillStore, withSite } from "./measure.js";
import { numberedFiles } from "./supervision.js";

const REPORT_PEAK = 'process.on("exit", () => console.error("peak", process.resourceUsage().maxRSS))';

const overHistory =
  (...args) =>
  ({ env }, size) => {
    fillStore(env.BATON_HOME, size);
    return args;
  };

/** Each makes a job of a given size, and returns the command that does it. */
const JOBS = {
  "list --all: 10,000 tasks": [1000, overHistory("list", "--all")],
  "search: a million events": [1000, overHistory("search", "absent")],
  "audit verify: 300,000 events": [300, overHistory("audit", "verify")],
  "log: a run of 100,000 events": [
    10_000,
    ({ env }, size) => {
      fillStore(env.BATON_HOME, 1);
      openStore(join(env.BATON_HOME, "private")).tasks.append(
        1,
        SYSTEM,
        Array(size).fill({ type: "trace.message", run: 1, text: "A line" }),
      );
      return ["log", "1"];
    },
  ],
  "A task in a repository of 20,000 files": [
    2000,
    ({ env, repo }, size) => {
      writeFiles(repo, numberedFiles(size));
      git(repo, "add", "--all");
      git(repo, "commit", "--quiet", "--message=More");
      addScriptAgent(env, "writer", "echo a > a.txt");
      return ["new", "Write", "--agent", "writer", "--wait"];
    },
  ],
  "A transcript of 500 tool calls": [
    50,
    ({ model }, size) => {
      model.always(({ messages }) => {
        model.requests.length = 0;
        return messages.filter(({ role }) => role === "tool").length < size
          ? read(`file-${messages.length % 499}.txt`)
          : say("Done.");
      });
      return ["run", "Read", "--agent", "builtin", "--max-steps", "1000"];
    },
  ],
};

function measure(prepare, size) {
  return withSite(numberedFiles(500), async (site) => {
    writeFiles(site.folder, { "peak.cjs": REPORT_PEAK });
    const argv = [BATON[0], "--require", join(site.folder, "peak.cjs"), BATON[1], ...prepare(site, size)];
    const results = [await site.run(argv), await site.run(argv), await site.run(argv)];
    const { ms, stderr } = results.sort((a, b) => a.ms - b.ms)[1];
    return { ms, megabytes: Number(/peak (\d+)/.exec(stderr)[1]) / 1024 };
  });
}

export async function growth() {
  const rows = [];
  for (const [name, [size, prepare]] of Object.entries(JOBS)) {
    const [small, large] = [await measure(prepare, size), await measure(prepare, size * 10)];
    rows.push(
      { name, value: large.ms, against: "a tenth", base: small.ms, target: 10 },
      {
        name: "Its peak memory",
        value: large.megabytes,
        against: "a tenth",
        base: small.megabytes,
        target: 10,
        unit: "MB",
      },
    );
  }
  return [...rows, ...(await largeChanges())];
}

export const largeChanges = async () => [...(await hugeFile()), ...(await manyFiles())];
