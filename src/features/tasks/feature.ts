import { defineFeature } from "../../engine/feature.js";

export default defineFeature({
  flow: { kind: "change", roles: { work: { primary: true }, repair: { primary: true } } },
  steps: () => import("./steps.js"),
  actions: [
    () => import("./actions/control.js"),
    () => import("./actions/inbox.js"),
    () => import("./actions/queries.js"),
    () => import("./actions/requests.js"),
    () => import("./actions/search.js"),
    () => import("./actions/start.js"),
  ],
});
