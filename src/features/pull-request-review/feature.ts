import { defineFeature } from "../../engine/feature.js";
import { pullRequestReviewFlow } from "./flow.js";

export default defineFeature({ flow: pullRequestReviewFlow, steps: () => import("./steps.js") });
