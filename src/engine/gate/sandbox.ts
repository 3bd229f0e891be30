import { existsSync, readFileSync, realpathSync } from "node:fs";
import { basename, delimiter, dirname, join } from "node:path";
import { parseEnv } from "node:util";
import which from "which";
import { AGENT_FACTS } from "../../agents/facts.js";
import type { Settings } from "../../config/settings.js";
import type { Environment } from "../../core/agent.js";
import { hasPrefix } from "../../core/agent.js";
import { HOME_CREDENTIALS, isSecretName } from "../../core/credentials.js";
import type { RuleKind } from "../../core/rule.js";
import type { Task } from "../../core/task.js";
import type { Repository, Workspace } from "../../core/workspace.js";
import type { PolicyContext } from "../../policy/context.js";
import { guardedNames } from "../../policy/paths.js";
import { matchesHost, pathMatcher } from "../../policy/rules.js";
import { isInside, realFolder } from "../../system/paths.js";
import { findProgram } from "../../system/program.js";
import type { Confinement } from "../../system/sandbox/confinement.js";
import { confine, sandboxFault } from "../../system/sandbox/sandbox.js";
import { shellLine } from "../../system/shell.js";
import { type Listing, listWorkspace } from "../../workspace/listing.js";
import { submoduleGitFolders } from "../../workspace/worktree.js";
import { checkoutNamedIn, hiddenCheckoutHint, type ProjectCommand, taskVariables } from "../checks/project-command.js";
import type { StepContext } from "../worker/step-context.js";

/** The sandbox of one task. */
export interface Sandbox {
  /** Why nothing can be confined, if so. */
  fault: string | undefined;
  secrets: string[];
  /** The secrets, and the files that a rule keeps from being read. */
  unreadable(policyContext: PolicyContext): string[];
  /** The user's checkouts that work in this workspace cannot see. */
  hiddenCheckouts(workspace: Workspace): string[];
  /** The argv that runs an agent's command within the policy context's mode and rules. */
  forCommand(command: string, policyContext: PolicyContext): string[];
  /** A check also sees the project's own .env files and variables, since tests often need them. */
  forCheck(check: ProjectCommand): string[];
}

/** Whose sandbox it is: a task's, or that of a command in the user's own checkout. */
export interface SandboxOwner extends Pick<StepContext, "app" | "env" | "signal">, Pick<Task, "workspace" | "folder"> {
  /** A folder for its temporary files, and others that it may read. */
  files: string;
  notice(text: string): void;
}

/** Keys with these prefixes are for Baton and the agents, so not even a check sees them. */
const WITHHELD_PREFIXES = ["TELEGRAM", ...AGENT_FACTS.ownPrefixes, ...AGENT_FACTS.vendorPrefixes];

export async function whyNoSandbox({ sandbox }: Settings, env: Environment): Promise<string | undefined> {
  if (!sandbox.enabled) return "sandbox.enabled is false";
  const needsBridge = sandbox.allowedHosts.length > 0 && process.platform === "linux";
  if (needsBridge && !which.sync("socat", { path: env.PATH, nothrow: true })) {
    return "sandbox.allowedHosts needs socat, which is not installed";
  }
  return sandboxFault(env);
}

export function openSandbox({ app, env, signal, journal }: StepContext, settings: Settings): Promise<Sandbox> {
  const { id, workspace, folder } = journal.task();
  const files = join(realFolder(app.home.tasks), String(id));
  const notice = (text: string): void => journal.append({ type: "trace.notice", text });
  return sandboxFor({ app, env, signal, workspace, folder, files, notice }, settings);
}

