// Every feature, one line each.

import { defineFeature } from "../engine/feature.js";

export { default as accept } from "./accept/feature.js";
export { default as agents } from "./agents/feature.js";
export { default as batch } from "./batch/feature.js";
export { default as chat } from "./chat/feature.js";
export { default as comments } from "./comments/feature.js";
export { default as conflicts } from "./conflicts/feature.js";
export { default as costs } from "./costs/feature.js";
export { default as debate } from "./debate/feature.js";
export { default as devices } from "./devices/feature.js";
export { default as diff } from "./diff/feature.js";
export { default as handoff } from "./handoff/feature.js";
export { default as nodes } from "./nodes/feature.js";
export { default as order } from "./order/feature.js";
export { default as packs } from "./packs/feature.js";
export { default as preview } from "./preview/feature.js";
export { default as pullRequestReview } from "./pull-request-review/feature.js";
export { default as pullRequests } from "./pull-requests/feature.js";
export { default as queue } from "./queue/feature.js";
export { default as race } from "./race/feature.js";
export { default as repos } from "./repos/feature.js";
export { default as review } from "./review/feature.js";
export { default as schedules } from "./schedules/feature.js";
export { default as setup } from "./setup/feature.js";
export { default as specs } from "./specs/feature.js";
export { default as split } from "./split/feature.js";
export { default as tasks } from "./tasks/feature.js";
export { default as telegram } from "./telegram/feature.js";

// These have nothing but actions, so they need no feature.ts.
export const adopt = defineFeature({ actions: [() => import("./adopt/actions.js")] });
export const audit = defineFeature({ actions: [() => import("./audit/actions.js")] });
export const backups = defineFeature({ actions: [() => import("./backups/actions.js")] });
export const commit = defineFeature({ actions: [() => import("./commit/actions.js")] });
export const exportFile = defineFeature({ actions: [() => import("./export/actions.js")] });
export const extensions = defineFeature({ actions: [() => import("./extensions/actions.js")] });
export const hub = defineFeature({ actions: [() => import("./hub/actions.js")] });
export const importFolder = defineFeature({ actions: [() => import("./import/actions.js")] });
export const memory = defineFeature({ actions: [() => import("./memory/actions.js")] });
export const policy = defineFeature({ actions: [() => import("./policy/actions.js")] });
export const rewind = defineFeature({ actions: [() => import("./rewind/actions.js")] });
export const scan = defineFeature({ actions: [() => import("./scan/actions.js")] });
export const shell = defineFeature({ actions: [() => import("./shell/actions.js")] });
export const stats = defineFeature({ actions: [() => import("./stats/actions.js")] });
