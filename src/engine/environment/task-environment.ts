import { existsSync } from "node:fs";
import { delimiter } from "node:path";
import { AGENT_FACTS } from "../../agents/facts.js";
import { type Environment, hasPrefix } from "../../core/agent.js";
import type { Actor } from "../../core/events.js";
import { isSecretName } from "../../core/secrets.js";
import type { Task } from "../../core/task.js";
import type { App } from "../app.js";
import { withRepositoryPaths } from "../files/task-location.js";
import { TOOLCHAIN } from "../storage.js";
import type { CommandContext } from "../worker/task-lock.js";

// Which variables may outlive the process that had them, and which may pass from one environment to another.

const oneOf = (names: string): RegExp => new RegExp(`^(${names.trim().split(/\s+/).join("|")})$`);

/** True only for one process. A git hook's GIT_DIR, for example, would point a task's git at the main checkout. */
const MOMENTARY =
  oneOf(`_ PWD OLDPWD SHLVL BATON_TASK BATON_HOME BATON_NODE NODE_CHANNEL_.* INVOCATION_ID JOURNAL_STREAM
  GIT_(DIR|WORK_TREE|COMMON_DIR|INDEX_FILE|PREFIX|NAMESPACE|QUARANTINE_PATH|REFLOG_ACTION|(AUTHOR|COMMITTER)_DATE)
  GIT_(OBJECT_DIRECTORY|ALTERNATE_OBJECT_DIRECTORIES)`);

/** Paths that go away with a login or a shell. */
const PERISHABLE = ["SSH_AUTH_SOCK", "TMPDIR", "TMP", "TEMP", "XDG_RUNTIME_DIR", "XAUTHORITY"];

/** They describe the user and the machine, and no project. */
const GENERAL = oneOf(`HOME USER LOGNAME SHELL PATH LANG LC_.* TZ TMPDIR XDG_.* DISPLAY WAYLAND_DISPLAY
  DBUS_SESSION_BUS_ADDRESS (https?|no)_proxy (HTTPS?|NO)_PROXY SSL_CERT_(FILE|DIR) NODE_EXTRA_CA_CERTS NODE_OPTIONS
  GIT_CONFIG_(GLOBAL|SYSTEM|NOSYSTEM) BATON_HOME BATON_NODE`);

/** They say where a project's tools are, and never hold a key. */
const TOOLS = oneOf(`PATH VIRTUAL_ENV CONDA_(PREFIX|DEFAULT_ENV) PYTHONPATH (PYENV|RBENV|NODENV|ASDF_\\w+)_VERSION
  NVM_(DIR|BIN) (VOLTA|PNPM|CARGO|RUSTUP|JAVA|GEM|ANDROID|COMPOSER)_HOME RUSTUP_TOOLCHAIN GO(PATH|ROOT|BIN) GEM_PATH
  DOTNET_ROOT SDKROOT PKG_CONFIG_PATH LD_LIBRARY_PATH`);

/** They belong to the terminal that the person is at now. */
const TERMINAL = oneOf(`TERM TERM_.* TERMINFO.* COLORTERM COLORFGBG NO_COLOR COLUMNS LINES TMUX.* STY ZELLIJ.* WINDOWID
  DISPLAY WAYLAND_DISPLAY XAUTHORITY DBUS_SESSION_BUS_ADDRESS SSH_(TTY|CLIENT|CONNECTION|AUTH_SOCK) GPG_TTY SHLVL
  (KITTY|WEZTERM|ITERM|GHOSTTY|ALACRITTY|VSCODE|VTE)_.* SHELL VISUAL EDITOR PAGER`);

/** They tell an agent which service to call, and as whom. */
const AGENT_PREFIXES = [...AGENT_FACTS.ownPrefixes, ...AGENT_FACTS.vendorPrefixes, ...AGENT_FACTS.servicePrefixes];

function only(env: Environment, isWanted: (name: string) => boolean): Environment {
  return Object.fromEntries(Object.entries(env).filter(([name, value]) => value !== undefined && isWanted(name)));
}

export const lastingVariables = (env: Environment): Environment => only(env, (name) => !MOMENTARY.test(name));
export const generalVariables = (env: Environment): Environment => only(env, (name) => GENERAL.test(name));
const toolchainVariables = (env: Environment): Environment => only(env, (name) => TOOLS.test(name));

/** The first one's PATH, followed by the folders that only the second has. */
export function joinedPath(first: Environment, second: Environment): Environment {
  const folders = [first.PATH, second.PATH].flatMap((path) => (path ? path.split(delimiter) : []));
  return folders.length > 0 ? { PATH: [...new Set(folders)].join(delimiter) } : {};
}

