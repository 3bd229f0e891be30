export const HOOK_EVENTS = [
  "pre-tool",
  "post-tool",
  "pre-commit",
  "post-response",
  "session-start",
  "session-end",
  "chat-start",
  "chat-end",
] as const;
export type HookEvent = (typeof HOOK_EVENTS)[number];

export interface Hook {
  event: HookEvent;
  /** A shell line, or an executable. */
  command: string | string[];
}
