import { Refusal, UsageError } from "../../../core/errors.js";
import type { TaskView } from "../../../core/view.js";
import { runningHub } from "../../../engine/hub-process.js";
import { invoke } from "../../../features/registry.js";
import { openBrowser } from "../../../system/desktop.js";
import { plain } from "../../../text/format.js";
import { rendererOf } from "../../text/reply.js";
import { renderStatus } from "../../text/task.js";
import { EXIT_FOR_STATE, type Handler, type Handlers } from "../command.js";
import { askYesOrNo, type Session } from "../session.js";

async function reportAct(session: Session, { id }: TaskView): Promise<number> {
  if (session.interactive) await (await import("../foreground.js")).runInForeground(session, id, { quietly: true });
  const task = await session.invoke("wait", { task: id });
  session.show(task, (it, paint) =>
    it.state === "done" ? plain(it.runs.at(-1)?.result ?? "").trimEnd() : renderStatus(it, paint),
  );
  return EXIT_FOR_STATE[task.state];
}

/** Runs a program in the task's folder, and exits as it did. */
const visit: Handler = async (session, input, { form }) => {
  const result = await session.invoke(form.entry.name as "shell", { ...input, outputToStderr: session.json });
  session.show(result, () => "");
  return result.exitCode;
};

export const toolHandlers: Handlers = {
  shell: visit,
  exec: visit,
  edit: visit,

  async attach(session, input) {
    if (!process.stdin.isTTY) throw new Refusal("attach needs a terminal.");
    session.show(await session.invoke("attach", input), (it, paint) => renderStatus(it, paint, { withOutcome: false }));
  },

  async "open-handoffs"(session, _input, { flags }) {
    // With options, the person means to offer work. The hub's token is not what they asked for.
    if (Object.keys(flags).length > 0)
      throw new UsageError('Say what the work is: baton handoff "Add a cache" --done "…"');
    const mustAsk = session.interactive && !runningHub(session.context.app);
    if (mustAsk && !(await askYesOrNo(session, "Handoffs need the hub. Start it?")))
      throw new Refusal("The hub was not started.");
    await session.print("open-handoffs", {});
    session.say("A worker posts to /bind, /heartbeat, /events and /bundle there. See docs/tools.md.");
  },

  act: async (session, { json, ...input }) =>
    reportAct(session, await session.invoke("act", json ? { ...input, words: [String(json).trim()] } : input)),
  post: async (session, input) => reportAct(session, await session.invoke("post", input)),

  async "sign-in"(session, input) {
    const { url } = await session.print("sign-in", input);
    if (!input.noBrowser && !session.json) openBrowser(url, session.context.app.env);
  },

  async "join-as-node"(session, input) {
    const context = { ...session.context, warn: (news: string) => session.say(plain(news)) };
    session.show(await invoke("join-as-node", input as never, context), await rendererOf("join-as-node"));
  },
};
