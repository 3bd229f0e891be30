import { defineFeature } from "../../engine/feature.js";
import { pullRequestFlow } from "./flow.js";

export default defineFeature({
  flow: pullRequestFlow,
  steps: () => import("./steps.js"),
  actions: [() => import("./actions.js")],
  needsHub: ({ store }) => store.tasks.openWith("$.pullRequest.isPolled", 1)[0],
});
