import { OPEN_STATES } from "../core/task.js";

/** For a query on tasks. Unlike `state != 'done'`, it can use the index. */
export const IS_OPEN = `state IN (${OPEN_STATES.map((it) => `'${it}'`).join(", ")})`;
