import { join } from "node:path";
import { describeRule, type Rule } from "../core/rule.js";
import { type AgentFiles, readAgentFiles } from "./agent-files.js";
import { readJsonFile } from "./json-file.js";
import { readProjectKeys } from "./keys.js";
import { type Manifest, readManifests } from "./manifests.js";
import { type Pack, readPacks } from "./packs.js";
import { rulesOf } from "./rules.js";
import { readScripts } from "./scripts.js";
import { NEEDS_TRUST, type SettingsFile, settingsFile, USER_ONLY } from "./settings.js";

/** The parts of a project's settings that run code or loosen policy. Only a trusted copy of them is ever used. */
export interface TrustSnapshot {
  settings: Pick<SettingsFile, (typeof NEEDS_TRUST)[number]>;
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
  packProblems: string[];
}

/** Looks up what the agents' definitions say, which this layer may not import. */
export type AgentFileNames = Record<"names" | "settingsFiles" | "instructionFiles" | "projectKeys", string[]>;

export function readProject(root: string, agentFacts: AgentFileNames): Project {
  const file = readJsonFile(join(root, ".baton", "config.json"), settingsFile) ?? {};
  const harmless = { ...file };
  for (const key of NEEDS_TRUST) delete harmless[key];
  const { found: manifests, problems } = readManifests(join(root, ".baton", "agents"), agentFacts.names);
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
      settings: Object.fromEntries(NEEDS_TRUST.map((key) => [key, file[key]])),
      rules: rules.filter(({ decision }) => decision === "allow"),
      agentFiles: readAgentFiles(root, agentFacts.settingsFiles),
      manifests,
      packs: packs.found,
      scripts: readScripts(root),
      keys: Object.keys(readProjectKeys(root, agentFacts.projectKeys)),
    },
    problems: [...problems, ...packs.problems],
    packProblems: packs.problems,
  };
}

export interface TrustItem {
  kind:
    | "check"
    | "setup"
    | "dev"
    | "mode"
    | "sandbox"
    | "rule"
    | "models"
    | "pullRequests"
    | "mcp"
    | "hook"
    | "pack"
    | "key"
    | "file"
    | "agent";
  /** Which one, for a kind whose items have names. */
  name?: string;
  /** The kind and the name, for a person. */
  label: string;
  value: string;
  status: "new" | "removed" | "trusted";
}

type Item = Omit<TrustItem, "status">;

function itemsOf({ settings, rules, agentFiles, manifests, packs, scripts, keys }: TrustSnapshot): Item[] {
  const item = (kind: TrustItem["kind"], value: string | object, name?: string): Item => ({
    kind,
    name,
    label: name === undefined ? kind : `${kind} ${name}`,
    value: typeof value === "string" ? value : JSON.stringify(value),
  });
  const { checks = [], setup, dev, mode, sandbox, models, mcpServers = {}, hooks = {}, pullRequests } = settings;
  return [
    ...checks.map((command) => item("check", command)),
    ...(setup ? [item("setup", setup)] : []),
    ...(dev ? [item("dev", dev)] : []),
    ...(mode ? [item("mode", mode)] : []),
    ...(sandbox ? [item("sandbox", sandbox)] : []),
    ...rules.map((rule) => item("rule", describeRule(rule))),
    ...(models ? [item("models", models)] : []),
    ...(pullRequests ? [item("pullRequests", pullRequests)] : []),
    ...Object.entries(mcpServers).map(([name, server]) => item("mcp", server, name)),
    ...Object.entries(hooks).flatMap(([event, commands]) => [commands].flat().map((it) => item("hook", it, event))),
    ...packs.map(({ id, actions }) => item("pack", actions, id)),
    ...keys.map((name) => ({ ...item("key", name), label: "key in .env" })),
    ...Object.entries({ ...agentFiles, ...scripts }).map(([name, text]) => item("file", text, name)),
    ...manifests.map(({ id, $schema, displayName, ...how }) => item("agent", how, id)),
  ];
}

/** What the project asks for now, beside what was trusted. */
export function compareTrust(current: TrustSnapshot, trusted: TrustSnapshot): TrustItem[] {
  const [asked, granted] = [itemsOf(current), itemsOf(trusted)];
  const isIn = (items: Item[], { label, value }: Item): boolean =>
    items.some((item) => item.label === label && item.value === value);
  return [
    ...asked.map((item): TrustItem => ({ ...item, status: isIn(granted, item) ? "trusted" : "new" })),
    ...granted.filter((item) => !isIn(asked, item)).map((item): TrustItem => ({ ...item, status: "removed" })),
  ];
}
