import { perRepository, perTask } from "../../store/collections.js";
import type { ProcessId } from "../../system/process-table.js";

/** The git process that is updating a branch, which recovery must wait for. */
export const GIT_PROCESS = perRepository<ProcessId | null>("mover", null);
/** The command line and slash commands cannot carry a tree from `diff` to `accept`, so it is remembered for them. */
export const SHOWN_TREES = perTask<{ tree: string; version: string }>("shown");
