import { read, say } from "../test/support/model/replies.js";
import { BATON, medians, peakMegabytes, withSite } from "./measure.js";
import { comparing, medianPhases, timeRun } from "./phases.js";

export function numberedFiles(count) {
  return Object.fromEntries(
    Array.from({ length: count }, (_, at) => [`file-${at}.txt`, `Line of file ${at}\n`.repeat(20)]),
  );
}

const FILES = numberedFiles(50);
const BARE_PEAK = String.raw`console.log(/VmHWM:\s+(\d+)/.exec(fs.readFileSync("/proc/self/status"))[1] / 1024)`;

export const supervision = () =>
  withSite(FILES, async (site) => {
    const { model, run } = site;
    const reads = Object.keys(FILES).map((name) => read(name));
    const timed = (argv) => () => timeRun(site, [...reads, say("Read them all.")], argv);
    const alone = ["claude", "-p", "--output-format=stream-json", "--verbose", "Read the files"];
    const supervised = [...BATON, "run", "Read the files", "--agent", "claude-code"];
    const [without, under] = await medianPhases(7, timed(alone), timed(supervised));

    async function workerPeak() {
      let [task, peak] = [];
      model.script(...reads, async () => {
        peak = peakMegabytes(JSON.parse((await run([...BATON, "open", task.id, "--json"])).stdout).runs[0].pid);
        return say("Read them all.");
      });
      task = JSON.parse((await run([...BATON, "new", "Read the files", "--agent", "claude-code", "--json"])).stdout);
      await run([...BATON, "wait", task.id]);
      return peak;
    }
    const barePeak = async () => Number((await run([process.execPath, "-e", BARE_PEAK])).stdout);
    const [bare, worker] = await medians(3, barePeak, workerPeak);
    return [
      {
        name: "50 reads by Claude Code under baton run",
        against: "Claude Code alone",
        ...comparing(under, without),
        target: 1.25,
      },
      {
        name: "A worker's peak memory over those reads",
        value: worker,
        against: "bare Node",
        base: bare,
        target: 2,
        unit: "MB",
      },
    ];
  });
