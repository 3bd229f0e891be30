import type { Steer } from "../../core/agent.js";
import { traitsOf } from "../../core/flow.js";
import { undelivered } from "../../core/lifecycle.js";
import { runAt, type Task } from "../../core/task.js";
import type { StepContext } from "../worker/step-context.js";

/** What the person says to a run while it works, with the images that they attach meanwhile. */
export async function* steering(
  ctx: StepContext,
  run: number,
  markDelivered: (index: number) => void,
): AsyncGenerator<Steer> {
  let offeredInput = -1;
  let offeredImages = 0;

  function next(task: Task): (Omit<Steer, "delivered"> & { index?: number }) | undefined {
    // The person speaks to whoever writes the change, not to its judge or reviewer.
    if (traitsOf(task.runs[run - 1]?.role).isolated) return undefined;
    const images = task.attachments.filter(({ imageType, afterRun = 0 }) => imageType && afterRun >= run);
    const attachments = images.slice(offeredImages);
    for (const { input, index } of undelivered(task, runAt(task, run))) {
      if (input.type === "message" && index > offeredInput) return { text: input.text, attachments, index };
    }
    // An agent takes an answer only as text, so the images follow as a message.
    if (attachments.length > 0 && task.inputs.at(-1)?.type === "answer")
      return { text: "These images go with my answer.", attachments };
    return undefined;
  }

  try {
    for (;;) {
      const { text, attachments, index } = await ctx.journal.until(next, ctx.signal);
      offeredInput = index ?? offeredInput;
      offeredImages += attachments.length;
      yield { text, attachments, delivered: () => index !== undefined && markDelivered(index) };
    }
  } catch (error) {
    ctx.abort(error);
  }
}
