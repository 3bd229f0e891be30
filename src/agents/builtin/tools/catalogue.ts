import { type Settings, TOOL_TIERS } from "../../../config/settings.js";
import type { ExtraTool } from "../../../extensions/extension.js";
import { matchesText } from "../../../policy/rules.js";
import { askUser, spawnAgents, taskList } from "./coordination.js";
import { glob, grep, listDirectory, readFile, searchFiles } from "./read.js";
import { bash, gitDiff, gitLog, gitStatus } from "./shell.js";
import type { Tool } from "./tool.js";
import { webFetch, webSearch } from "./web.js";
import { editFile, patchFile, writeFile } from "./write.js";

type Tier = (typeof TOOL_TIERS)[number];

/** Each tier adds to the one before. A small model chooses badly among many tools. */
const TIERS: Record<Tier, Tool[]> = {
  essential: [bash, readFile, writeFile, editFile, listDirectory],
  standard: [searchFiles, glob, grep, gitStatus, gitDiff, gitLog, askUser, taskList],
  full: [patchFile, webFetch, webSearch, spawnAgents],
};

export function tierOf(model: string, chosen: Settings["toolTiers"]): Tier {
  const names = [model, model.slice(model.indexOf(":") + 1)];
  const [match] = Object.entries(chosen)
    .filter(([pattern]) => names.some((name) => matchesText(pattern, name)))
    .sort(([a], [b]) => b.length - a.length);
  if (match) return match[1];
  const billions = Number(/[:-](\d+(?:\.\d+)?)b\b/i.exec(model)?.[1]);
  if (billions <= 14) return "essential";
  const isSmall = Number.isNaN(billions) ? /^local:|-(nano|lite)\b/.test(model) : billions < 70;
  return isSmall ? "standard" : "full";
}

export function toolsFor(model: string, { toolTiers }: Settings): Tool[] {
  return TOOL_TIERS.slice(0, TOOL_TIERS.indexOf(tierOf(model, toolTiers)) + 1).flatMap((tier) => TIERS[tier]);
}

export function extraTool({ name, description, parameters, call }: ExtraTool): Tool<Record<string, unknown>> {
  return {
    name,
    description,
    parameters,
    plan: (input) => ({ operations: [{ type: "tool", name, input }], run: () => call(input) }),
  };
}
