// What the sandbox of a task may see and write.

import { basename, delimiter, dirname, join, resolve } from "node:path";
import { AGENT_FACTS } from "../../agents/facts.js";
import type { Settings } from "../../config/settings.js";
import type { Environment } from "../../core/agent.js";
import type { Rule } from "../../core/rule.js";
import { HOME_CREDENTIALS } from "../../core/secrets.js";
import type { Workspace } from "../../core/workspace.js";
import type { PolicyContext } from "../../policy/context.js";
import { guardedNames } from "../../policy/paths.js";
import { pathMatcher } from "../../policy/rules.js";
import { type HomePaths, isInside, realFolder, realPathIfPresent } from "../../system/paths.js";
import type { Confinement } from "../../system/sandbox/confinement.js";
import { submoduleGitFolders } from "../../workspace/worktree.js";

const homeOf = (env: Environment): string => env.HOME ?? "/";

/** Holds a task's temporary folder, its caches and its agents' git folders. */
export const sandboxFolder = (home: HomePaths, owner: number | string): string =>
  join(realFolder(home.sandboxes), String(owner));

/** Unlike `expandHome`, it leaves a bare `~` as it is, which would open the whole home folder to a confined agent. */
export const withHome = (path: string, env: Environment): string => path.replace(/^~(?=\/)/, () => homeOf(env));

/** The credential files that the settings share, for one workspace. */
export function sharedFiles({ sandbox }: Settings, workspace: string, env: Environment): string[] {
  return sandbox.share.map((path) => resolve(workspace, withHome(path, env)));
}

/** The user's own checkouts of a worktree's repository, apart from one that holds their home folder, and so their tools. */
export function checkoutsOf(workspace: Workspace, env: Environment): string[] {
  if (workspace.kind !== "worktree") return [];
  const { root, commonDir } = workspace.repository;
  const home = realPathIfPresent(homeOf(env));
  const roots = [root, basename(commonDir) === ".git" ? dirname(commonDir) : root];
  return [...new Set(roots)].filter((it) => !isInside(home, it));
}

/** Hidden from every sandbox. */
export function privatePaths({ root, work }: HomePaths, env: Environment): string[] {
  const credentials = [...HOME_CREDENTIALS, ...AGENT_FACTS.credentialFiles].map((it) => join(homeOf(env), it));
  return [...new Set([root, work, env.XDG_RUNTIME_DIR, env.SSH_AUTH_SOCK, ...credentials])].flatMap((it) => it || []);
}

function signInsOfAccounts({ accounts }: Settings, env: Environment): string[] {
  const folders = [
    ...Object.values(accounts).map(({ configDir }) => configDir),
    ...AGENT_FACTS.folderVariables.map((name) => env[name]),
  ];
  return folders.flatMap((folder) =>
    folder ? AGENT_FACTS.credentialFiles.map((file) => join(withHome(folder, env), basename(file))) : [],
  );
}

/** Where its tools are. Folders in the workspace are in view already, and must stay writable for installs. */
export function toolFolders(env: Environment, workspace: string): string[] {
  const programs = (env.PATH ?? "").split(delimiter).filter((it) => it.startsWith("/") && !isInside(it, workspace));
  return [homeOf(env), ...programs];
}

export interface Surroundings {
  home: HomePaths;
  /** With the workspace's own PATH. */
  env: Environment;
  settings: Settings;
  /** The subfolder that the task works in. */
  folder: string;
  /** Folders of the task's that it may read. */
  readable: string[];
  temp: string;
}

/** For a check. An agent's commands get less, and a git folder of their own. */
export function baseConfinement(workspace: Workspace, surroundings: Surroundings): Confinement {
  const { home, env, settings, folder, readable, temp } = surroundings;
  const { path } = workspace;
  const checkouts = settings.sandbox.showCheckout ? [] : checkoutsOf(workspace, env);
  const repository = workspace.kind === "folder" ? undefined : workspace.repository;
  const shared = sharedFiles(settings, path, env);
  return {
    writable: [path, ...settings.sandbox.writable.map((it) => withHome(it, env))],
    readOnly: [...new Set(["", folder])].flatMap((it) =>
      guardedNames(AGENT_FACTS.settingsFiles).map((name) => join(path, it, name)),
    ),
    hidden: [
      ...privatePaths(home, env).filter((it) => !shared.includes(it) || isInside(it, home.root)),
      ...checkouts,
      ...signInsOfAccounts(settings, env),
    ],
    needed: [
      path,
      ...readable,
      ...(repository ? [repository.commonDir] : []),
      ...(repository && checkouts.length === 0 ? [repository.root] : []),
      ...(workspace.kind === "worktree" ? submoduleGitFolders(workspace) : []),
      ...toolFolders(env, path),
      // One inside a hidden folder, such as ~/.aws/config.
      ...shared.filter((it) => !isInside(it, path) && !isInside(it, home.root)),
    ],
    temp,
  };
}

/** The files that these rules cover, each as the highest folder that the rule covers. */
export function filesUnderRules(rules: Rule[], files: string[], policyContext: PolicyContext): string[] {
  const found = new Set<string>();
  for (const rule of rules) {
    const matches = pathMatcher(rule, policyContext);
    const named = rule.pattern.replace(/^~(?=\/)/, () => policyContext.home).replace(/\/\*\*$/, "");
    for (let path of [named.startsWith("/") ? named : join(policyContext.workspace, named), ...files].filter(matches)) {
      while (path !== "/" && matches(dirname(path))) path = dirname(path);
      found.add(path);
    }
  }
  return [...found];
}

export function extend(base: Confinement, ...additions: Partial<Confinement>[]): Confinement {
  const all = [base, ...additions];
  return {
    temp: base.temp,
    writable: all.flatMap((it) => it.writable ?? []),
    readOnly: all.flatMap((it) => it.readOnly ?? []),
    hidden: all.flatMap((it) => it.hidden ?? []),
    needed: all.flatMap((it) => it.needed ?? []),
    substitutes: all.flatMap((it) => it.substitutes ?? []),
  };
}
