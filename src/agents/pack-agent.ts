import type { Configuration } from "../config/load.js";
import type { Agent, Host, Job, Outcome } from "../core/agent.js";
import { messageOf } from "../core/errors.js";
import type { ToolCall } from "../core/operation.js";
import type { Act } from "../core/pack.js";
import { extensionRuntimeFor } from "../extensions/open.js";
import { planOf } from "../extensions/packs/backends.js";

async function carryOut({ name, input }: Act, configuration: Configuration, job: Job, host: Host): Promise<Outcome> {
  const { signal, track } = host;
  const capability = configuration.capabilities.find((it) => it.name === name);
  if (!capability) throw new Error(`No pack has ${name} any more.`);
  const runtime = extensionRuntimeFor(configuration, { cwd: job.workspace, env: job.env, signal, track });
  const { operations, perform } = planOf(capability, input, { configuration, runtime });
  const call: ToolCall = {
    id: "act",
    tool: name,
    input,
    operations: operations.length > 0 ? operations : [{ type: "tool", name, input }],
  };
  host.emit({ type: "tool.started", call });
  const verdict = await host.authorize(call, signal);
  const { ok, output } =
    verdict.type === "deny"
      ? { ok: false, output: verdict.reason }
      : await perform().then(
          (output) => ({ ok: true, output }),
          (error) => ({ ok: false, output: messageOf(error) }),
        );
  host.emit({ type: "tool.finished", id: call.id, ok, output });
  return ok
    ? { type: "finished", text: output }
    : { type: "failed", failure: { kind: verdict.type === "deny" ? "stopped" : "crashed", message: output } };
}

/** Carries out one action of a pack. To the runner it is an agent that makes one call, so the same gate holds. */
export function packAgent(act: Act, configuration: Configuration): Agent {
  return {
    id: "pack",
    displayName: act.name,
    kind: "builtin",
    guard: "full",
    can: { resume: false, steer: false, images: false, usage: false, sandbox: false },
    whyUnavailable: () => undefined,
    billing: () => ({ route: "none", account: "pack" }),
    detect: async () => ({ available: true, version: null }),
    run: (job, host) => carryOut(act, configuration, job, host),
  };
}
