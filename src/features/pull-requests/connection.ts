import type { Settings } from "../../config/settings.js";
import type { Environment } from "../../core/agent.js";
import { messageOf, Refusal } from "../../core/errors.js";
import type { ForgeSite } from "../../core/forge-site.js";
import type { Task } from "../../core/task.js";
import type { Repository, Worktree } from "../../core/workspace.js";
import type { ActionContext } from "../../engine/actions/action.js";
import type { App } from "../../engine/app.js";
import { configurationFor } from "../../engine/configuration.js";
import { joinedPath, storedEnvironment } from "../../engine/environment/task-environment.js";
import type { CommandContext } from "../../engine/worker/task-lock.js";
import type { ResponseCache } from "../../forges/client.js";
import { findProject, findToken, openForge, type Token } from "../../forges/connect.js";
import { type Forge, ForgeError, type ForgeProject } from "../../forges/forge.js";
import { knownSites, tokenVariables, withoutVariables } from "../../forges/sites.js";
import { addressesOf, type RemoteBranch, RemoteUnreachable, type Transport } from "../../workspace/remote.js";
import { findRepository } from "../../workspace/repository.js";
import type { BranchLocation, Problem, PullRequest } from "./state.js";

/** What a poller keeps from one pull request to the next. */
export interface Memory {
  responses: ResponseCache;
  tokens: Map<string, Promise<Token>>;
}

/** The way to one repository's remotes, and to their forges. */
export class Remotes implements Transport {
  readonly settings: Settings;
  readonly env: Environment;
  readonly #memory: Memory | undefined;

  constructor(
    readonly app: App,
    readonly repository: Repository,
    readonly signal: AbortSignal,
    readonly attended: boolean,
    { configFile, env = app.env, memory }: { configFile?: string; env?: Environment; memory?: Memory },
  ) {
    const { settings, keys } = configurationFor(app, { repo: repository.root, configFile });
    const tokens = Object.entries(keys).filter(([name]) => tokenVariables(settings.forges).includes(name));
    this.settings = settings;
    this.env = { ...Object.fromEntries(tokens), ...env };
    this.#memory = memory;
  }

  get sites(): ForgeSite[] {
    return knownSites(this.settings.forges);
  }

  /** Whether the hub polls this repository's pull requests. */
  get isPolled(): boolean {
    return this.settings.pullRequests.pollSeconds > 0;
  }

  /** Undefined if the remote is on no forge that the settings know. */
  async projectOf(remote: string, use: "fetch" | "push"): Promise<ForgeProject | undefined> {
    for (const address of new Set(await addressesOf(this.repository, remote, use))) {
      const project = await findProject(address, this.sites, this.env);
      if (project) return project;
    }
    return undefined;
  }

  async connect(project: ForgeProject): Promise<Forge> {
    const { env, signal, sites } = this;
    const key = JSON.stringify([project.site, env.HOME, tokenVariables(sites).map((name) => env[name])]);
    const finding = this.#memory?.tokens.get(key) ?? findToken(project.site, sites, env);
    this.#memory?.tokens.set(key, finding);
    const token = await finding;
    this.app.secrets.learn({ FORGE_TOKEN: token.token });
    return openForge(project, { ...token, env, signal, cache: this.#memory?.responses });
  }

  async forgeOf({ site: url, project: path }: Pick<PullRequest, "site" | "project">): Promise<Forge> {
    const site = this.sites.find((it) => it.url === url);
    if (!site) throw new Refusal(`${url} is no longer in the setting "forges".`);
    return this.connect({ site, path });
  }

  /** A pull request's own branch, at the address that is pushed to. `project` is the pull request's. */
  async sourceOf({ source, project }: { source: BranchLocation; project: string }): Promise<RemoteBranch> {
    const addresses = await addressesOf(this.repository, source.remote, "push");
    if (!source.project) return { remote: addresses[0], branch: source.branch };
    const address = addresses.find((it) => it.toLowerCase().includes(project.toLowerCase())) ?? addresses[0];
    const at = address.toLowerCase().lastIndexOf(project.toLowerCase());
    const remote = address.slice(0, at) + source.project + address.slice(at + project.length);
    return { remote, branch: source.branch };
  }
}

/** A command at a terminal speaks to the forge as its own shell would, and anything else as the task's creator's did. */
export function remotesFor(
  { app, signal, actor }: Pick<CommandContext, "app" | "signal"> & Partial<CommandContext>,
  { id, workspace, configFile }: Task,
  memory?: Memory,
): Remotes {
  const attended = actor?.surface === "cli";
  const stored = storedEnvironment(app, id);
  const env = attended ? { ...stored, ...app.env } : { ...app.env, ...stored };
  return new Remotes(app, (workspace as Worktree).repository, signal, attended, { configFile, env, memory });
}

/** The remotes of the repository that the person is in. */
export async function remotesHere({ app, cwd, signal, actor, configFile }: ActionContext): Promise<Remotes> {
  const repository = await findRepository(cwd);
  if (!repository) throw new Refusal(`A pull request needs a git repository, and ${cwd} is not in one.`);
  return new Remotes(app, repository, signal, actor.surface === "cli", { configFile });
}

/** Gives the task the tokens of the person's shell, since the hub and its workers go on without that shell. */
export function rememberTokens({ app, actor }: CommandContext, task: Task): void {
  const stored = storedEnvironment(app, task.id);
  if (!stored || actor.surface !== "cli") return;
  const names = [...tokenVariables(configurationFor(app, task).settings.forges), "SSH_AUTH_SOCK"];
  const given = Object.entries(app.env).filter(([name]) => names.includes(name));
  // The cure for a token that was refused may be to unset it.
  const wasRefused = (task.pullRequest?.problem ?? task.publishing?.problem)?.isTransient === false;
  const kept = withoutVariables(stored, [...(wasRefused ? names : []), "BATON_HOME"]);
  const env = { ...kept, ...Object.fromEntries(given), ...joinedPath(stored, app.env) };
  app.store.db.write(() => app.store.environments.keep(task.id, env));
}

export function problemOf(app: App, error: Refusal): Problem {
  const kind = error instanceof ForgeError ? error.kind : error instanceof RemoteUnreachable ? "outage" : "refused";
  return {
    message: app.secrets.redact(messageOf(error)),
    isTransient: kind === "outage" || kind === "limit",
    retryAt: error instanceof ForgeError ? error.details.retryAt : undefined,
  };
}
