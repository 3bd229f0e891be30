import { existsSync } from "node:fs";
import { basename, delimiter, dirname, isAbsolute, join, relative } from "node:path";
import { type Environment, hasPrefix } from "../../core/agent.js";
import { isCredentialPath } from "../../core/secrets.js";
import type { Workspace, Worktree } from "../../core/workspace.js";
import { homePaths, isInside, statOf } from "../../system/paths.js";
import { mentionsOf, namesIn, readPlainFile, resolveLinks } from "./paths.js";

/** They say where Baton and git keep their own files, which no worktree has. */
const NEVER_MOVED = /^(HOME|OLDPWD|_|TMPDIR|SSH_AUTH_SOCK|(BATON|GIT|XDG)_.*)$/;
const NAMES_A_CREDENTIAL = /CREDENTIAL|CERT|CA_?(BUNDLE|FILE)|KEY|TOKEN|SECRET|NETRC|KUBECONFIG|USERCONFIG/i;
const VENV_NAMES = [".venv", "venv"];

/**
 * The variables that must differ in a worktree, so that nothing run there uses the main checkout's files.
 * Those with one of `keptPrefixes` stay as they are.
 */
export function workspaceVariables(
  env: Environment,
  workspace: Workspace,
  folder = "",
  keptPrefixes: string[] = [],
): Record<string, string> {
  if (workspace.kind !== "worktree") return {};
  const moved = movedVariables(env, workspace, keptPrefixes);
  const there = { ...env, ...moved };
  const projects = [join(workspace.path, folder), workspace.path];
  return {
    ...moved,
    ...venvVariables(there, projects),
    ...editableVariables(there, workspace),
    ...uvVariables(there, projects),
    ...pnpmVariables(there, projects),
  };
}

function movedVariables(
  env: Environment,
  { repository, path }: Worktree,
  keptPrefixes: string[],
): Record<string, string> {
  const root = resolveLinks(repository.root);
  // In a repository of dotfiles, every tool that the user has installed is inside the checkout.
  if (env.HOME && isInside(resolveLinks(env.HOME), root)) return {};
  const staying = [path, repository.commonDir, homePaths(env).root]
    .map(resolveLinks)
    .filter((it) => !isInside(root, it));
  const mentions = mentionsOf([...new Set([root, repository.root, ...staying])]);

  function move(name: string, entry: string): string {
    const real = isAbsolute(entry) ? resolveLinks(entry) : undefined;
    if (real && staying.some((it) => isInside(real, it))) return entry;
    // The plain spelling goes first: a venv's python is inside the checkout, but is a link that leaves it.
    const inText = entry.replace(mentions, (found) => (staying.includes(found) ? found : path));
    const moved = inText === entry && real && isInside(real, root) ? join(path, relative(root, real)) : inText;
    // Credentials are not copied, so the user's own is the only one there is.
    const isCredential = NAMES_A_CREDENTIAL.test(name) || isCredentialPath(entry);
    return moved !== entry && isCredential && statOf(entry)?.isFile() && !existsSync(moved) ? entry : moved;
  }

  const variables: Record<string, string> = {};
  for (const [name, value] of Object.entries(env)) {
    if (!value?.includes("/") || NEVER_MOVED.test(name) || hasPrefix(name, keptPrefixes)) continue;
    const entries = value.split(delimiter).map((entry) => move(name, entry));
    if (entries.join(delimiter) !== value) variables[name] = entries.join(delimiter);
  }
  return variables;
}

function venvVariables(env: Environment, projects: string[]): Record<string, string> {
  // Conda turns its base environment on in every shell, so that one was not chosen for this project.
  if (env.VIRTUAL_ENV || (env.CONDA_DEFAULT_ENV ?? "base") !== "base") return {};
  const venv = projects
    .flatMap((project) => VENV_NAMES.map((name) => join(project, name)))
    .find((it) => existsSync(join(it, "pyvenv.cfg")));
  if (!venv) return {};
  return { VIRTUAL_ENV: venv, PATH: [join(venv, "bin"), env.PATH ?? "/usr/bin:/bin"].join(delimiter) };
}

