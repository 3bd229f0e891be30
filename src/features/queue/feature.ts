import { defineFeature } from "../../engine/feature.js";
import { queueFlow } from "./flow.js";

export default defineFeature({
  flow: queueFlow,
  steps: () => import("./steps.js"),
  actions: [() => import("./actions.js")],
});
