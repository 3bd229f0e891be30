import type { Answer, Call, Pushed } from "../../../channel/messages.js";

export type Status = "connecting" | "online" | "offline" | "signed-out";

export interface Listener {
  status(status: Status): void;
  pushed(page: Pushed[]): void;
}

/**
 * All that the app needs of the way to the hub. A call rejects if the hub cannot be reached. It reconnects by itself,
 * and resumes after the last event that it saw.
 */
export type Transport = (call: Call) => Promise<Answer>;

export const RECONNECT_MS = 1000;

export const pause = (ms: number): Promise<void> => new Promise((resolve) => setTimeout(resolve, ms));

/** Takes a value from the address's fragment, which no server sees, and keeps it out of the history. */
export function takeFragment(): URLSearchParams {
  if (location.hash.startsWith("#/")) return new URLSearchParams();
  const parameters = new URLSearchParams(location.hash.slice(1));
  history.replaceState(null, "", location.pathname + location.search);
  return parameters;
}
