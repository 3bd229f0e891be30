import { defineFeature } from "../../engine/feature.js";
import * as storage from "./storage.js";

export default defineFeature({
  crashRecovery: () => import("./branch-update.js"),
  actions: [() => import("./actions.js")],
  storage,
});
