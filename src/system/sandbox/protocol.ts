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
 * The first line of a connection to the control socket. The rest is the program's or the port's own bytes. A program
 * reads `script` from descriptor 3.
 */
export type ControlRequest =
  ({ type: "run"; takesInput: boolean; script: string } & Launch) | ({ type: "dial" } & Listener);
