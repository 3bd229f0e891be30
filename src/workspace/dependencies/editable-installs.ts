// A Python outside the checkout is not copied, so after `pip install -e .` it would import the checkout's files.

import { basename, delimiter, dirname, isAbsolute, join, relative } from "node:path";
import type { Environment } from "../../core/agent.js";
import type { Worktree } from "../../core/workspace.js";
import { isInside } from "../../system/paths.js";
import { namesIn, readPlainFile, resolveLinks } from "./paths.js";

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
export function editableVariables(env: Environment, { repository, path }: Worktree): Record<string, string> {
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
