import { Refusal, UsageError } from "../../../core/errors.js";
import { REDACTED_MARK } from "../../../core/secrets.js";
import { renderAccepted, renderEnding } from "../../../features/accept/text.js";
import { invoke } from "../../../features/registry.js";
import { renderDiff, renderStat } from "../../../text/diff.js";
import { indent, plain } from "../../../text/format.js";
import { rendererOf } from "../../text/reply.js";
import { renderWarnings } from "../../text/task.js";
import { type GivenFlags, type Input, isTaskId, numberArgument } from "../../usage.js";
import { EXIT, type Handlers } from "../command.js";
import { askYesOrNo, readStdin, type Session } from "../session.js";

/** Commander drops the `--`, without which a path could not be told from an id. */
function splitAtDashes(
  command: string,
  args: string[],
  hasImpliedId = false,
): { id: string | undefined; paths: string[] } {
  const dashes = process.argv.indexOf("--", 2);
  const split = dashes === -1 ? args.length : Math.max(0, args.length - (process.argv.length - dashes - 1));
  // As in `baton diff -- 4`, where no worktree implies the id.
  const before = split === 0 && !hasImpliedId && isTaskId(args[0]) ? 1 : split;
  const [[id, ...extra], paths] = [args.slice(0, before), args.slice(before)];
  if (extra.length > 0) throw new UsageError(`Paths go after two dashes: baton ${command} ${id} -- ${extra.join(" ")}`);
  return { id, paths };
}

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

async function editMessage<T>(
  session: Session,
  { task, message }: Input,
  use: (message: string) => Promise<T>,
): Promise<T> {
  const { editText } = await import("../editor.js");
  const text = message ?? (await session.invoke("open", { task })).commitMessage ?? "";
  return editText(session, `${text}\n`, use, "COMMIT_EDITMSG");
}

async function agreedMessage(session: Session, yes: unknown): Promise<string> {
  const { files, message } = await session.invoke("propose-commit", {});
  if (yes) return message;
  session.say((paint) => `${renderStat(files, paint)}\n\n${indent(plain(message))}\n`);
  if (await askYesOrNo(session, "Commit with this message?")) return message;
  throw new Refusal("Nothing was committed. Give your own message, or add --yes.");
}

async function acceptMany(session: Session, args: string[], flags: GivenFlags): Promise<number> {
  const other = Object.keys(flags).find((it) => it !== "--ready" && it !== "--no-verify");
  if (other) throw new UsageError(`${other} is for one task at a time.`);
  const input = { tasks: args.map(numberArgument), ready: "--ready" in flags, noVerify: "--no-verify" in flags };
  if (session.interactive)
    session.say("They land in the background, whether or not you wait. To take one out: baton stop ID");
  const outcomes = await session.print("accept-many", input);
  return outcomes.every(({ landed }) => landed) ? EXIT.success : EXIT.failed;
}

export const changeHandlers: Handlers = {
  async diff(session, { run, since, stat, raw }, { args }) {
    const { id, paths } = splitAtDashes("diff", args, session.taskHere !== undefined);
    const task = numberArgument(id) ?? session.taskHere;
    const isHere = task === undefined && run === undefined && since === undefined;
    const isPiped = !session.json && !stat && !process.stdout.isTTY;
    const context = isPiped ? { ...session.context, writePatch } : session.context;
    const change = await (isHere
      ? invoke(raw ? "raw-changes" : "changes", { paths }, context)
      : invoke(raw ? "patch" : "diff", { task, run, since, paths }, context));
    if (session.json) return session.show(change, () => "");
    if (change.files.length === 0) return session.say("No changes.");
    if (stat) await session.page(`${renderStat(change.files, session.paint)}\n`);
    else if (!isPiped) await session.page(`${renderDiff(change.diff, session.paint)}\n`);
    if (!raw && change.diff.includes(REDACTED_MARK))
      session.context.warn("Secrets are redacted. For the exact patch add --raw.");
    if (isHere) return;
    const view = await session.invoke("open", { task });
    session.say((paint) => renderWarnings(view, paint));
  },

  "accept-many": (session, _given, { args, flags }) => acceptMany(session, args, flags),

  async accept(session, given, { args, flags }) {
    if (args.length > 1 && !process.argv.includes("--") && args.every(isTaskId))
      return acceptMany(session, args, flags);
    const { id, paths } = splitAtDashes("accept", args);
    const input = { ...given, task: numberArgument(id), paths };
    async function accept(message?: unknown): Promise<void> {
      session.catchInterrupts();
      const task = await session.invoke("accept", { ...input, message });
      session.say((paint) => renderWarnings(task, paint));
      session.show(task, renderAccepted);
    }
    if (!given.edit) return void (await accept(given.message));
    // The task's own message stays for the rest of its change.
    if (paths.length > 0) return void (await editMessage(session, input, accept));
    await editMessage(session, input, (message) => session.invoke("message", { ...input, message }));
    return void (await accept());
  },

  async message(session, input) {
    if (input.edit) await editMessage(session, input, (message) => session.print("message", { ...input, message }));
    else if (input.message !== undefined) await session.print("message", input);
    else session.show(await session.invoke("open", input), await rendererOf("message"));
  },

  async close(session, input) {
    const task = await session.invoke("close", input);
    session.say((paint) => renderWarnings({ ...task, checkEdits: [] }, paint));
    session.show(task, renderEnding);
  },

  async commit(session, input) {
    const message = input.message ?? (await agreedMessage(session, input.yes));
    session.catchInterrupts();
    await session.print("commit", { ...input, message });
  },

  async scan(session, { prePush }) {
    const { leaks } = await session.print("scan", { push: prePush ? await readStdin() : undefined });
    return leaks.length > 0 ? EXIT.failed : EXIT.success;
  },
};
