import { randomUUID } from "node:crypto";
import type { Socket } from "node:net";
import type { SandboxSession } from "./session.js";

// Node's pipes are sockets, on which "> /dev/stderr" fails, so `cat` gives it a real one. A background process may hold
// that open, so the end is marked. The command is no argument, which would limit its size and let `pkill -f` match its
// own shell. With a terminal outside, `script` makes one inside.
const RUNNER = `exec > >(exec "$1" 3<&-) 2>&1
RUN='IFS= read -r -d "" BATON_LINE <&3; exec 3<&-; set --; eval "$BATON_LINE"'
if [ "$3" ]; then SHELL=$BASH "$3" --quiet --return --flush --command "$RUN" /dev/null; else (eval "$RUN"); fi
printf '\\0%s%03d' "$2" $?`;

const CODE_DIGITS = 3;
export const KILLED = 137;
const TAIL_BYTES = 8000;

export interface ShellPrograms {
  bash: string;
  cat: string;
  script?: string;
  stty?: string;
}

export interface RunnerOptions {
  cwd: string;
  env: NodeJS.ProcessEnv;
  takesInput: boolean;
}

/** A shell inside a sandbox that waits for one command. */
export class Runner {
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
  async run(
    command: string,
    client: Socket,
    onOutput?: (tail: string) => void,
  ): Promise<{ code: number; tail: string }> {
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
