import type { StepContext, StepResult } from "../../engine/worker/step-context.js";
import { cleanUpWorkspace } from "../accept/cleanup.js";

export async function discard(ctx: StepContext): Promise<StepResult> {
  ctx.journal.append(
    { type: "trace.notice", text: "It changed nothing, so it is closed." },
    { type: "task.ended", ending: { how: "closed" } },
  );
  await cleanUpWorkspace(ctx);
  return () => [];
}
