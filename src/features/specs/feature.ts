import { defineFeature } from "../../engine/feature.js";
import { specFlow } from "./flow.js";

export default defineFeature({
  flow: specFlow,
  steps: () => import("./steps.js"),
  actions: [() => import("./actions.js")],
});
