// What a project's own files ask for, which of it needs trust, and how that differs from what was trusted.

import { readFileSync } from "node:fs";
import { join } from "node:path";
import { HOOK_EVENTS, type Hook } from "../core/hook.js";
import { describeRule, RULE_KINDS, type Rule } from "../core/rule.js";
import { statOf } from "../system/paths.js";
import { foldersDownTo, listFolder } from "./documents.js";
import { readJsonFile } from "./json-file.js";
import { type Manifest, readManifests } from "./manifests.js";
import { type Pack, readPacks } from "./packs.js";
import { NEEDS_TRUST, type SettingsFile, settingsFile, USER_ONLY } from "./settings.js";
import { readEnvFile } from "./text-file.js";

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

/** The text of the files in which a project gives agents hooks, MCP servers and permissions, by path. */
export type AgentFiles = Record<string, string>;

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
      agentFiles: readFiles(root, agentFacts.settingsFiles),
      manifests,
      packs: packs.found,
      scripts: readScripts(root),
      keys: Object.keys(readProjectKeys(root, agentFacts.projectKeys)),
    },
    problems: [...problems, ...packs.problems],
    packProblems: packs.problems,
  };
}

/** A file's `rules` and `permissions` in the one form that the policy takes. */
export function rulesOf({ rules = [], permissions = {} }: SettingsFile, source: Rule["source"]): Rule[] {
  return [
    ...rules.flatMap(({ decision, outside, ...patterns }) =>
      RULE_KINDS.flatMap((kind) =>
        patterns[kind] ? { kind, pattern: patterns[kind], decision, outside, source } : [],
      ),
    ),
    ...Object.entries(permissions).map(([pattern, decision]): Rule => ({ kind: "tool", pattern, decision, source })),
  ];
}

function readFiles(root: string, names: string[]): Record<string, string> {
  const present = names.filter((name) => statOf(join(root, name))?.isFile());
  return Object.fromEntries(present.map((name) => [name, readFileSync(join(root, name), "utf8")]));
}

/**
 * An agent reads its files from its workspace, so the copies there must be the very ones that were trusted.
 * Trust covers only those at the root, and an agent that starts in `cwd` would load those on the way there too.
 */
export function areTrusted(workspace: string, cwd: string, trusted: AgentFiles, names: string[]): boolean {
  const [atRoot = [], ...below] = foldersDownTo(workspace, cwd).map((folder) =>
    Object.entries(readFiles(join(workspace, folder), names)),
  );
  return atRoot.length > 0 && atRoot.every(([name, text]) => trusted[name] === text) && below.flat().length === 0;
}

const eventOf = (path: string): Hook["event"] | undefined =>
  HOOK_EVENTS.find((event) => path.toLowerCase().startsWith(`.baton/hooks/${event}`));

export const isScriptSkill = (path: string): boolean => /^\.baton\/skills\/[^/]+\.[cm]?js$/i.test(path);

/** The project's hook programs and script skills: their text, by path. */
function readScripts(root: string): Record<string, string> {
  const paths = [".baton/hooks", ".baton/skills"]
    .flatMap((folder) => listFolder(join(root, folder)).map((name) => `${folder}/${name}`))
    .filter((path) => eventOf(path) || isScriptSkill(path));
  return readFiles(root, paths);
}

export function hooksOf(root: string, scripts: string[], files: Pick<SettingsFile, "hooks">[]): Hook[] {
  return HOOK_EVENTS.flatMap((event) => [
    ...files.flatMap(({ hooks }) => hooks?.[event] ?? []).map((command) => ({ event, command })),
    ...scripts.filter((path) => eventOf(path) === event).map((path) => ({ event, command: [join(root, path)] })),
  ]);
}

/** Only keys are taken from a project's .env, never an address to send them to. */
export function readProjectKeys(root: string, names: string[]): Record<string, string> {
  try {
    return Object.fromEntries(Object.entries(readEnvFile(root)).filter(([name]) => names.includes(name)));
  } catch {
    return {}; // It is the project's own file, so one that Baton cannot read must not stop a task.
  }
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