/** Seeing a newer pyproject.toml, `uv run` would install the project again, and the sandbox has no network for that. */
function uvVariables(env: Environment, projects: string[]): Record<string, string> {
  const isUvs = projects.some((it) => readPlainFile(join(it, ".venv", "pyvenv.cfg"))?.includes("\nuv = "));
  return isUvs && env.UV_NO_SYNC === undefined ? { UV_NO_SYNC: "1" } : {};
}

/** Before a script, pnpm 11 installs again if the lockfile looks newer than the packages, as it does in a new worktree. */
function pnpmVariables(env: Environment, projects: string[]): Record<string, string> {
  const name = "pnpm_config_verify_deps_before_run";
  const isPnpms = projects.some((it) => existsSync(join(it, "node_modules", ".pnpm")));
  return isPnpms && env[name] === undefined ? { [name]: "false" } : {};
}

// A Python outside the checkout is not copied, so after `pip install -e .` it would import the checkout's files.

/** The folders that an editable install adds to Python's path: by a line of a .pth file, or in setuptools' finder. */
function importedFolders(file: string): string[] {
  if (file.endsWith(".pth")) return (readPlainFile(file) ?? "").split("\n").filter(isAbsolute);
  if (!/__editable__.*_finder\.py$/.test(file)) return [];
  const [mapping = ""] = /^MAPPING\b.*/m.exec(readPlainFile(file) ?? "") ?? [];
  return [...mapping.matchAll(/: '(\/[^']+)'/g)].map(([, module = ""]) => dirname(module));
}

/** The installations that a folder on PATH leads to. A shim of pyenv's may start any of its versions. */
function prefixesBehind(folder: string): string[] {
  if (basename(folder) !== "shims") return [dirname(folder)];
  const versions = resolveLinks(join(dirname(folder), "versions"));
  return namesIn(versions).map((name) => join(versions, name));
}

/** Where pip may have installed: the active venv, or else conda, any Python on PATH, and the folder of `--user`. */
function prefixesOf({ VIRTUAL_ENV, CONDA_PREFIX, PYTHONUSERBASE, HOME, PATH = "" }: Environment): string[] {
  const onPath = PATH.split(delimiter).filter(isAbsolute);
  const prefixes = VIRTUAL_ENV
    ? [VIRTUAL_ENV]
    : [CONDA_PREFIX, ...onPath.flatMap(prefixesBehind), PYTHONUSERBASE ?? (HOME && join(HOME, ".local"))];
  return [...new Set(prefixes.flatMap((it) => (it && isAbsolute(it) ? resolveLinks(it) : [])))];
}

function importedFoldersUnder(prefix: string): string[] {
  try {
    return namesIn(join(prefix, "lib"))
      .filter((name) => /^(python|pypy)/.test(name))
      .flatMap((python) => ["site-packages", "dist-packages"].map((it) => join(prefix, "lib", python, it)))
      .flatMap((site) => namesIn(site).flatMap((name) => importedFolders(join(site, name))));
  } catch {
    return []; // Another user's installation, which this user's Python cannot read either.
  }
}

/** Puts the workspace's copy of each such folder first on Python's path. */
function editableVariables(env: Environment, { repository, path }: Worktree): Record<string, string> {
  const present = env.PYTHONPATH?.split(delimiter) ?? [];
  const folders = prefixesOf(env)
    .filter((prefix) => !isInside(prefix, path))
    .flatMap(importedFoldersUnder)
    .map(resolveLinks)
    .filter((it) => isInside(it, repository.root))
    .map((it) => join(path, relative(repository.root, it)))
    .filter((it) => !present.includes(it));
  return folders.length > 0 ? { PYTHONPATH: [...present, ...new Set(folders)].join(delimiter) } : {};
}
