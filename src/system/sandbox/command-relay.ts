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
import { readHeader } from "./protocol.js";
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

// Node's pipes are sockets, on which "> /dev/stderr" fails, so `cat` gives it a real one. A background process may hold
// that open, so the end is marked. The command is no argument, which would limit its size and let `pkill -f` match its
// own shell. With a terminal outside, `script` makes one inside.
const RUNNER = `exec > >(exec "$1" 3<&-) 2>&1
RUN='IFS= read -r -d "" BATON_LINE <&3; exec 3<&-; set --; eval "$BATON_LINE"'
if [ "$3" ]; then SHELL=$BASH "$3" --quiet --return --flush --command "$RUN" /dev/null; else (eval "$RUN"); fi
printf '\\0%s%03d' "$2" $?`;

const MAX_GREETING_BYTES = 4e6;
/** After this long the rules may have changed, so a runner that was made ready is no longer used. */
const HEAD_START_MS = 200;
const CODE_DIGITS = 3;
const KILLED = 137;
const TAIL_BYTES = 8000;

export interface ShellPrograms {
  bash: string;
  cat: string;
  script?: string;
  stty?: string;
}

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
    const { code, tail } = await runner.run(command, client);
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

interface RunnerOptions {
  cwd: string;
  env: NodeJS.ProcessEnv;
  takesInput: boolean;
}

/** A shell inside a sandbox that waits for one command. */
class Runner {
  readonly #mark = randomUUID();
  readonly #socket: Socket;

  constructor(
    readonly session: SandboxSession,
    { bash, cat, script = "" }: ShellPrograms,
    options: RunnerOptions,
  ) {
    const argv = [bash, "-c", RUNNER, "bash", cat, this.#mark, options.takesInput ? script : ""];
    this.#socket = session.request({ type: "run", argv, ...options }).on("error", () => undefined);
  }

  get hasEnded(): boolean {
    return this.#socket.destroyed || this.session.signal.aborted;
  }

  /** The command reads from the client and prints to it, and is ended if the client goes away. */
  async run({ command, onOutput }: RelayedCommand, client: Socket): Promise<{ code: number; tail: string }> {
    const inside = this.#socket;
    inside.write(`${JSON.stringify(command)}\n`);
    client.on("close", this.cancel).pipe(inside, { end: false });
    const result = await copyUntilMark(inside, client, Buffer.from(`\0${this.#mark}`), onOutput);
    client.off("close", this.cancel).unpipe(inside).resume();
    return result;
  }

  readonly cancel = (): void => void this.#socket.destroy();
}

/** What comes after the mark is from background processes. It is read and dropped, so that they never block. */
function copyUntilMark(
  from: Socket,
  to: Socket,
  mark: Buffer,
  onOutput?: (tail: string) => void,
): Promise<{ code: number; tail: string }> {
  let [held, tail] = [Buffer.alloc(0), Buffer.alloc(0)];
  return new Promise((resolve) => {
    function pass(bytes: Buffer): void {
      tail = Buffer.concat([tail, bytes]).subarray(-TAIL_BYTES);
      onOutput?.(tail.toString());
      if (to.write(bytes)) return;
      from.pause();
      to.once("drain", () => from.resume());
    }
    function end(code: number): void {
      from.off("data", copy).resume();
      resolve({ code, tail: tail.toString() });
    }
    function copy(chunk: Buffer): void {
      const bytes = Buffer.concat([held, chunk]);
      const at = bytes.indexOf(mark);
      // The mark may be split between two chunks.
      const cut = at === -1 ? bytes.indexOf(0, Math.max(0, bytes.length - mark.length)) : at;
      held = cut === -1 ? Buffer.alloc(0) : bytes.subarray(cut);
      pass(cut === -1 ? bytes : bytes.subarray(0, cut));
      if (at !== -1 && held.length >= mark.length + CODE_DIGITS)
        end(Number(held.subarray(mark.length, mark.length + CODE_DIGITS).toString()));
    }
    from.on("data", copy).on("close", () => end(KILLED));
  });
}
