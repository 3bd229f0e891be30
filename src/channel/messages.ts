import type { LoggedEvent } from "../core/events.js";

// What passes between the hub and the web app, over HTTP or the encrypted channel.

export const MAX_BODY_BYTES = 16 * 1024 * 1024;

/** Of a file that is attached in the web app or in Telegram. In base64 it must still fit in a body. */
export const MAX_UPLOAD_BYTES = 10 * 1024 * 1024;
export const UPLOAD_TOO_LARGE = "is over the limit of 10 MB";

export interface Call {
  /** With an id, a repeat gets the first answer and does not run again. */
  id?: string;
  name: string;
  input: unknown;
  /** A registered repository's name or path. */
  repo?: string;
  /** It must not start after this time, by the hub's clock. */
  deadline?: number;
}

export type Answer = { status: 200; result: unknown } | { status: 400 | 404 | 409 | 500; error: string };

export type Pushed = LoggedEvent | { type: "draft"; id: number; task: number; run: number; text: string };

export type FromPhone =
  { type: "hello"; name: string; after?: number } | { type: "ping" } | { type: "call"; number: number; call: Call };

export type ToPhone =
  | { type: "welcome"; seq: number; now: number }
  | { type: "revoked" }
  | { type: "pong" }
  | { type: "answer"; number: number; answer: Answer }
  | { type: "events"; page: Pushed[] };
