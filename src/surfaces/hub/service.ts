import type { Configuration } from "../../config/load.js";
import type { ActionContext } from "../../engine/actions/action.js";

export interface ServiceContext {
  context: ActionContext;
  configuration: Configuration;
  /** Says what is wrong, for the log and `baton doctor`, or that nothing is. */
  report(problem: string | undefined): void;
}

/** A part of the hub. It runs until the context's signal aborts, and its failure leaves the others running. */
export type Service = (service: ServiceContext) => Promise<void>;
