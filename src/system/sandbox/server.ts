// The program that runs inside a sandbox. It starts the commands there, so that they share its processes and loopback.
// It has no more rights than they have, and the host does not trust it.

import { spawn } from "node:child_process";
import { connect, createServer, type Server, type Socket } from "node:net";
import { constants } from "node:os";
import { pipeline } from "node:stream";
import { hasOtherProcesses, listeners, socketCounts } from "./listening.js";
import { type ControlRequest, type HostMessage, readHeader, type ServerMessage } from "./protocol.js";

const PORT_SCAN_MS = 500;
const NOT_STARTED = 127;

const ignore = (): void => undefined;
const send = (message: ServerMessage, handle?: Server, sent = ignore): unknown =>
  process.send?.(message, handle, {}, sent);

let scanned = "";
let portWatch: NodeJS.Timeout | undefined;
function reportPorts(): void {
  scanned = socketCounts();
  send({ type: "ports", listeners: listeners() });
}

/** It looks only while there is a process that could listen, so that an idle sandbox costs nothing. */
function watchPorts(): void {
  portWatch ??= setInterval(() => {
    if (!hasOtherProcesses()) portWatch = void clearInterval(portWatch);
    if (socketCounts() !== scanned) reportPorts();
  }, PORT_SCAN_MS);
}

function run(
  { argv: [program = "", ...args], cwd, env, takesInput }: ControlRequest & { type: "run" },
  socket: Socket,
): void {
  const child = spawn(program, args, {
    cwd,
    env,
    detached: true,
    stdio: [takesInput ? "pipe" : "ignore", "pipe", "ignore", "pipe"],
  });
  watchPorts();
  child.on("error", (error) => socket.end(`${error.message}, in ${cwd}\n`));
  child.on("exit", (_code, signal) => signal && socket.destroy());
  child.stdout?.pipe(socket);
  void readHeader(socket, "\n").then((script) => {
    (child.stdio[3] as Socket | undefined)?.on("error", ignore).end(JSON.parse(script));
    if (child.stdin) socket.pipe(child.stdin.on("error", ignore));
    socket.resume();
  });
  // Its caller has given up on it. What a finished command has left in the background goes on.
  function cancel(): void {
    child.stdout?.resume();
    if (child.pid && child.exitCode === null && !child.stdout?.readableEnded) process.kill(-child.pid, "SIGKILL");
  }
  socket
    .on("end", () => socket.destroy())
    .on("close", cancel)
    .resume();
}

async function accept(socket: Socket): Promise<void> {
  socket.allowHalfOpen = true;
  const request: ControlRequest = JSON.parse(await readHeader(socket.on("error", ignore), "\n"));
  try {
    if (request.type === "run") run(request, socket);
    else pipeline(socket, connect({ ...request, allowHalfOpen: true }), socket, ignore);
  } catch (error) {
    socket.end(`${error}\n`);
  }
}

function handle(message: HostMessage, control: Server): void {
  switch (message.type) {
    case "listen": {
      const reply: ServerMessage = { type: "listening", id: message.id };
      const server = createServer().on("error", () => send(reply));
      server.listen(message.port, message.host, () => send(reply, server, () => server.close()));
      break;
    }
    case "serve":
      control.on("connection", accept);
      watchPorts();
      break;
    case "start": {
      const [program = "", ...args] = message.argv;
      const child = spawn(program, args, { cwd: message.cwd, env: message.env, stdio: "inherit" });
      watchPorts();
      child.on("exit", (code, signal) => process.exit(signal ? 128 + constants.signals[signal] : code));
      child.on("error", (error) => process.stderr.write(`${error.message}\n`, () => process.exit(NOT_STARTED)));
    }
  }
}

// So that `pkill node` passes it over.
process.title = "baton-sandbox";
// One command that can't be started or ended must not end the others.
process.on("uncaughtException", (error) => process.stderr.write(`${error.stack}\n`));
process.on("message", handle).on("disconnect", () => process.exit());
