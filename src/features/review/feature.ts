import { defineFeature } from "../../engine/feature.js";
import { reviewFlow } from "./flow.js";

export default defineFeature({
  flow: reviewFlow,
  steps: () => import("./steps.js"),
});
