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
