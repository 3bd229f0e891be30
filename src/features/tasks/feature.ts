import { defineFeature } from "../../engine/feature.js";

export default defineFeature({
  actions: [
    () => import("./actions/control.js"),
    () => import("./actions/inbox.js"),
    () => import("./actions/queries.js"),
    () => import("./actions/requests.js"),
    () => import("./actions/search.js"),
    () => import("./actions/start.js"),
  ],
});
