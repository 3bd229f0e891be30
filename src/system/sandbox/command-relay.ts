// An agent runs a command in a shell of its own, outside the sandbox. Baton gives it a stand-in to run, which fetches the
// real command's output from this process. The stand-in is bash alone, since starting Node would double a short command's time.

import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { type AddressInfo, createServer, type Socket } from "node:net";
import { join } from "node:path";
import { shellLine } from "../shell.js";
import { readHeader } from "./header.js";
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

const CODE_DIGITS = 3;
const KILLED = 137;
const TAIL_BYTES = 8000;
const MAX_GREETING_BYTES = 4e6;

export interface RelayedCommand {
  command: string;
  cwd: string;
  /** Called when the agent starts it, with the environment of the agent's shell. */
  prepare(env: NodeJS.ProcessEnv): Promise<{ session: SandboxSession; env: NodeJS.ProcessEnv }>;
  /** Returns what to add to the output. The agent does not hear of the end before this has settled. */
  finish(code: number, outputTail: string): Promise<string>;
}

export interface CommandRelay {
  /** The line that an agent's shell runs in place of the command. It works once. */
  standInFor(command: RelayedCommand): string;
}

/** `folder` must be out of every sandbox's reach. */
export async function startCommandRelay(
  folder: string,
  programs: { bash: string; cat: string; script?: string; stty?: string },
  signal: AbortSignal,
): Promise<CommandRelay> {
  const key = randomUUID();
  const script = join(folder, "run");
  writeFileSync(join(folder, "key"), `${key}\n`, { mode: 0o600 });
  writeFileSync(script, STAND_IN);
  const waiting = new Map<string, RelayedCommand>();
  let lastId = 0;

  async function execute(command: RelayedCommand, given: NodeJS.ProcessEnv, takesInput: boolean, client: Socket) {
    const { session, env } = await command.prepare(given);
    if (client.destroyed) return KILLED;
    const mark = randomUUID();
    const inside = session.request({
      type: "run",
      argv: [programs.bash, "-c", RUNNER, "bash", programs.cat, mark, (takesInput && programs.script) || ""],
      cwd: command.cwd,
      env,
      script: command.command,
      takesInput,
    });
    const cancel = (): unknown => inside.destroy();
    client.on("close", cancel).pipe(inside, { end: false });
    const { code, tail } = await copyUntilMark(inside, client, Buffer.from(`\0${mark}`));
    client.off("close", cancel).unpipe(inside).resume();
    client.write(await command.finish(code, tail));
    return code;
  }

  async function serve(client: Socket): Promise<void> {
    const [givenKey, id = "", input, ...variables] = (await readHeader(client, "\0\0", MAX_GREETING_BYTES)).split("\0");
    const command = givenKey === key && waiting.get(id);
    if (!command) return void client.end("Baton has no such command waiting.\n");
    waiting.delete(id);
    const env = Object.fromEntries(variables.filter((it) => it.includes("=")).map((it) => it.split(/=(.*)/s, 2)));
    const code = await execute(command, env, input === "terminal", client).catch((error) => {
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
      return shellLine([programs.bash, script, String(port), folder, id, programs.cat, programs.stty ?? ""]);
    },
  };
}

/** What comes after the mark is from background processes. It is read and dropped, so that they never block. */
function copyUntilMark(from: Socket, to: Socket, mark: Buffer): Promise<{ code: number; tail: string }> {
  let [held, tail] = [Buffer.alloc(0), Buffer.alloc(0)];
  return new Promise((resolve) => {
    function pass(bytes: Buffer): void {
      tail = Buffer.concat([tail, bytes]).subarray(-TAIL_BYTES);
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
    from
      .on("data", copy)
      .on("close", () => end(KILLED))
      .on("error", () => undefined);
  });
}
