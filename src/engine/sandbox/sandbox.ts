import { readFileSync } from "node:fs";
import { join } from "node:path";
import { parseEnv } from "node:util";
import { AGENT_FACTS } from "../../agents/facts.js";
import type { Configuration } from "../../config/load.js";
import { registryHosts } from "../../config/registries.js";
import type { Settings } from "../../config/settings.js";
import { type Environment, hasPrefix } from "../../core/agent.js";
import type { PublishedPort } from "../../core/hosts.js";
import { isSecretName } from "../../core/secrets.js";
import type { Task } from "../../core/task.js";
import type { Workspace } from "../../core/workspace.js";
import type { HostPolicy } from "../../policy/hosts.js";
import { realFolder } from "../../system/paths.js";
import type { Starter } from "../../system/program.js";
import type { Confinement } from "../../system/sandbox/confinement.js";
import { type SandboxFault, trySandbox } from "../../system/sandbox/trial.js";
import { type Listing, listWorkspace } from "../../workspace/listing.js";
import type { App } from "../app.js";
import type { ProjectCommand } from "../checks/project-command.js";
import type { StepContext } from "../worker/step-context.js";
import { baseConfinement, checkoutsOf, extend, sandboxFolder, sharedFiles } from "./confinement.js";
import { type NetworkOwner, SandboxNetwork } from "./network.js";
import { toolSettings } from "./tool-caches.js";

/** What a confined program gets: its view of the files, and variables that are set inside only. */
export interface SandboxPlan {
  confinement: Confinement;
  variables: Record<string, string>;
}

/** What the sandboxes of one task share. A check gets a new one, and an agent one for its run (run-sandbox.ts). */
export interface Sandbox {
  /** Why nothing can be confined, if so. */
  fault: string | undefined;
  /** The workspace's files when the step began. `secrets` leaves out those that the settings share. */
  listing: Listing;
  network: SandboxNetwork;
  /** The user's checkouts that work in this workspace cannot see. */
  hiddenCheckouts(workspace: Workspace): string[];
  plan(workspace: Workspace, variables: Record<string, string>): SandboxPlan;
  /** A check also sees the project's own .env files and variables, since tests often need them. */
  forCheck(check: ProjectCommand, onPorts?: (ports: PublishedPort[]) => void): Starter;
}

/** Whose sandbox it is: a task's, or that of a command in the user's own checkout. */
export interface SandboxOwner
  extends NetworkOwner,
    Pick<StepContext, "app" | "env">,
    Pick<Task, "repo" | "workspace" | "folder"> {
  /** The task's number, or another name for its folders. */
  id: number | string;
}

/** Keys with these prefixes are for Baton and the agents, so not even a check sees them. */
const WITHHELD_PREFIXES = ["TELEGRAM", ...AGENT_FACTS.ownPrefixes, ...AGENT_FACTS.vendorPrefixes];

export async function sandboxFault({ sandbox }: Settings, env: Environment): Promise<SandboxFault | undefined> {
  return sandbox.enabled ? trySandbox(env) : { kind: "disabled", text: "sandbox.enabled is false" };
}

export const whyNoSandbox = async (settings: Settings, env: Environment): Promise<string | undefined> =>
  (await sandboxFault(settings, env))?.text;

export function hostPolicyOf({ rules, settings }: Configuration, approved: Task["approved"]): HostPolicy {
  return { rules, allowedHosts: settings.sandbox.allowedHosts, approved };
}

/** `trial` is the result of `whyNoSandbox`, if that was begun earlier. */
export function openSandbox(
  { app, env, journal, signal, configuration }: StepContext,
  settings: Settings,
  trial?: Promise<string | undefined>,
): Promise<Sandbox> {
  const { id, repo, workspace, folder } = journal.task();
  const owner: SandboxOwner = {
    app,
    env,
    id,
    repo,
    workspace,
    folder,
    hostPolicy: () => hostPolicyOf(configuration(), journal.task().approved),
    notice: (text) => signal.aborted || journal.append({ type: "trace.notice", text }),
    warnBlocked: (text) => signal.aborted || journal.append({ type: "task.warned", topic: "blocked-hosts", text }),
  };
  return sandboxFor(owner, settings, trial);
}

export async function sandboxFor(
  owner: SandboxOwner,
  settings: Settings,
  trial = whyNoSandbox(settings, owner.env),
): Promise<Sandbox> {
  const { app, env, id, repo, workspace, folder = "" } = owner;
  const [fault, { files, secrets }] = await Promise.all([trial, listWorkspace(workspace)]);
  learnSecrets(app, secrets);
  const shared = [workspace.path, repo].flatMap((root) => sharedFiles(settings, root, env));
  const own = sandboxFolder(app.home, id);
  const readable = [own, join(realFolder(app.home.tasks), String(id))];
  const network = new SandboxNetwork(owner);

  function plan(place: Workspace, given: Record<string, string>): SandboxPlan {
    const temp = realFolder(join(own, "tmp"));
    const reachesAny = network.reachTest();
    const tools = toolSettings({
      env,
      repo,
      temp,
      shared,
      caches: join(own, "caches"),
      allowedHosts: settings.sandbox.allowedHosts,
      repository: place.kind === "folder" ? undefined : place.repository,
      canDownload: (ecosystem) => reachesAny(() => registryHosts(ecosystem, repo, env, folder)),
    });
    const surroundings = { home: app.home, env: { ...env, ...given }, settings, folder, readable, temp };
    return {
      confinement: extend(baseConfinement(place, surroundings), ...tools),
      variables: Object.assign({}, given, ...tools.map((it) => it.variables)),
    };
  }

  return {
    fault,
    listing: { files, secrets: secrets.filter((path) => !shared.includes(path)) },
    network,
    plan,
    hiddenCheckouts: (place) => (fault || settings.sandbox.showCheckout ? [] : checkoutsOf(place, env)),
    forCheck({ workspace: place, variables: given = {}, readable = [], writable = [] }, onPorts) {
      const { confinement: usual, variables } = plan(place, given);
      const readOnly = usual.readOnly.filter((path) => !writable.includes(path));
      const confinement = extend({ ...usual, readOnly }, { needed: readable, writable });
      const isWithheld = (name: string): boolean => isSecretName(name) && hasPrefix(name, WITHHELD_PREFIXES);
      return async (argv, { cwd, env: outside }) => {
        const { launchSandbox } = await import("./launch.js");
        const options = { path: env.PATH, rules: network.rules(), notice: owner.notice, onPorts };
        const { session, connect } = await launchSandbox(confinement, options);
        const kept = Object.entries(outside).filter(([name]) => !isWithheld(name));
        session.startProgram({ argv, cwd, env: { ...Object.fromEntries(kept), ...variables, ...(await connect()) } });
        return session.program;
      };
    },
  };
}

/** So that they are redacted if a command prints them. */
export function learnSecrets({ secrets }: App, files: string[]): void {
  for (const file of files.filter((path) => /\/\.env[^/]*$/.test(path))) {
    try {
      secrets.learn(parseEnv(readFileSync(file, "utf8")) as Environment);
    } catch {
      // A folder, such as a Python environment named .env, or a file that no check can read either.
    }
  }
}
