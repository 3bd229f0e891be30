import { lstatSync, readdirSync, readlinkSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { AGENT_FACTS } from "../../agents/facts.js";
import type { Configuration } from "../../config/load.js";
import { registryHosts } from "../../config/registries.js";
import type { Ecosystem } from "../../core/hosts.js";
import { modeOf, type Task } from "../../core/task.js";
import type { Files, PolicyContext } from "../../policy/context.js";
import { realPath } from "../../policy/paths.js";
import { HAS_NAMESPACES, SHARED_TEMP } from "../../system/sandbox/confinement.js";
import type { App } from "../app.js";
import { checksOf } from "../configuration.js";
import { sandboxFolder, sharedFiles } from "../sandbox/confinement.js";
import { APPROVED_ONCE } from "../storage.js";

/** What cannot be looked at here cannot be reached by the command either. */
function orElse<T>(look: () => T, otherwise: T): T {
  try {
    return look();
  } catch {
    return otherwise;
  }
}

const DISK: Files = {
  readLink: (path) =>
    orElse(
      () => (lstatSync(path, { throwIfNoEntry: false })?.isSymbolicLink() ? readlinkSync(path) : undefined),
      undefined,
    ),
  list: (folder) => orElse(() => readdirSync(folder), []),
};

export interface Protection {
  confinable: boolean;
  /** The agent's whole process is confined. */
  holdsAgent?: boolean;
  isWorktree?: boolean;
  privateBranch?: string;
  /** The subfolder that the task works in. */
  folder?: string;
  secrets: string[];
}

/** What the policy needs to know about work in a repository's own checkout. */
export function policyContextIn(
  { home, env }: App,
  repo: string,
  { settings, rules, capabilities }: Configuration,
  { confinable, holdsAgent, isWorktree, privateBranch, folder, secrets }: Protection,
): PolicyContext {
  const registries = (ecosystem: Ecosystem): string[] => registryHosts(ecosystem, repo, env, folder);
  return {
    mode: settings.mode ?? "active",
    rules,
    workspace: repo,
    repo,
    home: realPath(env.HOME ?? homedir(), DISK),
    batonHome: realPath(home.root, DISK),
    sandbox: confinable
      ? { allowedHosts: settings.sandbox.allowedHosts, holdsAgent, isWorktree, privateBranch, registries }
      : undefined,
    shared: sharedFiles(settings, repo, env),
    checks: settings.checks,
    approved: [],
    secrets,
    agentSettings: AGENT_FACTS.settingsFiles,
    agentCredentials: AGENT_FACTS.credentialFiles,
    files: DISK,
    capabilities,
  };
}

export function policyContextOf(
  app: App,
  task: Task,
  run: number | undefined,
  configuration: Configuration,
  protection: Protection,
): PolicyContext {
  const isWorktree = task.workspace.kind === "worktree";
  const temp = [join(sandboxFolder(app.home, task.id), "tmp"), ...(HAS_NAMESPACES ? [] : [SHARED_TEMP])];
  return {
    ...policyContextIn(app, task.repo, configuration, { ...protection, isWorktree, folder: task.folder }),
    shared: sharedFiles(configuration.settings, task.workspace.path, app.env),
    temp,
    mode: modeOf(task, run),
    workspace: task.workspace.path,
    checks: checksOf(task, configuration).map(({ command }) => command),
    // A task that only acts is over at once, so there "once" means once in the repository.
    approved: [...task.approved, ...((task.act && app.store.collection(APPROVED_ONCE).get(task.repo)) ?? [])],
    acting: task.act?.name,
    isRemote: task.isRemote,
  };
}
