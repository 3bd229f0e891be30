import { Refusal } from "../../../core/errors.js";
import { renderStat } from "../../text/diff.js";
import { renderHistory } from "../../text/resources.js";
import { indent, plain } from "../../text/text.js";
import type { CliCommand } from "../command.js";
import { numberArgument, type Session, textArgument } from "../session.js";

async function agreedMessage(session: Session, yes: boolean): Promise<string> {
  const { files, message } = await session.invoke("propose-commit", {});
  if (yes) return message;
  session.say((paint) => `${renderStat(files, paint)}\n\n${indent(plain(message))}\n`);
  const { isYes, prompt } = await import("../prompts.js");
  if (session.interactive && isYes(await prompt("Commit with this message? [y/N] "))) return message;
  throw new Refusal("Nothing was committed. Give your own message, or add --yes.");
}

const stepping = (verb: "undo" | "redo", summary: string, done: string): CliCommand => ({
  usage: `${verb} <id>`,
  summary,
  example: `baton ${verb} 4`,
  run: async (session, [id]) =>
    session.show(
      await session.invoke(verb, { task: numberArgument(id) }),
      ({ files }) => `${done} the edit of ${plain(files.join(", "))}.`,
    ),
});

export const fileCommands: CliCommand[] = [
  stepping("undo", "Take back the agent's last edit, unless a later one is in the way", "Undid"),
  stepping("redo", "Make the edit again that was last taken back", "Redid"),
  {
    usage: "history <id>",
    summary: "List the last 50 edits",
    example: "baton history 4",
    run: async (session, [id]) =>
      session.show(await session.invoke("history", { task: numberArgument(id) }), renderHistory),
  },
  {
    usage: "commit [message]",
    summary: "Commit all the uncommitted changes here, proposing a message",
    example: "baton commit",
    options: [
      ["-y, --yes", "take the proposed message without asking"],
      ["--no-verify", "skip your git hooks"],
    ],
    async run(session, [given], { yes, verify }) {
      const message = (await textArgument(given)) ?? (await agreedMessage(session, yes === true));
      session.catchInterrupts();
      session.show(
        await session.invoke("commit", { message, noVerify: verify === false }),
        ({ commit, message }) => `Committed ${commit.slice(0, 10)}: ${plain(message.split("\n")[0] ?? "")}`,
      );
    },
  },
  {
    usage: "branch <name>",
    summary: "Make a branch here, and switch to it",
    example: "baton branch fix/retry",
    run: async (session, [name]) =>
      session.show(await session.invoke("branch", { name }), (it) => `On the new branch ${plain(it.name)}.`),
  },
];
