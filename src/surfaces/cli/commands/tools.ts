import { basename } from "node:path";
import { Refusal } from "../../../core/errors.js";
import type { TaskView } from "../../../core/view.js";
import { runningHub } from "../../../engine/hub-process.js";
import type { ChatState } from "../../../features/chat/storage.js";
import { renderCapabilities } from "../../text/resources.js";
import { renderStatus } from "../../text/task.js";
import { columns, duration, plain } from "../../text/text.js";
import { type CliCommand, EXIT, EXIT_FOR_STATE, type OptionSpec } from "../command.js";
import { numberArgument, type Session, textArgument } from "../session.js";
import { CHECK_OPTION, CHOICE_OPTIONS, choicesFrom, reportStart, WAIT_OPTION } from "./start.js";

const choiceOptions = (...flags: string[]): OptionSpec[] =>
  CHOICE_OPTIONS.filter(([it]) => flags.includes(it.split(" ")[0] ?? ""));

async function reportAct(session: Session, { id }: TaskView): Promise<number> {
  if (session.interactive) await (await import("../foreground.js")).runInForeground(session, id, { quietly: true });
  const task = await session.invoke("wait", { task: id });
  session.show(task, (it, paint) =>
    it.state === "done" ? plain(it.runs.at(-1)?.result ?? "").trimEnd() : renderStatus(it, paint),
  );
  return EXIT_FOR_STATE[task.state];
}

export const toolCommands: CliCommand[] = [
  {
    usage: "adopt [conversation] [text]",
    summary: "List the Claude Code and Codex conversations begun here, or make one a task",
    example: 'baton adopt 3f2a "finish it and add a test"',
    options: [
      ...choiceOptions("--model", "--mode", "--effort", "--budget"),
      CHECK_OPTION,
      ["--no-fork", "if it is still open, wait until it is closed"],
      WAIT_OPTION,
    ],
    async run(session, [conversation, text], options) {
      if (conversation) {
        const input = {
          ...choicesFrom(options),
          conversation,
          request: await textArgument(text),
          checks: options.check,
          fork: options.fork,
        };
        return reportStart(session, await session.invoke("adopt", input), options);
      }
      session.show(await session.invoke("adoptable", {}), (found, paint) => {
        const rows = found.map(({ id, agent, title, updatedAt, live }) => [
          id,
          agent,
          live ? paint("yellow", "open") : paint("dim", duration(Date.now() - Date.parse(updatedAt))),
          plain(title),
        ]);
        return columns(rows) || "No conversation began here outside Baton.";
      });
      return EXIT.success;
    },
  },
  {
    usage: "attach <id>",
    summary: "Open the agent's own interface on a task's conversation and files",
    example: "baton attach 4",
    async run(session, [id]) {
      if (!process.stdin.isTTY) throw new Refusal("attach needs a terminal.");
      session.show(await session.invoke("attach", { task: numberArgument(id) }), (it, paint) =>
        renderStatus(it, paint, { withOutcome: false }),
      );
    },
  },
  {
    usage: "handoff",
    summary: "Print the address and token with which an outside worker hands work over",
    example: "baton handoff --json",
    async run(session) {
      if (session.interactive && !runningHub(session.context.app)) {
        const { isYes, prompt } = await import("../prompts.js");
        if (!isYes(await prompt("Handoffs need the hub. Start it? y or n: ")))
          throw new Refusal("The hub was not started.");
      }
      session.show(
        await session.invoke("open-handoffs", {}),
        ({ url, token }) => `BATON_HANDOFF_URL=${url}\nBATON_HANDOFF_TOKEN=${token}`,
      );
      session.say(() => "A worker posts to /bind, /heartbeat, /events and /bundle there. See docs/tools.md.");
    },
  },
  {
    usage: "act <action> [input...]",
    summary: "Carry out an action of a capability pack. Its input is key=value pairs or JSON",
    example: 'baton act jira.apply key=PROJ-1 comment="Fixed in 2.1"',
    options: [["--input <json>", "the input as JSON; - reads it from stdin"]],
    async run(session, [action, ...pairs], { input }) {
      const words = input ? [(await textArgument(input as string))?.trim()] : pairs;
      return reportAct(session, await session.invoke("act", { action, words }));
    },
  },
  {
    usage: "capabilities",
    summary: "List the packs' actions, and which have a backend now",
    example: "baton capabilities",
    run: async (session) => session.show(await session.invoke("capabilities", {}), renderCapabilities),
  },
  {
    usage: "post <id>",
    summary: "Post a task's result on the issue that it was started from",
    example: "baton post 4",
    run: async (session, [id]) => reportAct(session, await session.invoke("post", { task: numberArgument(id) })),
  },
  {
    usage: "mcp",
    summary: "Serve Baton's tasks to another agent, over MCP on stdio",
    example: "claude mcp add baton -- baton mcp",
    run: async ({ context }) => (await import("../../protocols/mcp.js")).serveMcp(context),
  },
  {
    usage: "acp",
    summary: "Be an agent for an editor, over ACP on stdio",
    example: "baton acp --agent codex",
    options: choiceOptions("--agent", "--model", "--mode", "--effort"),
    async run({ context }, _args, options) {
      await (await import("../../protocols/acp.js")).serveAcp(context, options as ChatState["choices"]);
      // A turn that was still being followed goes on in its worker.
      process.exit(EXIT.success);
    },
  },
  {
    usage: "completion [shell]",
    summary: "Print completions for bash, zsh or fish",
    example: 'eval "$(baton completion bash)"',
    async run(session, [shell = basename(process.env.SHELL ?? "")], _options, program) {
      const script = (await import("../completion.js")).completionScript(program, shell);
      session.show({ script }, () => script);
    },
  },
];
