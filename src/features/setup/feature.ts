import { defineFeature } from "../../engine/feature.js";

export default defineFeature({
  actions: [
    () => import("./actions/demo.js"),
    () => import("./actions/doctor.js"),
    () => import("./actions/report.js"),
    () => import("./actions/init.js"),
    () => import("./actions/settings.js"),
  ],
});
