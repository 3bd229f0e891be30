import type { ProjectDocument } from "../../config/documents.js";
import type { Configuration } from "../../config/load.js";
import type { Settings } from "../../config/settings.js";
import type { DependencyPlan } from "../../workspace/dependencies/entry.js";

/** What home's configuration was when it sent a run to a node. It holds no key, and no address of a service. */
export interface PolicySnapshot extends Pick<Configuration, "rules" | "capabilities" | "agentFiles" | "hooks"> {
  run: number;
  settings: Pick<
    Settings,
    "checks" | "setup" | "dependencies" | "sandbox" | "timeouts" | "maxSteps" | "toolTiers" | "models"
  >;
  documents: ProjectDocument[];
  /** Added by the node: the dependencies that home sent, as they are unpacked there. */
  supply?: DependencyPlan;
}

/** Home decides what is allowed. The node adds its own keys, models and hooks, and any rule that tightens. */
export function underSnapshot(
  own: Configuration,
  { settings, rules, capabilities, agentFiles, hooks }: PolicySnapshot,
): Configuration {
  return {
    ...own,
    settings: { ...own.settings, ...settings, models: { ...settings.models, ...own.settings.models } },
    rules: [...rules, ...own.rules.filter(({ decision }) => decision !== "allow")],
    hooks: [...hooks, ...own.hooks],
    capabilities,
    agentFiles,
  };
}
