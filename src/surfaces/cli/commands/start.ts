import { EFFORTS } from "../../../core/agent.js";
import { MODES } from "../../../core/mode.js";
import type { TaskView } from "../../../core/view.js";
import { type InputOf, invoke } from "../../../features/registry.js";
import { renderNext, renderStatus, renderWarnings } from "../../text/task.js";
import { type CliCommand, EXIT_FOR_STATE, type OptionSpec, type Options } from "../command.js";
import { numberArgument, type Session, textArgument } from "../session.js";

export const CHOICE_OPTIONS: OptionSpec[] = [
  [
    "--agent <id>",
    "claude-code (guard: full), codex and gemini (partial), builtin (full), auto, or any other that `baton agents` lists",
  ],
  ["--provider <id>", "the same as --agent"],
  ["--model <name>", "the agent's model; provider:model for the built-in agent"],
  ["--budget <usd>", "stop when the task has cost this much"],
  ["--max-steps <n>", "the built-in agent's rounds of tool calls in one run"],
  ["--effort <level>", EFFORTS.join(", ")],
  ["--mode <mode>", MODES.join(", ")],
];

export const CHECK_OPTION: OptionSpec = [
  "--check <command>",
  "a command that must pass, besides the project's (repeatable)",
  "repeatable",
];
export const NODE_OPTION: OptionSpec = ["--node <name>", "run it on this node, on any with auto, or here with local"];
export const BASE_OPTION: OptionSpec = [
  "--base <ref>",
  "start from this branch, tag or commit; a branch is also where it lands",
];
export const WAIT_OPTION: OptionSpec = ["--wait", "return when the task needs you, fails or is ready"];

const ORDER_OPTIONS: OptionSpec[] = [
  ...CHOICE_OPTIONS,
  CHECK_OPTION,
  ["--attach <file>", "a file or image for the agent (repeatable)", "repeatable"],
  ["--from <issue>", "start from jira:KEY-1 or github:12"],
  ["--spec", "draft a spec first, and wait for your approval"],
  ["--review <agent>", "have this agent review the change once its checks pass"],
  NODE_OPTION,
  BASE_OPTION,
  ["--in-place", "work in this checkout, not in a worktree"],
  WAIT_OPTION,
];

export function choicesFrom({
  agent,
  provider,
  model,
  effort,
  mode,
  maxSteps,
  budget,
  node,
}: Options): Record<string, unknown> {
  return {
    node,
    agent: agent ?? provider,
    model,
    effort,
    mode,
    budget: numberArgument((budget as string | undefined)?.replace("$", "")),
    maxSteps: numberArgument(maxSteps),
  };
}

async function newTaskFrom(text: string | undefined, options: Options): Promise<InputOf<"new">> {
  const { check: checks, attach: attachments, inPlace, base, spec, review, from } = options;
  return {
    request: await textArgument(text),
    ...choicesFrom(options),
    checks,
    attachments,
    inPlace,
    base,
    spec,
    review,
    from,
  };
}

/** Reports a task that has just been queued, or waits for it and reports how it stands. */
export async function reportStart(session: Session, task: TaskView, options: Options): Promise<number | undefined> {
  if (options.wait) {
    const settled = await session.invoke("wait", { task: task.id });
    session.show(settled, renderStatus);
    return EXIT_FOR_STATE[settled.state];
  }
  session.show(task, ({ id, state, title }) => `Task ${id} ${state === "queued" ? "is queued" : "started"}: ${title}`);
  session.say((paint) => renderWarnings(task, paint));
  if (!session.json) session.say((paint) => renderNext(task, paint));
  return undefined;
}

export const startCommands: CliCommand[] = [
  {
    usage: "new [text]",
    summary: "Start a task in the background, in its own worktree",
    example: 'baton new "fix the retry bug" --check "npm test"',
    options: ORDER_OPTIONS,
    run: async (session, [text], options) =>
      reportStart(session, await session.invoke("new", await newTaskFrom(text, options)), options),
  },
  {
    usage: "demo",
    summary: "Watch a sample task go through Baton, with a scripted model and no key",
    example: "baton demo",
    async run(session) {
      const { runInForeground: attend } = await import("../foreground.js");
      const { id, repo } = await session.invoke("demo", {});
      session.say(
        () =>
          `The model is scripted: its answers are canned. The gate, git and the check are real.\nThe sample repository is ${repo}\n`,
      );
      await attend(session, id);
      const task = await session.invoke("wait", { task: id });
      session.show(task, (it, paint) => `\n${renderStatus(it, paint, { withOutcome: false })}`);
      return EXIT_FOR_STATE[task.state];
    },
  },
  {
    usage: "run [text]",
    summary: "Do a task here and now, in place, printing as it goes",
    example: 'baton run "explain why the build is slow" --mode observe',
    options: ORDER_OPTIONS,
    async run(session, [text], options) {
      const { runInForeground: attend } = await import("../foreground.js");
      const { context } = session;
      const input = { ...(await newTaskFrom(text, options)), attended: session.interactive };
      session.catchInterrupts();

      let attending: Promise<unknown> | undefined;
      const onHosting = (task: TaskView): void => {
        session.say((paint) => renderWarnings(task, paint));
        attending = attend(session, task.id).catch((error) => error);
      };
      const { id } = await invoke("run", input, { ...context, onHosting });
      const fault = await attending;
      if (fault && !context.signal.aborted) throw fault;

      // An answer may have passed the task to a background worker, which Ctrl+C must stop too.
      const afterwards = { ...context, signal: new AbortController().signal, warn: () => undefined };
      const task = await invoke(context.signal.aborted ? "stop" : "wait", { task: id }, afterwards);
      session.show(task, (it, paint) => `\n${renderStatus(it, paint, { withOutcome: false })}`);
      return EXIT_FOR_STATE[task.state];
    },
  },
];
