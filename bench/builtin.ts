import { join } from "node:path";
import { installPackages } from "../scripts/setup.js";
import { listProcesses } from "../src/system/process-table.js";
import { openCodeEnvironment, pinnedProgram, ROOT } from "../test/support/environment.js";
import { writeFiles } from "../test/support/files.js";
import { read, say } from "../test/support/model/replies.js";
import { BATON, peakMegabytes, withSite } from "./measure.js";
import { comparing, medianPhases, timeRun } from "./phases.js";
import { numberedFiles } from "./supervision.js";

const PROMPT = "Read the files";

/** pi needs a newer Node: name one in NODE_FOR_PI. */
export function piCommand({ env, model }) {
  installPackages("bench/peers");
  const provider = {
    baseUrl: model.url,
    api: "anthropic-messages",
    apiKey: "dummy",
    models: [{ id: "m", contextWindow: 1_000_000 }],
  };
  writeFiles(env.HOME, { ".pi/agent/models.json": JSON.stringify({ providers: { scripted: provider } }) });
  const program = [process.env.NODE_FOR_PI ?? process.execPath, join(ROOT, "bench/peers/node_modules/.bin/pi")];
  return [
    [...program, "--provider", "scripted", "--model", "m"],
    { PI_OFFLINE: "1", PI_TELEMETRY: "0", PI_SKIP_VERSION_CHECK: "1" },
  ];
}

/** Each speaks Anthropic's format, except OpenCode. */
function contenders({ env, model }) {
  const [pi, piEnv] = piCommand({ env, model });
  return {
    Baton: [[...BATON, "run", PROMPT, "--agent", "builtin", "--max-steps", "1000"]],
    "Claude Code": [["claude", "-p", "--output-format=stream-json", "--verbose", PROMPT]],
    pi: [[...pi, "--mode", "json", "-p", PROMPT], piEnv],
    OpenCode: [[pinnedProgram("opencode"), "run", "--format", "json", PROMPT], openCodeEnvironment(model.url)],
  };
}

function compare(reads, rounds, target) {
  const files = numberedFiles(reads);
  return withSite(files, async (site) => {
    const entries = Object.entries(contenders(site));
    const peaks = [];
    // Keeping every request would slow the model, whose time counts on both sides.
    const forgetting = (step) => () => {
      site.model.requests.length = 0;
      return step;
    };
    const phases = await medianPhases(
      rounds,
      ...entries.map(([name, [argv, more]], index) => async () => {
        const last = (request) => {
          if (!request.text.includes(`Line of file ${reads - 1}`)) throw new Error(`${name} did not read the files`);
          peaks[index] = Math.max(
            ...listProcesses()
              .filter(({ parent }) => parent === process.pid)
              .map(({ pid }) => peakMegabytes(pid)),
          );
          return say("Read them all.");
        };
        return timeRun(site, [...Object.keys(files).map((file) => forgetting(read(file))), last], argv, { more });
      }),
    );
    const times = phases.map(({ total }) => total);
    const fastest = times.indexOf(Math.min(...times.slice(1)));
    const [against] = entries[fastest];
    console.error(
      `${reads} reads: ${entries.map(([name], index) => `${name} ${times[index].toFixed(0)} ms, ${peaks[index].toFixed(0)} MB`).join("; ")}`,
    );
    return [
      { name: `${reads} reads by the built-in agent`, against, ...comparing(phases[0], phases[fastest]), target },
      {
        name: "Its peak memory over those reads",
        value: peaks[0],
        against,
        base: peaks[fastest],
        target: 0.8,
        unit: "MB",
      },
    ];
  });
}

export const builtin = () => compare(50, 5, 0.55);
export const builtinLong = () => compare(500, 1, 0.6);
