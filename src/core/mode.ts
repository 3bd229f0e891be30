/** From strictest to loosest. */
export const MODES = ["observe", "ask", "active", "full-access"] as const;
export type Mode = (typeof MODES)[number];

export function isStricter(mode: Mode, than: Mode): boolean {
  return MODES.indexOf(mode) < MODES.indexOf(than);
}

export const MODE_SUMMARIES: Record<Mode, string> = {
  observe: "Reads and read-only commands pass. Nothing may be changed.",
  ask: "Reads and read-only commands pass. Everything else asks.",
  active: "Edits in the workspace and commands that the sandbox confines pass. Dangerous ones and the rest ask.",
  "full-access": "Everything passes, with no sandbox, except what is forbidden or against a rule.",
};

export const defaultMode = (configured: Mode | undefined, inPlace: boolean): Mode =>
  configured ?? (inPlace ? "ask" : "active");
