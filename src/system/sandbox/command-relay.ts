// An agent runs a command in a shell of its own, outside the sandbox. Baton gives it a stand-in to run, which fetches the
// real command's output from this process. The stand-in is bash alone, since starting Node would double a short command's time.

import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { type AddressInfo, createServer, type Socket } from "node:net";
import { join } from "node:path";
import { setImmediate as nextTurn } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import { shellLine } from "../shell.js";
import { readHeader } from "./header.js";
import { KILLED, Runner, type ShellPrograms } from "./runner.js";
import type { SandboxSession } from "./session.js";

const STAND_IN = `port=$1 folder=$2 id=$3 cat=$4 stty=$5
read -r key < "$folder/key" && exec 3<> "/dev/tcp/127.0.0.1/$port" || exit 125
[ -t 0 ] && input=terminal || input=none
fields=("$key" "$id" "$input")
for name in $(compgen -e); do fields+=("$name=\${!name}"); done
printf '%s\\0' "\${fields[@]}" '' >&3
[ -t 0 ] && [ "$stty" ] && "$stty" raw -echo
[ -t 0 ] && { "$cat" <&0 >&3 & typing=$!; }
"$cat" <&3
[ -t 0 ] && kill "$typing"
read -r code < "$folder/$id" && exit "$code"`;

const MAX_GREETING_BYTES = 4e6;
/** After this long the rules may have changed, so a runner that was made ready is no longer used. */
const HEAD_START_MS = 200;

export interface RelayedCommand {
  command: string;
  cwd: string;
  /** Called just before it starts, perhaps twice, with the environment of the agent's shell. */
  prepare(env: NodeJS.ProcessEnv): Promise<{ session: SandboxSession; env: NodeJS.ProcessEnv }>;
  onStart(session: SandboxSession): void;
  onOutput?(tail: string): void;
  /** Returns what to add to the output. The agent does not hear of the end before this has settled. */
  finish(code: number, outputTail: string): Promise<string>;
}

export interface CommandRelay {
  /** The line that an agent's shell runs in place of the command. It works once. */
  standInFor(command: RelayedCommand): string;
}

/** What a stand-in says of the shell that started it. */
interface AgentShell {
  variables: string[];
  takesInput: boolean;
}

/** A runner that is made ready while the agent starts its shell, on the guess that this will be like the last. */
interface HeadStart {
  command: RelayedCommand;
  shell: AgentShell;
  /** Undefined if it could not be started. */
  runner: Promise<Runner | undefined>;
}

/** `folder` must be out of every sandbox's reach. */
export async function startCommandRelay(
  folder: string,
  programs: ShellPrograms,
  signal: AbortSignal,
): Promise<CommandRelay> {
  const key = randomUUID();
  const script = join(folder, "run");
  writeFileSync(join(folder, "key"), `${key}\n`, { mode: 0o600 });
  writeFileSync(script, STAND_IN);
  const waiting = new Map<string, RelayedCommand>();
  let lastId = 0;
  let lastShell: AgentShell | undefined;
  let headStart: HeadStart | undefined;

  async function startRunner({ prepare, cwd }: RelayedCommand, { variables, takesInput }: AgentShell): Promise<Runner> {
    const given = Object.fromEntries(variables.filter((it) => it.includes("=")).map((it) => it.split(/=(.*)/s, 2)));
    const { session, env } = await prepare(given);
    return new Runner(session, programs, { cwd, env, takesInput });
  }

  function dropHeadStart(): void {
    void headStart?.runner.then((runner) => runner?.cancel());
    headStart = undefined;
  }

  function giveHeadStart(command: RelayedCommand): void {
    dropHeadStart();
    const shell = lastShell;
    if (!shell || shell.takesInput) return;
    // The agent gets its answer first. A failure comes up again, and is reported, when the command starts.
    const runner = nextTurn().then(() => startRunner(command, shell).catch(() => undefined));
    headStart = { command, shell, runner };
    setTimeout(() => headStart?.command === command && dropHeadStart(), HEAD_START_MS).unref();
  }

  async function runnerFor(command: RelayedCommand, shell: AgentShell): Promise<Runner> {
    if (headStart?.command !== command || !isDeepStrictEqual(headStart.shell, shell)) dropHeadStart();
    const pending = headStart?.runner;
    [headStart, lastShell] = [undefined, shell];
    const ready = await pending;
    return ready && !ready.hasEnded ? ready : startRunner(command, shell);
  }

  async function execute(command: RelayedCommand, shell: AgentShell, client: Socket): Promise<number> {
    const runner = await runnerFor(command, shell);
    if (client.destroyed) {
      runner.cancel();
      return KILLED;
    }
    command.onStart(runner.session);
    const { code, tail } = await runner.run(command.command, client, command.onOutput);
    // It may have changed what the next command's sandbox must lock or hide.
    dropHeadStart();
    client.write(await command.finish(code, tail));
    return code;
  }

  async function serve(client: Socket): Promise<void> {
    const [givenKey, id = "", input, ...variables] = (await readHeader(client, "\0\0", MAX_GREETING_BYTES)).split("\0");
    const command = givenKey === key && waiting.get(id);
    if (!command) return void client.end("Baton has no such command waiting.\n");
    waiting.delete(id);
    const code = await execute(command, { variables, takesInput: input === "terminal" }, client).catch((error) => {
      client.write(`The sandbox could not run this: ${error.message}\n`);
      return 125;
    });
    writeFileSync(join(folder, id), `${code}\n`);
    client.end();
  }

  const server = createServer({ noDelay: true }, (client) => {
    serve(client.on("error", () => undefined)).catch(() => client.destroy());
  });
  await once(server.listen({ host: "127.0.0.1", port: 0, signal }).unref(), "listening");
  const { port } = server.address() as AddressInfo;
  return {
    standInFor(command) {
      const id = String(++lastId);
      waiting.set(id, command);
      giveHeadStart(command);
      return shellLine([programs.bash, script, String(port), folder, id, programs.cat, programs.stty ?? ""]);
    },
  };
}
