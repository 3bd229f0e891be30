import type { Socket } from "node:net";
import type { Listener } from "./listening.js";

export interface Launch {
  argv: string[];
  cwd: string;
  env: NodeJS.ProcessEnv;
}

/** Sent to the server over its IPC channel. */
export type HostMessage =
  /** It answers with the listening socket, so that the host takes the connections. */
  | { type: "listen"; id: number; host: string; port: number }
  /** It comes with the control socket. */
  | { type: "serve" }
  /** The program gets the sandbox's own input and output, and the sandbox ends with it. */
  | ({ type: "start" } & Launch);

export type ServerMessage = { type: "listening"; id: number } | { type: "ports"; listeners: Listener[] };

/**
 * The first line of a connection to the control socket. For a program, a second line holds a script as JSON, which it
 * reads from descriptor 3. The rest is the program's or the port's own bytes.
 */
export type ControlRequest = ({ type: "run"; takesInput: boolean } & Launch) | ({ type: "dial" } & Listener);

/** Reads up to the delimiter, and leaves the socket paused with the rest unread. Past `maxBytes` it ends the socket. */
export function readHeader(socket: Socket, delimiter: string, maxBytes = Number.POSITIVE_INFINITY): Promise<string> {
  return new Promise((resolve) => {
    let received = Buffer.alloc(0);
    socket.on("data", function collect(chunk: Buffer) {
      received = Buffer.concat([received, chunk]);
      if (received.length > maxBytes) return void socket.destroy();
      const end = received.indexOf(delimiter);
      if (end === -1) return;
      socket
        .off("data", collect)
        .pause()
        .unshift(received.subarray(end + delimiter.length));
      resolve(received.subarray(0, end).toString());
    });
  });
}
