import { defineFeature } from "../../engine/feature.js";
import { orderFlow } from "./flow.js";
import { wakeDependents } from "./wake.js";

export default defineFeature({ flow: orderFlow, steps: () => import("./steps.js"), onTaskChange: wakeDependents });
