import { defineFeature } from "../../engine/feature.js";
import { conflictFlow } from "./flow.js";
import * as storage from "./storage.js";
import { noteReadyChange, stampOf } from "./watch.js";

export default defineFeature({
  flow: conflictFlow,
  storage,
  onTaskChange: noteReadyChange,
  async refresh(app) {
    for (const [key, branch] of app.store.collection(storage.WATCHED_BRANCHES).entries())
      if (stampOf(branch) !== branch.compared) await (await import("./compare.js")).compareReadyTasks(app, key, branch);
  },
});
