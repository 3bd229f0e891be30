import { join } from "node:path";
import { describeRule, type Rule } from "../core/rule.js";
import { type AgentFiles, readAgentFiles } from "./agent-files.js";
import { readJsonFile } from "./json-file.js";
import { readProjectKeys } from "./keys.js";
import { type Manifest, readManifests } from "./manifests.js";
import { type Pack, readPacks } from "./packs.js";
import { rulesOf } from "./rules.js";
import { readScripts } from "./scripts.js";
import { type SettingsFile, settingsFile, USER_ONLY } from "./settings.js";

/** The parts of a project's settings that run code or loosen policy. Only a trusted copy of them is ever used. */
export interface TrustSnapshot {
  settings: Pick<SettingsFile, "checks" | "setup" | "mode" | "sandbox" | "models" | "mcpServers" | "hooks">;
  /** Those that allow. */
  rules: Rule[];
  agentFiles: AgentFiles;
  manifests: Manifest[];
  packs: Pack[];
  scripts: Record<string, string>;
  /** The names of the model keys in its .env. */
  keys: string[];
}

export const NOTHING_TRUSTED: TrustSnapshot = {
  settings: {},
  rules: [],
  agentFiles: {},
  manifests: [],
  packs: [],
  scripts: {},
  keys: [],
};

export interface Project {
  /** What applies without trust. */
  harmless: SettingsFile;
  tighteningRules: Rule[];
  guarded: TrustSnapshot;
  problems: string[];
}

export function readProject(root: string): Project {
  const file = readJsonFile(join(root, ".baton", "config.json"), settingsFile) ?? {};
  const { checks, setup, mode, sandbox, models, mcpServers, hooks, ...harmless } = file;
  const { manifests, problems } = readManifests(join(root, ".baton", "agents"));
  const packs = readPacks(join(root, ".baton"));
  const rules = rulesOf(file, "project");
  for (const key of USER_ONLY.filter((it) => it in harmless)) {
    problems.push(`"${key}" in ${root}/.baton/config.json has no effect. Put it in your own settings file.`);
    delete harmless[key];
  }
  return {
    harmless,
    tighteningRules: rules.filter(({ decision }) => decision !== "allow"),
    guarded: {
      settings: { checks, setup, mode, sandbox, models, mcpServers, hooks },
      rules: rules.filter(({ decision }) => decision === "allow"),
      agentFiles: readAgentFiles(root),
      manifests,
      packs: packs.found,
      scripts: readScripts(root),
      keys: Object.keys(readProjectKeys(root)),
    },
    problems: [...problems, ...packs.problems],
  };
}

export interface TrustItem {
  label: string;
  value: string;
  status: "new" | "removed" | "trusted";
}

function itemsOf({
  settings,
  rules,
  agentFiles,
  manifests,
  packs,
  scripts,
  keys,
}: TrustSnapshot): Omit<TrustItem, "status">[] {
  return [
    ...(settings.checks ?? []).map((value) => ({ label: "check", value })),
    ...(settings.setup ? [{ label: "setup", value: settings.setup }] : []),
    ...(settings.mode ? [{ label: "mode", value: settings.mode }] : []),
    ...(settings.sandbox ? [{ label: "sandbox", value: JSON.stringify(settings.sandbox) }] : []),
    ...rules.map((rule) => ({ label: "rule", value: describeRule(rule) })),
    ...(settings.models ? [{ label: "models", value: JSON.stringify(settings.models) }] : []),
    ...Object.entries(settings.mcpServers ?? {}).map(([name, it]) => ({
      label: `mcp ${name}`,
      value: JSON.stringify(it),
    })),
    ...Object.entries(settings.hooks ?? {}).flatMap(([event, it]) =>
      [it].flat().map((value) => ({ label: `hook ${event}`, value })),
    ),
    ...packs.map(({ id, actions }) => ({ label: `pack ${id}`, value: JSON.stringify(actions) })),
    ...keys.map((value) => ({ label: "key in .env", value })),
    ...Object.entries({ ...agentFiles, ...scripts }).map(([name, value]) => ({ label: `file ${name}`, value })),
    ...manifests.map(({ id, $schema, displayName, ...how }) => ({ label: `agent ${id}`, value: JSON.stringify(how) })),
  ];
}

/** What the project asks for now, beside what was trusted. */
export function compareTrust(current: TrustSnapshot, trusted: TrustSnapshot): TrustItem[] {
  const [asked, granted] = [itemsOf(current), itemsOf(trusted)];
  const isIn = (items: typeof asked, { label, value }: (typeof asked)[number]): boolean =>
    items.some((item) => item.label === label && item.value === value);
  return [
    ...asked.map((item): TrustItem => ({ ...item, status: isIn(granted, item) ? "trusted" : "new" })),
    ...granted.filter((item) => !isIn(asked, item)).map((item): TrustItem => ({ ...item, status: "removed" })),
  ];
}
