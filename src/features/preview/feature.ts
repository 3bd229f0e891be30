import { defineFeature } from "../../engine/feature.js";
import { forgetEndedPreviews } from "./records.js";
import * as storage from "./storage.js";

export default defineFeature({
  actions: [() => import("./actions.js")],
  catchUp: forgetEndedPreviews,
  storage,
});
