import { defineFeature } from "../../engine/feature.js";
import { splitFlow } from "./flow.js";
import { reportToParent } from "./progress.js";

export default defineFeature({ flow: splitFlow, steps: () => import("./steps.js"), onTaskChange: reportToParent });
