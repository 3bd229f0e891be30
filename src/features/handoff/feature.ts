import { defineFeature } from "../../engine/feature.js";
import { handoffFlow } from "./flow.js";
import { expireLeases } from "./leases.js";
import * as storage from "./storage.js";

export default defineFeature({
  flow: handoffFlow,
  catchUp: expireLeases,
  actions: [() => import("./actions.js"), () => import("./offer.js")],
  storage,
});
