import { defineFeature } from "../../engine/feature.js";
import { actFlow } from "./flow.js";

export default defineFeature({
  flow: actFlow,
  steps: () => import("./steps.js"),
  actions: [() => import("./actions.js")],
});
