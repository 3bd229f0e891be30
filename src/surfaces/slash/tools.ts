import { UsageError } from "../../core/errors.js";
import { isBusy } from "../../core/task.js";
import type { TaskView } from "../../core/view.js";
import { describeBundle, describeWorker } from "../../features/handoff/flow.js";
import { command, firstWord, type Reply, type SlashCall, type SlashCommand, taskOf } from "./command.js";
import { offer } from "./tasks.js";

const QUICK_SECONDS = 10;

/** A quick action answers at once. One that asks or takes long becomes the current task. */
async function acted(call: SlashCall, started: TaskView): Promise<Reply | string> {
  const { id, state, runs } = await call.invoke("wait", { task: started.id, timeout: QUICK_SECONDS });
  if (state !== "done") call.place.task = id;
  if (call.isNotified) return isBusy(state) ? `Task ${id} is at work. Its result will follow.` : "";
  return state === "done" ? runs.at(-1)?.result || "Done." : call.show("open", { task: id });
}

export const TOOL_COMMANDS: SlashCommand[] = [
  command(
    "act PACK.ACTION [KEY=VALUE…]",
    "Carry out one of them",
    async (call) => {
      const [action, words] = firstWord(call.text);
      const rest = String(call.flags["--input"] ?? words);
      // Phones turn straight quotes into curly ones.
      const pairs = (rest.match(/(?:["“][^"”]*["”]|\S)+/g) ?? []).map((word) => word.replace(/=["“](.*)["”]$/s, "=$1"));
      return acted(call, await call.invoke("act", { action, words: rest.startsWith("{") ? [rest] : pairs }));
    },
    { leadingWord: true },
  ),
  command("post", "Post the result on the task's issue", async (call) =>
    acted(call, await call.invoke("post", { task: taskOf(call) })),
  ),
  command("handoff [show]", "What an outside worker has handed over", async (call) => {
    if (call.text && call.text !== "show")
      throw new UsageError("After /handoff comes show. To answer one: /accept or /reject");
    const open = (await call.invoke("list", {})).filter(({ handoff }) => handoff);
    const task = open.find(({ id }) => id === call.place.task) ?? (open.length === 1 ? open[0] : undefined);
    if (!task?.handoff) return offer("Handoffs", open, "No outside worker has handed anything over.");
    const { id, repo, handoff } = task;
    Object.assign(call.place, { task: id, cwd: repo });
    return `Task ${id}: ${describeWorker(handoff)}${handoff.bundle ? `\n\n${describeBundle(handoff.bundle)}` : ""}`;
  }),
];
