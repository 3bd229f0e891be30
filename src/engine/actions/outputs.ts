import * as z from "zod/mini";
import { PAYMENTS } from "../../core/agent.js";
import type { LoggedEvent } from "../../core/events.js";
import { FAILURE_KINDS } from "../../core/failure.js";
import { MODES } from "../../core/mode.js";
import { DECISIONS, RULE_KINDS } from "../../core/rule.js";
import { TASK_STATES } from "../../core/task.js";
import type { RequestView, RunView, TaskSummary, TaskView } from "../../core/view.js";

// Schemas of results that several actions share. They describe the API, and the quick tests hold every result to them.
// No command reads them, so the large ones are built only on demand.

export const string = z.string();
export const number = z.number();
export const boolean = z.boolean();
export const strings = z.array(string);
export const stringOrNull = z.nullable(string);
export const numberOrNull = z.nullable(number);

/** A schema that the OpenAPI document and the library know by the name of its type. */
function named<Type>(id: string, build: () => z.ZodMiniType): z.ZodMiniType<Type> {
  return z.lazy(build).register(z.globalRegistry, { id }) as z.ZodMiniType<Type>;
}

interface FlowOutput {
  summary?: z.core.$ZodShape;
  view?: z.core.$ZodShape;
  requests?: Record<string, z.core.$ZodShape>;
}
const flowOutputs: (() => FlowOutput)[] = [];

/** Describes what a flow adds to the task's JSON. It is called from one of the feature's action modules. */
export function describeFlowOutput(describe: () => FlowOutput): void {
  flowOutputs.push(describe);
}

const ofFlows = <Part extends keyof FlowOutput>(part: Part): NonNullable<FlowOutput[Part]> =>
  Object.assign({}, ...flowOutputs.map((describe) => describe()[part]));

export const guard = z.enum(["full", "partial", "none"]);
export const actor = z.object({ kind: z.enum(["local", "remote", "agent", "baton"]), name: string, surface: string });
export const usage = z.object({
  inputTokens: number,
  cachedTokens: number,
  outputTokens: number,
  costUsd: numberOrNull,
  listPriceUsd: z.optional(number),
});
export const leak = z.object({ path: string, line: number, kind: string, fingerprint: string });
export const fileStat = z.object({
  path: string,
  added: numberOrNull,
  removed: numberOrNull,
  bytes: z.optional(number),
});
export const rule = z.object({
  kind: z.enum(RULE_KINDS),
  pattern: string,
  decision: z.enum(DECISIONS),
  outside: z.optional(boolean),
  source: z.enum(["user", "project", "saved"]),
});

export const choiceRequest = { title: string, details: string, allowLabel: string, rejectLabel: string };

export const ports = z.array(z.object({ port: number, url: string }));

const failure = z.lazy(() =>
  z.object({
    kind: z.enum(FAILURE_KINDS),
    message: string,
    resetsAt: z.optional(number),
    transient: z.optional(boolean),
  }),
);

const checkResults = z.array(
  z.lazy(() =>
    z.extend(
      z.partial(
        z.object({ folder: string, tree: string, timedOut: boolean, failsOnBase: boolean, missingProgram: string }),
      ),
      { command: string, passed: boolean, output: string, durationMs: number },
    ),
  ),
);

const requestView = named<RequestView>("RequestView", () => {
  const operations = z.array(z.looseObject({ type: z.enum(["read", "write", "command", "fetch", "tool"]) }));
  const kinds = {
    permission: { tool: string, operations, reason: string, rule: string, confined: boolean, localOnly: boolean },
    decision: { options: strings, descriptions: z.optional(strings), multiple: z.optional(boolean) },
    ...ofFlows("requests"),
  };
  const common = { id: string, run: number, summary: string, openedAt: z.optional(string) };
  return z.union(Object.entries(kinds).map(([kind, own]) => z.object({ kind: z.literal(kind), ...common, ...own })));
});

export const runView = named<RunView>("RunView", () =>
  z.object({
    number,
    agent: string,
    guard,
    role: string,
    seat: numberOrNull,
    node: stringOrNull,
    pid: numberOrNull,
    outcome: z.nullable(z.enum(["succeeded", "failed"])),
    continuity: z.enum(["fresh", "resumed", "briefed"]),
    result: stringOrNull,
    failure: z.nullable(failure),
    changedFiles: strings,
    checks: checkResults,
    tree: stringOrNull,
    costUsd: numberOrNull,
    usage: z.nullable(usage),
    model: stringOrNull,
    routing: string,
    startedAt: string,
    endedAt: stringOrNull,
    billing: z.nullable(z.enum(PAYMENTS)),
  }),
);

const summaryFields = (): z.core.$ZodShape => ({
  id: number,
  kind: string,
  answersOnly: boolean,
  title: string,
  state: z.enum(TASK_STATES),
  mode: z.enum(MODES),
  agent: string,
  node: stringOrNull,
  repo: string,
  workspace: string,
  folder: stringOrNull,
  inPlace: boolean,
  branch: stringOrNull,
  target: stringOrNull,
  tree: stringOrNull,
  checkStatus: string,
  commitMessage: stringOrNull,
  notes: z.array(z.object({ text: string, fromAgent: z.optional(boolean) })),
  requests: z.array(requestView),
  ports,
  parent: numberOrNull,
  issue: z.nullable(z.object({ reference: string, url: string })),
  failure: z.nullable(failure),
  warnings: strings,
  untrusted: boolean,
  checkEdits: strings,
  obstacle: z.nullable(
    z.object({
      targetMoved: boolean,
      conflicts: strings,
      checks: checkResults,
      leaks: z.optional(z.array(leak)),
      hook: z.optional(z.object({ hook: string, output: string })),
    }),
  ),
  ending: z.nullable(
    z.extend(z.partial(z.object({ commit: string, pullRequest: string, forced: boolean })), {
      how: z.enum(["accepted", "closed"]),
    }),
  ),
  lastPart: z.optional(z.object({ branch: string, commit: string, files: strings })),
  keptAt: stringOrNull,
  costUsd: numberOrNull,
  budgetUsd: numberOrNull,
  model: stringOrNull,
  effort: stringOrNull,
  wakeAt: stringOrNull,
  awaits: stringOrNull,
  createdAt: string,
  updatedAt: string,
  ...ofFlows("summary"),
});

export const taskSummary = named<TaskSummary>("TaskSummary", () => z.object(summaryFields()));

export const taskView = named<TaskView>("TaskView", () =>
  z.object({
    ...summaryFields(),
    request: string,
    checks: checkResults,
    runs: z.array(runView),
    leadRun: numberOrNull,
    alert: z.nullable(z.object({ title: string, body: string })),
    ...ofFlows("view"),
  }),
);

/** A task, and what the action adds to it. */
export const taskWith = <Shape extends z.core.$ZodShape>(shape: Shape) => z.intersection(taskView, z.object(shape));

/** Only the envelope is described. The other fields depend on the type. */
export const loggedEvent = named<LoggedEvent>("LoggedEvent", () =>
  z.looseObject({ seq: number, task: number, at: number, type: string, actor }),
);
