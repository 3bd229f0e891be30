import { defineFeature } from "../../engine/feature.js";
import { scheduleFlow } from "./flow.js";
import * as storage from "./storage.js";

const { SCHEDULES } = storage;

export default defineFeature({
  flow: scheduleFlow,
  storage,
  steps: () => import("./steps.js"),
  actions: [() => import("./actions.js")],
  async catchUp(app) {
    for (const [id, { nextAt }] of app.store.collection(SCHEDULES).entries())
      if (nextAt !== null && nextAt <= Date.now()) await (await import("./fire.js")).fireIfDue(app, Number(id));
  },
  onTaskRecovered(store, { id, schedule }) {
    const known = schedule && store.collection(SCHEDULES).get(schedule);
    if (known) store.collection(SCHEDULES).set(schedule, { ...known, lastTask: Math.max(id, known.lastTask ?? 0) });
  },
  needsHub: ({ store }) =>
    store
      .collection(SCHEDULES)
      .entries()
      .find(([, { nextAt }]) => nextAt !== null)?.[1],
});
