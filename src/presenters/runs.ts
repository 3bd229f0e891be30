import { duration } from "../core/format.js";
import type { RunView, TaskView } from "../core/view.js";

/** The run whose result is shown. */
export const leadRunOf = ({ runs, leadRun }: TaskView): RunView | undefined => runs[(leadRun ?? 0) - 1];

/** How long a run took, or has taken so far. */
export const timeOf = ({ startedAt, endedAt }: RunView): string =>
  duration((endedAt ? Date.parse(endedAt) : Date.now()) - Date.parse(startedAt));
