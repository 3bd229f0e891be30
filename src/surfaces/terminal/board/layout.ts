import { clamp, type Size } from "./drawing.js";

export type Focus = "tasks" | "files" | "diff";

/** A dialog that would leave the panes fewer rows takes their place. */
export const MIN_PANE_ROWS = 9;
const STACKED_BELOW = 70;
/** With fewer columns, a diff that has the focus takes them all. */
const ROOMY = 120;

interface Panes {
  tasks(size: Size): string[];
  files(size: Size): string[];
  main(size: Size): string[];
}

export function arrange({ width, height }: Size, focus: Focus, isZoomed: boolean, panes: Panes): string[] {
  if (isZoomed || height < MIN_PANE_ROWS || (focus === "diff" && width < ROOMY)) return panes.main({ width, height });
  if (width < STACKED_BELOW || height < 12) {
    const upper = Math.max(4, Math.floor(height * 0.4));
    const list = focus === "tasks" ? panes.tasks : panes.files;
    return [...list({ width, height: upper }), ...panes.main({ width, height: height - upper })];
  }
  const left = clamp(Math.floor(width * 0.4), 32, 56);
  const filesHeight = Math.floor(height * (focus === "tasks" ? 0.3 : 0.62));
  const lists = [
    ...panes.tasks({ width: left, height: height - filesHeight }),
    ...panes.files({ width: left, height: filesHeight }),
  ];
  const main = panes.main({ width: width - left, height });
  return lists.map((line, row) => line + main[row]);
}