/** A path that has gone since `kept` was stored gives way to the current one, or is left out. */
export function withLivePaths(kept: Environment, current: Environment): Environment {
  const gone = [...PERISHABLE, ...AGENT_FACTS.temporaryPaths].filter((name) => kept[name] && !existsSync(kept[name]));
  return {
    ...only(kept, (name) => !gone.includes(name)),
    ...only(current, (name) => gone.includes(name) && existsSync(current[name] ?? "")),
  };
}

export function atTerminal(env: Environment, terminal: Environment): Environment {
  return { ...only(env, (name) => !TERMINAL.test(name)), ...only(terminal, (name) => TERMINAL.test(name)) };
}

/** Adds what an agent needs from `current`, and leaves the project's variables as they are. */
function withAgentVariables(kept: Environment, current: Environment): Environment {
  return {
    ...only(current, isSecretName),
    ...kept,
    ...only(current, (name) => hasPrefix(name, AGENT_PREFIXES)),
    ...joinedPath(kept, current),
  };
}

/** After a refused sign-in any key may be the wrong one, and the cure may be to unset it. */
function withCurrentKeys(kept: Environment, current: Environment): Environment {
  const others = only(kept, (name) => !hasPrefix(name, AGENT_PREFIXES));
  return { ...withAgentVariables(others, current), ...only(current, isSecretName) };
}

// The environment that is stored with a task, and when it is renewed.

/** Every other surface is served by the hub, whose environment is not the caller's. A schedule brings its own. */
const hasOwnProcess = ({ surface }: Actor): boolean => ["cli", "acp", "mcp", "schedule"].includes(surface);

/** What a task runs with, if it has an environment of its own. From here on this process redacts its secrets. */
export function storedEnvironment({ home, store, secrets, env }: App, task: number): Environment | undefined {
  const kept = store.environments.of(task);
  if (!kept) return undefined;
  secrets.learn(kept);
  return { ...withLivePaths(kept, env), BATON_HOME: home.root, ...(env.BATON_NODE && { BATON_NODE: env.BATON_NODE }) };
}

export function loadTaskSecrets({ store, secrets }: App, task: number): void {
  secrets.learn(store.environments.of(task) ?? {});
}

export const taskEnvironment = (app: App, task: number): Environment => storedEnvironment(app, task) ?? app.env;

/** What a task gets from this caller. The hub borrows the tools that were last used in the repository from a terminal. */
export function callerEnvironment({ app, actor }: CommandContext, repo: string): Environment {
  const own = withRepositoryPaths(app, lastingVariables(app.env));
  if (hasOwnProcess(actor)) return own;
  const tools = app.store.collection(TOOLCHAIN).get(repo) ?? {};
  return { ...own, ...tools, ...joinedPath(tools, own) };
}

/** Call it in the transaction that makes or changes the task. */
export function saveEnvironment({ app, actor }: CommandContext, { id, repo }: Task, env: Environment): void {
  app.store.environments.keep(id, lastingVariables(env));
  if (actor.surface === "cli") app.store.collection(TOOLCHAIN).set(repo, toolchainVariables(env));
}

/** For an agent that the task has not used yet, whose key or program its creator may have lacked. */
export function environmentForNewAgent(command: CommandContext, task: Task): Environment {
  const [kept, current] = [storedEnvironment(command.app, task.id), callerEnvironment(command, task.repo)];
  if (!kept) return current;
  if (hasOwnProcess(command.actor)) return withAgentVariables(kept, current);
  // The hub's keys are not the person's latest word, so they only fill gaps.
  return { ...withAgentVariables(kept, current), ...kept, ...joinedPath(kept, current) };
}

export function environmentForRerun(
  command: CommandContext,
  task: Task,
  { refresh, newAgent }: { refresh: boolean; newAgent: boolean },
): Environment {
  const current = callerEnvironment(command, task.repo);
  const kept = refresh ? undefined : storedEnvironment(command.app, task.id);
  if (!kept) return current;
  const cause = task.failure?.kind;
  if (cause === "auth" && hasOwnProcess(command.actor)) return withCurrentKeys(kept, current);
  return newAgent || cause === "unavailable" ? environmentForNewAgent(command, task) : kept;
}

/** A queued task that has none, as from an earlier release, takes a command's: a worker will not lend it its own. */
export function fillMissingEnvironments(app: App): void {
  const { db, tasks, environments } = app.store;
  const lacking = (): number[] => tasks.queuedIds().filter((id) => !environments.has(id));
  if (lacking().length === 0) return;
  db.write(() => {
    for (const id of lacking()) environments.keep(id, lastingVariables(app.env));
  });
}
