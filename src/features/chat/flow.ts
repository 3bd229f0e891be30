import { section, untrusted } from "../../core/brief.js";
import type { Failure } from "../../core/failure.js";
import type { Flow } from "../../core/flow.js";
import { lastCompaction, type Task } from "../../core/task.js";

/** A command that the person ran from the chat. */
export interface CommandRun {
  command: string;
  exitCode: number;
  output: string;
}

interface Compaction {
  /** What the summary must keep, in the person's words. */
  focus?: string;
  /** The task's failure before it, which a summary does not mend. */
  failure: Failure | null;
}

declare module "../../core/task.js" {
  interface Task {
    /** While one is queued or under way. `inputs` is how many the task had when it was asked for. */
    compaction?: Compaction & { inputs: number };
  }
  interface Roles {
    compact: true;
  }
}
declare module "../../core/events.js" {
  interface FlowEvents {
    "command.ran": CommandRun;
    "compaction.requested": Compaction;
  }
}

const describeRun = ({ command, exitCode, output }: CommandRun): string =>
  `The person ran this command, which exited with code ${exitCode}:\n${command}\n${output.trim() ? untrusted(output.trim()) : "It printed nothing."}`;

export const isSpokenToWhileCompacting = ({ compaction, inputs }: Task): boolean =>
  inputs.slice(compaction?.inputs ?? inputs.length).some(({ type }) => type === "message");

/** A compaction that is stopped or dies leaves the task as it was, unless a message now waits for a run. */
function afterFailure(task: Task): Partial<Task> {
  if (!task.compaction) return {};
  return { compaction: undefined, ...(!isSpokenToWhileCompacting(task) && { failure: task.compaction.failure }) };
}

export const chatFlow: Flow = {
  roles: { compact: { readOnly: true, isolated: true, skipsSetup: true, compacts: true } },
  outputEvents: ["command.ran"],
  apply: {
    "command.ran": ({ inputs }, run) => ({ inputs: [...inputs, { type: "fact", text: describeRun(run) }] }),
    "compaction.requested": ({ inputs }, { focus, failure }) => ({
      compaction: { focus, failure, inputs: inputs.length },
    }),
    "run.ended": ({ compaction, obstacle }) => (compaction ? { obstacle } : {}),
    "step.queued": ({ compaction }, { step }) =>
      compaction && step.role !== "compact" ? { compaction: undefined } : {},
    "step.dropped": ({ compaction }) => (compaction ? { compaction: undefined } : {}),
    "task.failed": afterFailure,
  },
  brief: (task) => ({ background: section("Summary of the conversation so far", lastCompaction(task)?.result ?? "") }),
};
