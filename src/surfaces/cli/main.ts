import { CommanderError } from "commander";
import { UsageError } from "../../core/errors.js";
import { explainError } from "../../engine/errors.js";
import { homePaths } from "../../system/paths.js";
import { plain } from "../../text/format.js";
import { commandIn, findCommand, standardArguments } from "./arguments.js";
import { EXIT } from "./command.js";
import { list } from "./commands/list.js";
import { buildProgram } from "./program.js";
import { openSession } from "./session.js";

// A reader that has gone, such as `head`, is no reason to abandon work in progress.
for (const stream of [process.stdout, process.stderr]) {
  stream.on("error", (error: NodeJS.ErrnoException) => {
    if (error.code !== "EPIPE" && error.code !== "EIO") process.exitCode = EXIT.failed;
  });
}

const typed = process.argv.slice(2);

async function main(): Promise<unknown> {
  if (typed[0] === "__complete") return (await import("./candidates.js")).printCandidates(typed.slice(1));
  const args = standardArguments(typed);
  // The commonest command has nothing to parse, and setting up the parser would be a thirtieth of its time.
  if (args.join(" ") === "list") return list(openSession({}, false), {});
  const [program, name = ""] = [buildProgram(args), commandIn(args)];
  if (!findCommand(program, name)) throw (await import("./suggestions.js")).unknownCommand(program, name);
  return program.parseAsync(args, { from: "user" });
}

main().catch((error) => {
  if (error instanceof CommanderError) {
    process.exitCode = error.exitCode === 0 ? EXIT.success : EXIT.usage;
  } else {
    const message = explainError(homePaths(process.env), error);
    process.stderr.write(`${plain(message)}\n`);
    const options = typed.includes("--") ? typed.slice(0, typed.indexOf("--")) : typed;
    if (options.includes("--json")) process.stdout.write(`${JSON.stringify({ error: message })}\n`);
    process.exitCode = error instanceof UsageError ? EXIT.usage : EXIT.failed;
  }
});
