import { lstatSync, readdirSync, readlinkSync } from "node:fs";
import { homedir } from "node:os";
import { AGENT_FACTS } from "../../agents/facts.js";
import type { Configuration } from "../../config/load.js";
import { modeOf, type Task } from "../../core/task.js";
import type { Files, PolicyContext } from "../../policy/context.js";
import { realPath } from "../../policy/paths.js";
import type { App } from "../app.js";
import { checksOf } from "../configuration.js";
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
  secrets: string[];
}

/** What the policy needs to know about work in a repository's own checkout. */
export function policyContextIn(
  { home, env }: App,
  repo: string,
  { settings, rules, capabilities }: Configuration,
  { confinable, secrets }: Protection,
): PolicyContext {
  return {
    mode: settings.mode ?? "active",
    rules,
    workspace: repo,
    repo,
    home: realPath(env.HOME ?? homedir(), DISK),
    batonHome: realPath(home.root, DISK),
    sandbox: confinable ? { allowedHosts: settings.sandbox.allowedHosts } : undefined,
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
  return {
    ...policyContextIn(app, task.repo, configuration, protection),
    mode: modeOf(task, run),
    workspace: task.workspace.path,
    checks: checksOf(task, configuration).map(({ command }) => command),
    // A task that only acts is over at once, so there "once" means once in the repository.
    approved: [...task.approved, ...((task.act && app.store.collection(APPROVED_ONCE).get(task.repo)) ?? [])],
    acting: task.act?.name,
    isRemote: task.isRemote,
  };
}
