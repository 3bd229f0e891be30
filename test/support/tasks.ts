import { BATON, isTrace } from "../../src/core/events.js";
import { registerFlows } from "../../src/core/flow.js";
import { apply, createTask } from "../../src/core/reducer.js";
import { flowsOf } from "../../src/engine/feature.js";
import * as features from "../../src/features/index.js";

registerFlows(flowsOf(features));

export const CREATED = {
  type: "task.created",
  origin: {
    kind: "change",
    title: "Fix it",
    request: "Fix it",
    repo: "/repo",
    workspace: { kind: "folder", path: "/repo" },
    checks: [],
    attachments: [],
  },
  choices: { agent: "auto", mode: "active" },
  scheduling: { parallel: { total: 4, repo: 4 }, notify: false },
};

export function fold(events, task = createTask(1, CREATED, 0)) {
  return events.filter((event) => !isTrace(event)).reduce((state, event) => apply(state, event, BATON, 0), task);
}

export const started = (run) => ({ type: "run.started", run, role: "work", agent: "a", routing: "", model: null });