export async function sandboxFor(owner: SandboxOwner, settings: Settings): Promise<Sandbox> {
  const { app, env, workspace, folder = "", files } = owner;
  const [fault, listing] = await Promise.all([whyNoSandbox(settings, env), listWorkspace(workspace)]);
  learnSecrets(owner, listing.secrets);
  const home = env.HOME ?? "/";
  const temp = realFolder(join(files, "tmp"));
  const proxy = fault || settings.sandbox.allowedHosts.length === 0 ? undefined : await openProxy(owner, settings);
  const secretNames = Object.keys(env).filter(isSecretName);
  const shell = findProgram("bash", env.PATH) ?? "/bin/sh";

  function hiddenCheckouts(place: Workspace): string[] {
    if (place.kind !== "worktree" || settings.sandbox.showCheckout || fault) return [];
    const { root, commonDir } = place.repository;
    // A checkout that holds the home folder also holds the user's tools.
    return [...new Set([root, basename(commonDir) === ".git" ? dirname(commonDir) : root])].filter(
      (it) => !isInside(existsSync(home) ? realpathSync(home) : home, it),
    );
  }

  function confinementFor(place: Workspace, given: Record<string, string>): Confinement {
    const { path } = place;
    const repository = place.kind === "folder" ? undefined : place.repository;
    const variables = { ...lfsVariables(repository, env), ...preCommitVariables(env), ...given };
    // Folders in the workspace are in view already, and must stay writable for installs.
    const programs = (variables.PATH ?? env.PATH ?? "")
      .split(delimiter)
      .filter((it) => it.startsWith("/") && !isInside(it, path));
    const checkouts = hiddenCheckouts(place);
    const repositories = repository
      ? [repository.commonDir, ...(place.kind === "worktree" ? submoduleGitFolders(place) : [])]
      : [];
    return {
      writable: [path, ...settings.sandbox.writable.map((it) => it.replace(/^~(?=\/)/, () => home))],
      readOnly: [...new Set(["", folder])].flatMap((it) =>
        guardedNames(AGENT_FACTS.settingsFiles).map((name) => join(path, it, name)),
      ),
      hidden: [
        app.home.root,
        env.XDG_RUNTIME_DIR,
        env.SSH_AUTH_SOCK,
        ...[...HOME_CREDENTIALS, ...AGENT_FACTS.credentialFiles].map((it) => join(home, it)),
        ...checkouts,
      ].flatMap((it) => it || []),
      needed: [
        path,
        files,
        home,
        ...(repository && checkouts.length === 0 ? [repository.root] : []),
        ...repositories,
        ...programs,
      ],
      temp,
      withheld: secretNames.filter((name) => hasPrefix(name, WITHHELD_PREFIXES)),
      variables,
      path: env.PATH,
      proxy,
    };
  }

  const unreadable = (policyContext: PolicyContext): string[] => [
    ...listing.secrets,
    ...ruledOut("read", listing, policyContext),
  ];

  return {
    fault,
    unreadable,
    hiddenCheckouts,
    secrets: listing.secrets,
    forCheck({ command, workspace: place, variables = {}, readable = [], writable = [] }) {
      const usual = confinementFor(place, variables);
      return confine(["/bin/sh", "-c", command], {
        ...usual,
        needed: [...usual.needed, ...readable],
        writable: [...usual.writable, ...writable],
        readOnly: usual.readOnly.filter((path) => !writable.includes(path)),
      });
    },
    forCommand(command, policyContext) {
      const usual = confinementFor(workspace, taskVariables(env, workspace, folder));
      const checkouts = hiddenCheckouts(workspace);
      const named = checkoutNamedIn(command, checkouts, workspace);
      const warning = named ? `${shellLine(["echo", hiddenCheckoutHint(named)])} >&2\n` : "";
      const isInView = (path: string): boolean =>
        isInside(path, workspace.path) || !checkouts.some((it) => isInside(path, it));
      return confine([shell, "-c", warning + command], {
        ...usual,
        writable: policyContext.mode === "observe" ? [] : usual.writable,
        readOnly: [...usual.readOnly, ...ruledOut("write", listing, policyContext)],
        hidden: [...usual.hidden, ...unreadable(policyContext).filter(isInView)],
        withheld: secretNames,
      });
    },
  };
}

/** LFS writes to its store even for `git status`. It gets one in /tmp, and reads the real one as an alternate. */
function lfsVariables(repository: Repository | undefined, env: Environment): Record<string, string> {
  if (!repository || !existsSync(join(repository.commonDir, "lfs"))) return {};
  const index = Number(env.GIT_CONFIG_COUNT ?? 0);
  return {
    GIT_CONFIG_COUNT: String(index + 1),
    [`GIT_CONFIG_KEY_${index}`]: "lfs.storage",
    [`GIT_CONFIG_VALUE_${index}`]: "/tmp/.cache/git-lfs",
    GIT_ALTERNATE_OBJECT_DIRECTORIES: join(repository.commonDir, "objects"),
  };
}

/** The pre-commit tool keeps its hooks in the cache folder, which the sandbox replaces. It can use them read-only. */
function preCommitVariables({ PRE_COMMIT_HOME, XDG_CACHE_HOME, HOME = "/" }: Environment): Record<string, string> {
  const store = PRE_COMMIT_HOME ?? join(XDG_CACHE_HOME ?? join(HOME, ".cache"), "pre-commit");
  return existsSync(store) ? { PRE_COMMIT_HOME: store } : {};
}

/** The files that a rule denies or asks about, each as the highest folder that the rule covers. */
function ruledOut(kind: RuleKind, { files }: Pick<Listing, "files">, policyContext: PolicyContext): string[] {
  const found = new Set<string>();
  for (const rule of policyContext.rules.filter((it) => it.kind === kind && it.decision !== "allow")) {
    const matches = pathMatcher(rule, policyContext);
    const named = rule.pattern.replace(/^~(?=\/)/, () => policyContext.home).replace(/\/\*\*$/, "");
    for (let path of [named.startsWith("/") ? named : join(policyContext.workspace, named), ...files].filter(matches)) {
      while (path !== "/" && matches(dirname(path))) path = dirname(path);
      found.add(path);
    }
  }
  return [...found];
}

/** So that they are redacted if a check prints them. */
function learnSecrets({ app }: SandboxOwner, files: string[]): void {
  for (const file of files.filter((path) => /\/\.env[^/]*$/.test(path))) {
    try {
      app.secrets.learn(parseEnv(readFileSync(file, "utf8")) as Environment);
    } catch {
      // A folder, such as a Python environment named .env, or a file that no check can read either.
    }
  }
}

async function openProxy({ notice, signal }: SandboxOwner, { sandbox }: Settings): Promise<Confinement["proxy"]> {
  const { startProxy } = await import("../../system/sandbox/proxy.js");
  const refused = new Set<string>();
  return startProxy((host) => {
    if (sandbox.allowedHosts.some((pattern) => matchesHost(pattern, host))) return true;
    const text = `The sandbox refused a connection to ${host}, which is not in sandbox.allowedHosts.`;
    if (!refused.has(host) && !signal.aborted) notice(text);
    refused.add(host);
    return false;
  }, signal);
}
