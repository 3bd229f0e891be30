import type { CollectionDefinition } from "../store/collections.js";
import * as storage from "./storage.js";

/** What a folder under features/ gives the engine. Every command loads this, so all that is large is imported lazily. */
export interface Feature {
  /** Modules that export actions. One loads only when one of its actions is used. */
  actions?: readonly (() => Promise<object>)[];
  /** The exports of its storage.ts. */
  storage?: Record<string, CollectionDefinition>;
}

export const defineFeature = <const F extends Feature>(feature: F): F => feature;

/** The exports of features/index.ts. */
export type Features = Record<string, Feature>;

/** The engine's own collections, and every feature's. */
export const collectionsOf = (features: Features): CollectionDefinition[] =>
  [{ storage }, ...Object.values(features)].flatMap((it) => Object.values(it.storage ?? {}));
