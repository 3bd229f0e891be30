// The rows of the suite `growth` that measure a change with one huge file, or with very many.

import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { appendFileSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { addScriptAgent, git, writeFiles } from "../test/support/files.js";
import { BATON, peakMegabytes, withSite } from "./measure.js";

const SAMPLE_MS = 10;

/** The peaks of a process and of all that now run below it, summed. */
function familyMegabytes(pid, parentCommand) {
  try {
    const command = readFileSync(`/proc/${pid}/cmdline`, "utf8");
    // Until it starts its own program, a child reports its parent's memory.
    if (command === parentCommand) return 0;
    const children = readdirSync(`/proc/${pid}/task`).flatMap(
      (thread) => readFileSync(`/proc/${pid}/task/${thread}/children`, "utf8").match(/\d+/g) ?? [],
    );
    return children.reduce((sum, child) => sum + familyMegabytes(child, command), peakMegabytes(pid));
  } catch {
    return 0; // It has just ended.
  }
}

async function peakOf({ start }, args) {
  const child = start([...BATON, ...args]);
  child.stdout.resume();
  let peak = 0;
  const sampler = setInterval(() => {
    peak = Math.max(peak, familyMegabytes(child.pid));
  }, SAMPLE_MS);
  const [[code], stderr] = await Promise.all([once(child, "close"), text(child.stderr)]);
  clearInterval(sampler);
  if (code !== 0) throw new Error(`baton ${args.join(" ")} exited with ${code}: ${stderr}`);
  return peak;
}

/** No two rows are alike, so it compresses only as well as real data does. */
function writeCsv(path, megabytes) {
  for (let row = 0, written = 0; written < megabytes * 1e6; ) {
    let rows = "";
    for (; rows.length < 1e6; row++)
      rows += `${row},customer ${Math.imul(row, 2654435761) >>> 8},${(row * 7.31) % 1000},shipped\n`;
    appendFileSync(path, rows);
    written += rows.length;
  }
}

function memoryWithFile(megabytes) {
  return withSite(undefined, async (site) => {
    const source = join(site.folder, "data.csv");
    writeCsv(source, megabytes);
    addScriptAgent(site.env, "writer", `cp "${source}" data.csv`);
    const { id, workspace } = await site.json("new", "Write", "--agent", "writer", "--wait");
    const peaks = {
      "diff, piped": await peakOf(site, ["diff", id]),
      "diff --json": await peakOf(site, ["diff", id, "--json"]),
      scan: await peakOf(site, ["-C", workspace, "scan"]),
      accept: await peakOf(site, ["accept", id]),
    };
    execFileSync("cmp", [source, join(site.repo, "data.csv")]);
    return peaks;
  });
}

export async function hugeFile() {
  const [small, ...large] = [await memoryWithFile(3), await memoryWithFile(300), await memoryWithFile(600)];
  return [300, 600].flatMap((size, index) =>
    Object.entries(large[index]).map(([command, value]) => ({
      name: `Peak memory of ${command}: a file of ${size} MB`,
      value,
      against: "3 MB",
      base: small[command],
      target: 2,
      unit: "MB",
    })),
  );
}

const sourceFiles = (count) =>
  Object.fromEntries(
    Array.from({ length: count }, (_, at) => [`src/${Math.floor(at / 100)}/${at}.js`, `export default ${at};\n`]),
  );

/** Each puts the files in place, and returns the agent's script. */
const MANY_FILES = {
  "accept: one edit in a repository of 50,000 files": ({ repo }, files) => {
    writeFiles(repo, files);
    git(repo, "add", "--all");
    git(repo, "-c", "gc.auto=0", "commit", "--quiet", "--message=More");
    git(repo, "gc", "--quiet");
    return "echo a >> README.md";
  },
  "accept: a change that adds 50,000 files": ({ folder }, files) => {
    writeFiles(folder, files);
    return `cp -R "${folder}/src" src`;
  },
};

function timeAccept(prepare, count) {
  return withSite(undefined, async (site) => {
    addScriptAgent(site.env, "writer", prepare(site, sourceFiles(count)));
    const { id } = await site.json("new", "Write", "--agent", "writer", "--wait");
    // Otherwise accept waits for the disk to take what was just written.
    execFileSync("sync");
    return site.time([...BATON, "accept", id]);
  });
}

export async function manyFiles() {
  const rows = [];
  for (const [name, prepare] of Object.entries(MANY_FILES)) {
    const [base, value] = [await timeAccept(prepare, 5000), await timeAccept(prepare, 50_000)];
    rows.push({ name, value, against: "a tenth", base, target: 10 });
  }
  return rows;
}
