import { defineFeature } from "../../engine/feature.js";
import { reviewFlow } from "./flow.js";

export default defineFeature({
  actions: [() => import("./actions.js")],
  flow: reviewFlow,
  steps: () => import("./steps.js"),
});
