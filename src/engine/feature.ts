import type { Configuration } from "../config/load.js";
import type { Flow } from "../core/flow.js";
import type { Role, Task } from "../core/task.js";
import type { CollectionDefinition } from "../store/collections.js";
import type { Store } from "../store/store.js";
import type { App } from "./app.js";
import * as storage from "./storage.js";
import type { Journal, StepContext, StepResult } from "./worker/step-context.js";

export type StepRunner = (ctx: StepContext, configuration: Configuration) => Promise<StepResult>;

/** For work outside a run that a crash can leave half done. */
interface CrashRecovery {
  /** Waits a while for what the dead process started, and says whether it has ended. */
  waitForLeftovers(app: App, task: Task): Promise<boolean>;
  recover(journal: Journal): Promise<void>;
}

/** What a folder under features/ gives the engine. Every command loads this, so all that is large is imported lazily. */
export interface Feature {
  /** Modules that export actions. One loads only when one of its actions is used. */
  actions?: readonly (() => Promise<object>)[];
  /** The exports of its storage.ts. */
  storage?: Record<string, CollectionDefinition>;
  flow?: Flow;
  /** The module that exports a step for each role of the flow. */
  steps?(): Promise<Partial<Record<Role, StepRunner>>>;
  /** Acts on time that has passed. It is called before each action, and every second while one waits. */
  catchUp?(app: App): void | Promise<void>;
  /** The same, for what is only shown. An action that starts a task does not wait for it. */
  refresh?(app: App): Promise<void>;
  /** Wakes the tasks that wait for this one. It runs in the transaction of every change to a task, so it must be quick. */
  onTaskChange?(store: Store, before: Task, after: Task): void;
  /** Mends its storage for a task that a restore has brought back, and that the backup knew nothing of. */
  onTaskRecovered?(store: Store, task: Task): void;
  /** Whether something of its own waits that only the hub can wake, and with which settings file. */
  needsHub?(app: App): { configFile?: string } | undefined;
  crashRecovery?(): Promise<CrashRecovery>;
}

export const defineFeature = <const F extends Feature>(feature: F): F => feature;

/** The exports of features/index.ts. */
export type Features = Record<string, Feature>;

/** The engine's own collections, and every feature's. */
export const collectionsOf = (features: Features): CollectionDefinition[] =>
  [{ storage }, ...Object.values(features)].flatMap((it) => Object.values(it.storage ?? {}));

export const flowsOf = (features: Features): Flow[] => Object.values(features).flatMap(({ flow }) => flow ?? []);

export async function loadStep(features: Features, role: Role): Promise<StepRunner> {
  const feature = Object.values(features).find(({ flow }) => flow?.roles?.[role]);
  const steps = await feature?.steps?.();
  if (!steps?.[role]) throw new Error(`No feature's steps.ts exports a step named "${role}".`);
  return steps[role];
}
