import { defineFeature } from "../../engine/feature.js";
import { chatFlow } from "./flow.js";
import * as storage from "./storage.js";

export default defineFeature({
  flow: chatFlow,
  steps: () => import("./steps.js"),
  actions: [
    () => import("./actions.js"),
    () => import("./context.js"),
    () => import("./project-commands.js"),
    () => import("./shell-commands.js"),
  ],
  storage,
});
