import { defineFeature } from "../../engine/feature.js";

export default defineFeature({ actions: [() => import("./actions.js")] });
