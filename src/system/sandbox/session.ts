import { once } from "node:events";
import { mkdtempSync, renameSync, rmSync } from "node:fs";
import { connect, createServer, Server, type Socket } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { type Program, startProgram } from "../program.js";
import { type Confinement, confine, HAS_NAMESPACES } from "./confinement.js";
import type { Listener } from "./listening.js";
import type { ControlRequest, HostMessage, Launch, ServerMessage } from "./protocol.js";
import { SERVER_SOURCE } from "./server-source.js";

const START_SERVER = '"$1" -e "$BATON_SERVER"';

/** The host's end of one running sandbox. It ends, with all that runs in it, when its program does. */
export class SandboxSession {
  readonly #ended = new AbortController();
  readonly signal = this.#ended.signal;
  readonly #awaited = new Map<number, (server?: Server) => void>();
  #lastId = 0;
  #controlSocket = "";
  #onPorts: (listeners: Listener[]) => void = () => undefined;

  static async start(confinement: Confinement, PATH: string | undefined): Promise<SandboxSession> {
    const needed = [...confinement.needed, process.execPath];
    const argv = confine(START_SERVER, [process.execPath], { ...confinement, needed }, PATH);
    // Anything inside can read this environment.
    const env = { PATH, BATON_SERVER: SERVER_SOURCE };
    return new SandboxSession(await startProgram(argv, { cwd: "/", env, ipc: true }));
  }

  private constructor(readonly program: Program) {
    program.child.on("message", (message: ServerMessage | null, handle) => {
      if (message?.type === "ports" && Array.isArray(message.listeners)) this.#onPorts(message.listeners);
      if (message?.type === "listening") this.#awaited.get(message.id)?.(handle instanceof Server ? handle : undefined);
    });
    program.child.once("exit", () => {
      this.#ended.abort();
      for (const resolve of this.#awaited.values()) resolve();
    });
  }

  /** A failure means that the sandbox has ended, which `program.exited` reports. */
  #send(message: HostMessage, handle?: Server): Promise<unknown> {
    return new Promise((resolve) => this.program.child.send(message, handle, {}, resolve));
  }

  /** A socket on the sandbox's loopback whose connections come to this process. Undefined if the port is taken. */
  listenInside(host: string, port: number): Promise<Server | undefined> {
    if (this.signal.aborted) return Promise.resolve(undefined);
    const id = ++this.#lastId;
    void this.#send({ type: "listen", id, host, port });
    return new Promise<Server | undefined>((resolve) => this.#awaited.set(id, resolve)).finally(() =>
      this.#awaited.delete(id),
    );
  }

  startProgram(launch: Launch): void {
    void this.#send({ type: "start", ...launch });
  }

  /** Lets `request` be used, and starts the reports of what listens inside. */
  async serve(onPorts: (listeners: Listener[]) => void): Promise<void> {
    this.#onPorts = onPorts;
    // A socket's path must be short, and no sandbox can write here.
    const folder = mkdtempSync(join(HAS_NAMESPACES ? "/tmp" : tmpdir(), "baton-sandbox-"));
    void this.program.exited.then(() => rmSync(folder, { recursive: true, force: true }));
    const first = join(folder, "new");
    const server = createServer().listen(first);
    await once(server, "listening");
    // Closing this process's copy deletes the path that it was made with.
    this.#controlSocket = join(folder, "control");
    renameSync(first, this.#controlSocket);
    await this.#send({ type: "serve" }, server);
    server.close();
  }

  request(request: ControlRequest): Socket {
    const socket = connect({ path: this.#controlSocket, allowHalfOpen: request.type === "dial" });
    socket.write(`${JSON.stringify(request)}\n`);
    return socket;
  }
}
