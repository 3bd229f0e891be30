import { defineFeature } from "../../engine/feature.js";
import { announceIfAtRest } from "./digest.js";
import { batchFlow } from "./flow.js";
import * as storage from "./storage.js";

export default defineFeature({
  flow: batchFlow,
  storage,
  onTaskChange: announceIfAtRest,
  actions: [() => import("./actions.js")],
});
