import { defineFeature } from "../../engine/feature.js";
import * as storage from "./storage.js";

export default defineFeature({
  actions: [() => import("./actions.js"), () => import("./files.js"), () => import("./progress.js")],
  storage,
});
