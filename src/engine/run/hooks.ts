import type { Configuration } from "../../config/load.js";
import type { HookEvent } from "../../core/hook.js";
import type { Workspace } from "../../core/workspace.js";
import { runHooks } from "../../extensions/hooks.js";
import type { StepContext } from "../worker/step-context.js";

/** Runs an event's hooks after those of all earlier events. Resolves with their objection, if they have one. */
export type RunHook = (event: HookEvent, details?: object) => Promise<string | undefined>;

export function openHooks(
  { journal, env }: StepContext,
  { hooks, settings }: Configuration,
  signal: AbortSignal,
  run?: number,
  workspace: Workspace = journal.task().workspace,
): RunHook {
  if (hooks.length === 0) return async () => undefined;
  const { id, runs } = journal.task();
  const common = { task: id, run, agent: runs[(run ?? 0) - 1]?.agent, workspace: workspace.path };
  const track = (pid: number): void => journal.processes.add(pid);
  const runtime = { cwd: workspace.path, env, signal, track, timeoutMs: settings.timeouts.extensionSeconds * 1000 };
  let earlier: Promise<unknown> = Promise.resolve();

  return (event, details) => {
    const fired = earlier.then(async () => {
      const { objection, notices } = await runHooks(hooks, event, { ...common, ...details }, runtime);
      for (const text of notices) journal.append({ type: "trace.notice", run, text });
      return objection;
    });
    earlier = fired.catch(() => undefined);
    return fired;
  };
}
