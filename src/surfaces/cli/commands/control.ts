import { describeRule } from "../../../core/rule.js";
import type { TaskView } from "../../../core/view.js";
import { exact, stateLabel } from "../../text/text.js";
import type { CliCommand, OptionSpec } from "../command.js";
import { numberArgument, type Session, textArgument } from "../session.js";
import { CHOICE_OPTIONS, choicesFrom, NODE_OPTION, reportStart, WAIT_OPTION } from "./start.js";

const REQUEST_OPTION: OptionSpec = ["--request <id>", "which request; required when several are open"];

function confirm(session: Session, task: TaskView, what: string): void {
  const verb = { needs_you: "", failed: "has ", ready: "is ", working: "is ", queued: "is ", done: "is " }[task.state];
  session.show(task, ({ id, state }, paint) => `${what} Task ${id} ${verb}${stateLabel(state, paint)}.`);
}

export const controlCommands: CliCommand[] = [
  {
    usage: "allow <id>",
    summary: "Let the requested operation run, or approve the spec",
    example: "baton allow 4",
    options: [REQUEST_OPTION, ["--always", "also save the narrowest rule that allows it in this repository"]],
    async run(session, [id], { request, always }) {
      const task = await session.invoke("allow", { task: numberArgument(id), request, always });
      confirm(
        session,
        task,
        `${task.savedRules.map((rule) => `Saved: ${exact(describeRule(rule))}\n`).join("")}Allowed.`,
      );
    },
  },
  {
    usage: "reject <id> [reason]",
    summary: "Refuse the request; the agent goes on without it",
    example: 'baton reject 4 "use the library we already have"',
    options: [REQUEST_OPTION],
    async run(session, [id, reason], { request }) {
      const input = { task: numberArgument(id), request, reason: await textArgument(reason) };
      confirm(session, await session.invoke("reject", input), "Rejected.");
    },
  },
  {
    usage: "answer <id> <text>",
    summary: "Answer the agent's question",
    example: 'baton answer 4 "keep the old format"',
    options: [REQUEST_OPTION, ["--save-only", "record the answer without continuing"]],
    async run(session, [id, text], { request, saveOnly }) {
      const input = { task: numberArgument(id), request, saveOnly, answer: await textArgument(text) };
      confirm(session, await session.invoke("answer", input), saveOnly ? "Saved for the next run." : "Answered.");
    },
  },
  {
    usage: "note <id> <text>",
    summary: "Add a constraint that every later run must follow",
    example: 'baton note 4 "keep the public API"',
    run: async (session, [id, text]) =>
      confirm(
        session,
        await session.invoke("note", { task: numberArgument(id), note: await textArgument(text) }),
        "Noted.",
      ),
  },
  {
    usage: "steer <id> <text>",
    summary: "Tell the agent something while it works",
    example: 'baton steer 4 "the bug is in backoff.ts"',
    run: async (session, [id, text]) =>
      confirm(
        session,
        await session.invoke("steer", { task: numberArgument(id), message: await textArgument(text) }),
        "Sent.",
      ),
  },
  {
    usage: "stop <id>",
    summary: "Stop a task's work, keeping its files",
    example: "baton stop 4",
    async run(session, [id]) {
      const task = await session.invoke("stop", { task: numberArgument(id) });
      session.show(task, () =>
        task.failure?.kind === "stopped" ? `Task ${task.id} is stopped. To carry on: baton rerun ${task.id}` : "",
      );
    },
  },
  {
    usage: "rerun <id> [text]",
    summary: "Run a task again, or send it back with a message",
    example: 'baton rerun 4 "also cover the timeout case"',
    options: [
      ...CHOICE_OPTIONS,
      NODE_OPTION,
      ["--refresh-env", "replace the task's environment with this shell's"],
      WAIT_OPTION,
    ],
    async run(session, [id, text], options) {
      const input = {
        task: numberArgument(id),
        message: await textArgument(text),
        refreshEnv: options.refreshEnv,
        ...choicesFrom(options),
      };
      return reportStart(session, await session.invoke("rerun", input), options);
    },
  },
  {
    usage: "rewind <id>",
    summary: "Put the files back as a run left them",
    example: "baton rewind 4 --run 1",
    options: [
      ["--run <n>", "the run to go back to; 0 is the start"],
      ["--undo", "undo the last rewind"],
    ],
    async run(session, [id], options) {
      const run = options.undo ? "undo" : numberArgument(options.run);
      const task = await session.invoke("rewind", { task: numberArgument(id), run });
      session.show(task, () => `The files are put back. To undo this: baton rewind ${task.id} --undo`);
    },
  },
];
