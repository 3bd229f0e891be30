import type { CliCommand } from "../command.js";
import { numberArgument, type Session } from "../session.js";

function exitAs(session: Session, result: { exitCode: number }): number {
  session.show(result, () => "");
  return result.exitCode;
}

const visit = (session: Session, id: string | undefined) => ({
  task: numberArgument(id),
  outputToStderr: session.json,
});

export const shellCommands: CliCommand[] = [
  {
    usage: "path <id>",
    summary: "Print the folder that a task works in",
    example: 'cd "$(baton path 4)"',
    run: async (session, [id]) =>
      session.show(await session.invoke("path", { task: numberArgument(id) }), ({ path }) => path),
  },
  {
    usage: "shell <id>",
    summary: "Open your shell there, with the task's environment",
    example: "baton shell 4",
    run: async (session, [id]) => exitAs(session, await session.invoke("shell", visit(session, id))),
  },
  {
    usage: "exec <id> <command...>",
    summary: "Run one command there, with the task's environment; the exit code is the command's",
    example: "baton exec 4 -- npm test",
    run: async (session, [id, ...command]) =>
      exitAs(session, await session.invoke("exec", { ...visit(session, id), command })),
  },
  {
    usage: "edit <id>",
    summary: "Open that folder in your editor",
    example: "baton edit 4",
    run: async (session, [id]) => exitAs(session, await session.invoke("edit", visit(session, id))),
  },
];
