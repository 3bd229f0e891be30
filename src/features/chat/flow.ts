import { section, untrusted } from "../../core/brief.js";
import type { Failure } from "../../core/failure.js";
import type { Flow } from "../../core/flow.js";
import { lastCompaction } from "../../core/task.js";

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
    /** `inputs` is how many the task had when it was asked for. */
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

export const chatFlow: Flow = {
  roles: { compact: { readOnly: true, isolated: true, skipsSetup: true, compacts: true } },
  outputEvents: ["command.ran"],
  apply: {
    "command.ran": ({ inputs }, run) => ({ inputs: [...inputs, { type: "fact", text: describeRun(run) }] }),
    "compaction.requested": ({ inputs }, { focus, failure }) => ({
      compaction: { focus, failure, inputs: inputs.length },
    }),
  },
  brief: (task) => ({ background: section("Summary of the conversation so far", lastCompaction(task)?.result ?? "") }),
};
