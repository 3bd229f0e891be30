import { defineFeature } from "../../engine/feature.js";
import { announceIfAtRest } from "./digest.js";
import { batchFlow } from "./flow.js";
import * as storage from "./storage.js";

export default defineFeature({
  flow: batchFlow,
  storage,
  onTaskChange: announceIfAtRest,
  onTaskRecovered(store, { id, repo, batch, batchItem }) {
    if (!batch || !batchItem) return;
    const batches = store.collection(storage.BATCHES);
    const tasks = { ...batches.get(batch.id)?.tasks, [batchItem.key]: id };
    batches.set(batch.id, { repo, name: batch.name, source: batchItem.source, tasks });
  },
  actions: [() => import("./actions.js")],
});
