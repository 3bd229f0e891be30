import { CommanderError } from "commander";
import { UsageError } from "../../core/errors.js";
import { explainError } from "../../engine/errors.js";
import { homePaths } from "../../system/paths.js";
import { plain } from "../../text/format.js";
import { EXIT } from "./command.js";
import { buildProgram, withDefaultCommand } from "./program.js";

// A reader that has gone, such as `head`, is no reason to abandon work in progress.
for (const stream of [process.stdout, process.stderr]) {
  stream.on("error", (error: NodeJS.ErrnoException) => {
    if (error.code !== "EPIPE" && error.code !== "EIO") process.exitCode = EXIT.failed;
  });
}

const args = withDefaultCommand(process.argv.slice(2));
const program = buildProgram(args);
program.parseAsync(args, { from: "user" }).catch((error) => {
  if (error instanceof CommanderError) {
    process.exitCode = error.exitCode === 0 ? EXIT.success : EXIT.usage;
  } else {
    const message = explainError(homePaths(process.env), error);
    process.stderr.write(`${plain(message)}\n`);
    if (program.opts().json) process.stdout.write(`${JSON.stringify({ error: message })}\n`);
    process.exitCode = error instanceof UsageError ? EXIT.usage : EXIT.failed;
  }
});
