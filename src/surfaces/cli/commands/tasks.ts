import { resolve } from "node:path";
import { UsageError } from "../../../core/errors.js";
import type { TaskView } from "../../../core/view.js";
import { follow, type Update } from "../../../engine/actions/live.js";
import { invoke } from "../../../features/registry.js";
import { SPEC_SECTIONS } from "../../../features/specs/document.js";
import { progressOf } from "../../../presenters/progress.js";
import { paragraphs } from "../../../text/format.js";
import type { DebateSettings } from "../../terminal/chat/debate-room.js";
import { logRenderer } from "../../text/log.js";
import { rendererOf } from "../../text/reply.js";
import { renderNext, renderRequest, renderRun, renderStatus, renderTask, renderWarnings } from "../../text/task.js";
import { type Input, numberArgument } from "../../usage.js";
import { EXIT, EXIT_FOR_STATE, type Handler, type Handlers } from "../command.js";
import { readStdin, type Session } from "../session.js";
import { openChat } from "./screens.js";

/** Reports a task that has just been queued, or waits for it and reports how it stands. */
export async function reportStart(session: Session, task: TaskView, { wait }: Input): Promise<number | undefined> {
  if (wait) return EXIT_FOR_STATE[(await session.print("wait", { task: task.id })).state];
  session.show(task, ({ id, state, title }) => `Task ${id} ${state === "queued" ? "is queued" : "started"}: ${title}`);
  session.say(progressOf(task).join("\n"));
  session.say((paint) => renderWarnings(task, paint));
  if (!session.json) session.say((paint) => renderNext(task, paint));
  // Closing the database would checkpoint and sync it, which the worker does when it ends.
  process.once("beforeExit", () => process.exit());
  return undefined;
}

function reportEnd(session: Session, task: TaskView): number {
  session.show(task, (it, paint) => `\n${renderStatus(it, paint, { withOutcome: false })}`);
  return EXIT_FOR_STATE[task.state];
}

const debate: Handler = async (session, input, { form, flags }) => {
  const { task, agents, question } = input;
  if (task !== undefined && "--agents" in flags) throw new UsageError("A debate keeps its agents. Leave out --agents.");
  if (question !== undefined)
    return reportStart(session, await session.invoke(form.entry.name as "debate", input), input);
  if (!session.interactive) throw new UsageError("Give a question. Without one, a debate needs a terminal.");
  const { rounds, first, blind, budget } = input;
  if (rounds || first || "--agents" in flags) await session.invoke("check-debate", input);
  const place = { cwd: session.context.cwd, task: task as number | undefined, choices: {}, chat: true };
  return openChat(session, place, { rounds, first, blind, budget, agents } as DebateSettings);
};

export const taskHandlers: Handlers = {
  search: async (session, input) => void (await session.print("search", { ...input, folder: session.folder })),
  open: async (session, input) => session.show(await session.invoke("open", input), renderTask),
  "open-run": async (session, input) => session.show(await session.invoke("open-run", input), renderRun),
  async wait(session, { timeout }, { args }) {
    const tasks = args.map(numberArgument);
    if (tasks.length === 1) return EXIT_FOR_STATE[(await session.print("wait", { task: tasks[0], timeout })).state];
    const all = await session.print("wait-many", { tasks, timeout });
    const codes = all.map(({ state, isBlocked }) => (isBlocked ? EXIT.needsYou : EXIT_FOR_STATE[state]));
    return [EXIT.timedOut, EXIT.failed, EXIT.needsYou].find((it) => codes.includes(it));
  },
  async batch(session, { file, wait, ...input }) {
    const path = file === "-" ? undefined : resolve(String(file));
    const list = path ? (await import("../../../config/text-file.js")).readTextFile(path) : await readStdin();
    if (list === undefined) throw new UsageError(`There is no file ${path}.`);
    const request = { ...input, list, file: path };
    if (!wait) return void (await session.print("batch", request));
    const made = await session.invoke("batch", request);
    const tasks = made.items.flatMap(({ task }) => task ?? []);
    const render = await rendererOf("batch");
    session.say((paint) => render(made, paint));
    if (made.batch === null || tasks.length === 0) return void session.show(made, () => "");
    await session.invoke("wait-many", { tasks });
    const { waiting } = await session.print("digest", { batch: made.batch });
    return waiting.some(({ state }) => state !== "ready" || input.land) ? EXIT.needsYou : EXIT.success;
  },
  debate,
  "follow-up": debate,

  async demo(session) {
    const { runInForeground } = await import("../foreground.js");
    const { id, repo } = await session.invoke("demo", {});
    session.say(
      `The model is scripted: its answers are canned. The gate, git and the check are real.\nThe sample repository is ${repo}\n`,
    );
    await runInForeground(session, id);
    return reportEnd(session, await session.invoke("wait", { task: id }));
  },

  async run(session, input) {
    const { runInForeground } = await import("../foreground.js");
    const { context } = session;
    let attending: Promise<unknown> | undefined;
    const onHosting = (task: TaskView): void => {
      session.say((paint) => renderWarnings(task, paint));
      attending = runInForeground(session, task.id).catch((error) => error);
    };
    const ran = await invoke("run", { ...input, attended: session.interactive } as never, { ...context, onHosting });
    const fault = await attending;
    if (fault && !context.signal.aborted) throw fault;
    if (ran.state === "ready") return reportEnd(session, ran);

    // An answer may have passed the task to a background worker, which Ctrl+C must stop too.
    const afterwards = { ...context, signal: new AbortController().signal, warn: () => undefined };
    const task = await invoke(context.signal.aborted ? "stop" : "wait", { task: ran.id }, afterwards);
    return reportEnd(session, task);
  },

  async "edit-spec"(session, input) {
    if (input.text !== undefined) return void (await session.print("edit-spec", input));
    const { revision } = await session.invoke("spec-status", input);
    const { text } = revision
      ? await session.invoke("spec", { task: input.task })
      : { text: SPEC_SECTIONS.map((it) => `## ${it}\n`).join("\n") };
    const { editText } = await import("../editor.js");
    await editText(session, text, (edited) =>
      session.print("edit-spec", { ...input, text: edited, basedOn: revision ?? 0 }),
    );
  },
};

export const printLog: Handler = async (session, input) => {
  const { id: task } = await session.invoke("open", input);
  const live = input.follow === true;
  const render = logRenderer(session.paint);
  const collected: Update[] = [];
  await follow(session.context, { task, cursor: { event: 0, draft: 0 }, live }, (update) => {
    if (!live) collected.push(update);
    else process.stdout.write(session.json ? `${JSON.stringify(update)}\n` : render(update));
  });
  if (!live) return session.json ? session.show(collected, () => "") : session.page(collected.map(render).join(""));
  if (session.json) return;
  const finished = await session.invoke("open", { task });
  // The log has only a request's summary, which is too little to decide on.
  session.say((paint) =>
    paragraphs(...finished.requests.map((it) => renderRequest(it, paint)), renderNext(finished, paint)),
  );
};
