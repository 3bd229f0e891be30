import { defineFeature } from "../../engine/feature.js";
import { debateFlow } from "./flow.js";

export default defineFeature({
  flow: debateFlow,
  steps: () => import("./steps.js"),
  actions: [() => import("./actions.js")],
});
