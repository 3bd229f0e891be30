import { UsageError } from "../../../core/errors.js";
import type { DebateSettings } from "../../terminal/debate-room.js";
import { plain } from "../../text/text.js";
import type { CliCommand, OptionSpec } from "../command.js";
import { numberArgument, textArgument } from "../session.js";
import { openChat } from "./screens.js";
import { BASE_OPTION, CHECK_OPTION, choicesFrom, NODE_OPTION, reportStart, WAIT_OPTION } from "./start.js";

const BUDGET_OPTION: OptionSpec = ["--budget <usd>", "stop when all runs together have cost this much"];

const listOf = (given: unknown): string[] | undefined => (given as string | undefined)?.split(",");

export const opinionCommands: CliCommand[] = [
  {
    usage: "debate [text]",
    summary: "Have two agents debate a question, read-only. @path sends a file",
    example: 'baton debate "Should @src/queue.ts use SQLite?" --wait',
    options: [
      ["--agents <a,b>", "each an agent, agent:model or provider:model; claude-code,codex by default"],
      ["--rounds <n>", "turns for each; 2 by default"],
      ["--first <agent>", "who opens"],
      ["--blind", "both answer independently first"],
      ["--task <id>", "go on with this debate"],
      ["--export", "with --task: print it as Markdown"],
      ["--to-spec", "with --task: start a task whose spec is drafted from the recap"],
      BUDGET_OPTION,
      WAIT_OPTION,
    ],
    async run(session, [text], options) {
      const [task, rounds] = [options.task, options.rounds].map(numberArgument);
      if (options.export)
        return void session.show(await session.invoke("transcript", { task }), ({ markdown }) => plain(markdown));
      if (options.toSpec) return reportStart(session, await session.invoke("spec-from-debate", { task }), options);
      const { first, blind } = options;
      const terms = { rounds, first, blind, budget: choicesFrom(options).budget, agents: listOf(options.agents) };
      if (task !== undefined && terms.agents) throw new UsageError("A debate keeps its agents. Leave out --agents.");
      const question = await textArgument(text);
      if (question === undefined) {
        if (!session.interactive) throw new UsageError("Give a question. Without one, a debate needs a terminal.");
        return openChat(session, { cwd: session.context.cwd, task, choices: {}, chat: true }, terms as DebateSettings);
      }
      const asking =
        task === undefined
          ? session.invoke("debate", { ...terms, question })
          : session.invoke("follow-up", { ...terms, question, task });
      return reportStart(session, await asking, options);
    },
  },
  {
    usage: "race [text]",
    summary: "Have several agents do one task; checks and a blind judge pick the change",
    example: 'baton race "speed up the parser" --agents claude,codex,builtin --check "npm test"',
    options: [
      ["--agents <a,b,…>", "each an agent, agent:model or provider:model"],
      ["--task <id>", "approve this task's spec, and race that"],
      ["--judge <agent>", "the first that passes, by default"],
      CHECK_OPTION,
      BASE_OPTION,
      ["--mode <mode>", "the candidates' mode"],
      NODE_OPTION,
      BUDGET_OPTION,
      WAIT_OPTION,
    ],
    async run(session, [text], options) {
      const input = {
        ...choicesFrom(options),
        request: await textArgument(text),
        agents: listOf(options.agents),
        task: numberArgument(options.task),
        judge: options.judge,
        base: options.base,
        checks: options.check,
      };
      return reportStart(session, await session.invoke("race", input), options);
    },
  },
  {
    usage: "review [id]",
    summary: "Have an agent review a task's change, or the uncommitted changes here",
    example: "baton review 4 --agent codex --wait",
    options: [["--agent <agent>", "the reviewer"], CHECK_OPTION, WAIT_OPTION],
    run: async (session, [id], options) =>
      reportStart(
        session,
        await session.invoke("review", { task: numberArgument(id), agent: options.agent, checks: options.check }),
        options,
      ),
  },
];
