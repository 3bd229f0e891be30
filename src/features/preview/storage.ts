import { perTask } from "../../store/collections.js";
import type { ProcessId } from "../../system/process-table.js";

export interface Preview {
  command: string;
  /** The worker that serves it. */
  process: ProcessId;
  /** What the command last printed, once it has ended by itself. */
  ending?: string;
}

export const PREVIEWS = perTask<Preview>("preview");
