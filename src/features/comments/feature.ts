import { defineFeature } from "../../engine/feature.js";
import { commentFlow } from "./flow.js";

export default defineFeature({ flow: commentFlow, actions: [() => import("./actions.js")] });
