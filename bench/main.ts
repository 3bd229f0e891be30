// `npm run bench [NAME…]` prints each measure as a ratio to a baseline from the same run.

import { builtin, builtinLong } from "./builtin.js";
import { commands } from "./commands.js";
import { growth, largeChanges } from "./growth.js";
import { hub } from "./hub.js";
import { nodes } from "./nodes.js";
import { phaseTable } from "./phases.js";
import { pullRequests } from "./pull-requests.js";
import { queue } from "./queue.js";
import { race } from "./race.js";
import { sandbox } from "./sandbox.js";
import { supervision } from "./supervision.js";
import { terminal } from "./terminal.js";
import { web } from "./web.js";
import { workspace } from "./workspace.js";

const SUITES = {
  commands,
  supervision,
  sandbox,
  builtin,
  builtinLong,
  race,
  terminal,
  hub,
  web,
  workspace,
  pullRequests,
  queue,
  nodes,
  growth,
};
const figure = (value) => value.toFixed(value < 10 ? 1 : 0);
const chosen = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(SUITES);
// A part of growth, for running alone.
SUITES.largeChanges = largeChanges;

console.log("| Measure | Baton | Against | Ratio | Target |\n|---|---|---|---|---|");
const runs = [];
for (const suite of chosen) {
  if (!SUITES[suite]) throw new Error(`The benchmarks are: ${Object.keys(SUITES).join(", ")}`);
  for (const { name, value, against, base, target, phases, unit = "ms" } of await SUITES[suite]()) {
    if (phases) runs.push({ name, against, phases });
    const ratio = value / base;
    const verdict = `${target ?? "none"}${ratio > target ? " (missed)" : ""}`;
    console.log(
      `| ${name} | ${figure(value)} ${unit} | ${against}, ${figure(base)} ${unit} | ${ratio.toFixed(2)} | ${verdict} |`,
    );
  }
}
if (runs.length > 0) console.log(`\n${phaseTable(runs)}`);
