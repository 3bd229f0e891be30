import { defineFeature } from "../../engine/feature.js";
import { raceFlow } from "./flow.js";

export default defineFeature({
  flow: raceFlow,
  steps: () => import("./steps.js"),
  actions: [() => import("./actions.js")],
});
