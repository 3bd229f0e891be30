import { UsageError } from "../../../core/errors.js";
import { invoke } from "../../../features/registry.js";
import { renderDiff, renderStat } from "../../text/diff.js";
import { renderWarnings } from "../../text/task.js";
import type { CliCommand } from "../command.js";
import { numberArgument } from "../session.js";

/** Goes at the reader's pace, and stops quietly when a reader such as `head` has had enough. */
async function writePatch(patch: AsyncIterable<Buffer>): Promise<void> {
  for await (const chunk of patch) {
    const error = await new Promise<NodeJS.ErrnoException | null | undefined>((done) =>
      process.stdout.write(chunk, done),
    );
    if (error?.code === "EPIPE") return;
    if (error) throw error;
  }
}

/** Commander drops the `--`, without which a path could not be told from an id. */
function splitAtDashes(args: (string | undefined)[]): { id: string | undefined; paths: string[] } {
  const dashes = process.argv.indexOf("--", 2);
  const paths = dashes === -1 ? [] : process.argv.slice(dashes + 1);
  const [id, ...extra] = args.slice(0, args.length - paths.length);
  if (extra.length > 0) throw new UsageError(`Paths go after two dashes: baton diff ${id} -- ${extra.join(" ")}`);
  return { id, paths };
}

export const diffCommand: CliCommand = {
  usage: "diff [id] [paths...]",
  summary: "Show a task's change, or the uncommitted changes here",
  example: "baton diff 4 --since 1 -- src/api",
  options: [
    ["--stat", "only the files and their line counts"],
    ["--run <n>", "only what this run changed"],
    ["--since <run>", "only what changed after this run"],
    ["--raw", "do not redact secrets"],
  ],
  async run(session, args, options) {
    const { id, paths } = splitAtDashes(args);
    const task = numberArgument(id) ?? session.taskHere;
    const [run, since] = [numberArgument(options.run), numberArgument(options.since)];
    const isHere = task === undefined && run === undefined && since === undefined;
    const isPiped = !session.json && !options.stat && !process.stdout.isTTY;
    const context = isPiped ? { ...session.context, writePatch } : session.context;
    const change = await (isHere
      ? invoke(options.raw ? "raw-changes" : "changes", { paths }, context)
      : invoke(options.raw ? "patch" : "diff", { task, run, since, paths }, context));
    if (session.json) return session.show(change, () => "");
    if (change.files.length === 0) return session.say(() => "No changes.");
    if (options.stat) session.show(change.files, renderStat);
    else if (!isPiped) session.show(change.diff, renderDiff);
    if (!options.raw && change.diff.includes("[redacted "))
      session.context.warn("Secrets are redacted. For the exact patch add --raw.");
    if (isHere) return;
    const view = await session.invoke("open", { task });
    session.say((paint) => renderWarnings(view, paint));
  },
};
