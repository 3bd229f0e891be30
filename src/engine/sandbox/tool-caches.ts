// Tools keep caches in the home folder, which is read-only in the sandbox. Each task gets its own, since whatever a
// command put in the real ones would run unconfined later.

import { constants, cpSync, existsSync, mkdirSync, readdirSync, renameSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { goSetting } from "../../config/registries.js";
import { readTextFile } from "../../config/text-file.js";
import type { Environment } from "../../core/agent.js";
import { addressOfUrl, type Ecosystem } from "../../core/hosts.js";
import type { Repository } from "../../core/workspace.js";
import { matchesAddress } from "../../policy/hosts.js";
import { realFolder } from "../../system/paths.js";
import { type Confinement, HAS_NAMESPACES } from "../../system/sandbox/confinement.js";

export interface ToolSetting extends Partial<Confinement> {
  variables?: Record<string, string>;
}

export interface ToolContext {
  env: Environment;
  /** The user's checkout. */
  repo: string;
  repository: Repository | undefined;
  temp: string;
  /** The sandbox can't write this folder itself, so Baton can safely prepare others in it. */
  caches: string;
  /** Whether the sandbox may reach this registry. */
  canDownload(ecosystem: Ecosystem): boolean;
  /** From the settings. */
  allowedHosts: string[];
  shared: string[];
}

function general({ temp }: ToolContext): ToolSetting {
  const cache = join(temp, ".cache");
  return {
    variables: {
      TMPDIR: temp,
      XDG_CACHE_HOME: cache,
      GOCACHE: join(cache, "go-build"),
      PIP_CACHE_DIR: join(cache, "pip"),
      PIP_DISABLE_PIP_VERSION_CHECK: "1",
      UV_CACHE_DIR: join(cache, "uv"),
      UV_TOOL_DIR: join(cache, "uv-tools"),
      UV_LINK_MODE: "copy",
      npm_config_cache: join(cache, "npm"),
      npm_config_update_notifier: "false",
    },
  };
}

/** LFS writes to its store even for `git status`. It gets one of its own, and reads the real one as an alternate. */
function lfs({ repository, env, temp }: ToolContext): ToolSetting {
  if (!repository || !existsSync(join(repository.commonDir, "lfs"))) return {};
  const index = Number(env.GIT_CONFIG_COUNT ?? 0);
  return {
    variables: {
      GIT_CONFIG_COUNT: String(index + 1),
      [`GIT_CONFIG_KEY_${index}`]: "lfs.storage",
      [`GIT_CONFIG_VALUE_${index}`]: join(temp, ".cache/git-lfs"),
      GIT_ALTERNATE_OBJECT_DIRECTORIES: join(repository.commonDir, "objects"),
    },
  };
}

/** The pre-commit tool keeps its hooks in the cache folder. It can use the real ones read-only. */
function preCommit({ env: { PRE_COMMIT_HOME, XDG_CACHE_HOME, HOME = "/" } }: ToolContext): ToolSetting {
  const store = PRE_COMMIT_HOME ?? join(XDG_CACHE_HOME ?? join(HOME, ".cache"), "pre-commit");
  return existsSync(store) ? { variables: { PRE_COMMIT_HOME: store } } : {};
}

/** A token that can install can usually publish too. It stays only for a registry that the settings name. */
function npmTokens({ env, caches, allowedHosts, shared }: ToolContext): ToolSetting {
  const path = env.npm_config_userconfig ?? env.NPM_CONFIG_USERCONFIG ?? join(env.HOME ?? "/", ".npmrc");
  const lines = shared.includes(path) ? [] : (readTextFile(path)?.split("\n") ?? []);
  const kept = lines.filter((line) => {
    const [token, registry] = /^\s*(?:(\/\/\S+):)?_(?:authToken|auth|password)\s*=/.exec(line) ?? [];
    const address = registry && addressOfUrl(`https:${registry}`);
    return !token || allowedHosts.some((pattern) => !address || matchesAddress(pattern, address));
  });
  if (kept.length === lines.length) return {};
  const source = join(realFolder(caches), "npmrc");
  writeFileSync(source, kept.join("\n"));
  if (HAS_NAMESPACES) return { substitutes: [{ path, source }] };
  return { hidden: [path], variables: { npm_config_userconfig: source } };
}

/** pnpm refuses packages that came from another store, so its own stands at the same path. */
function pnpm({ repo, caches }: ToolContext): ToolSetting {
  if (!existsSync(join(repo, "pnpm-lock.yaml"))) return {};
  // It is YAML or JSON, by pnpm's version, and may be megabytes long. This is read for every command.
  const record = readTextFile(join(repo, "node_modules/.modules.yaml"), 100) ?? "";
  const versioned = /^\s*"?storeDir"?: "?(\/.*?)"?,?$/m.exec(record)?.[1];
  const source = realFolder(join(caches, "pnpm"));
  const path = versioned && HAS_NAMESPACES && existsSync(versioned) ? dirname(versioned) : source;
  const variables = { npm_config_store_dir: path, pnpm_config_store_dir: path };
  return path === source
    ? { writable: [source], variables }
    : { substitutes: [{ path, source, writable: true }], variables };
}

/** Links what lies this many folders down, so that the tool can add beside it. */
function linkEntries(from: string, to: string, depth: number): void {
  if (!existsSync(from)) return;
  mkdirSync(to, { recursive: true });
  for (const entry of readdirSync(from, { withFileTypes: true })) {
    const [source, target] = [join(from, entry.name), join(to, entry.name)];
    if (depth > 0 && entry.isDirectory()) linkEntries(source, target, depth - 1);
    else symlinkSync(source, target);
  }
}

/** Until it may download, cargo reads the user's own folder. A new one costs a rebuild of every dependency. */
function cargo({ env, caches, repo, canDownload }: ToolContext): ToolSetting {
  if (!canDownload("cargo")) return {};
  const [real, own] = [env.CARGO_HOME ?? join(env.HOME ?? "/", ".cargo"), join(realFolder(caches), "cargo")];
  if (!existsSync(real) && !existsSync(join(repo, "Cargo.toml"))) return {};
  if (!existsSync(own)) {
    const draft = realFolder(`${own}.${process.pid}`);
    const options = { recursive: true, dereference: true, mode: constants.COPYFILE_FICLONE };
    for (const name of ["config", "config.toml", "registry/index"].filter((it) => existsSync(join(real, it))))
      cpSync(join(real, name), join(draft, name), options);
    for (const [name, depth] of Object.entries({ "registry/cache": 1, "git/db": 0, "git/checkouts": 1 }))
      linkEntries(join(real, name), join(draft, name), depth);
    renameSync(draft, own);
  }
  return { writable: [own], variables: { CARGO_HOME: own } };
}

/** The user's module cache serves as the first proxy, so nothing in it is downloaded again. */
function go({ env, temp, canDownload }: ToolContext): ToolSetting {
  if (!canDownload("go")) return {};
  const usersPath = goSetting("GOPATH", env)?.split(":")[0] ?? join(env.HOME ?? "/", "go");
  const downloads = join(goSetting("GOMODCACHE", env) ?? join(usersPath, "pkg/mod"), "cache/download");
  const GOPATH = join(temp, ".cache/go");
  return {
    variables: {
      GOPATH,
      GOMODCACHE: join(GOPATH, "pkg/mod"),
      GOPROXY: `file://${downloads},${goSetting("GOPROXY", env) ?? "https://proxy.golang.org,direct"}`,
      // Otherwise its files could not be deleted with the task's.
      GOFLAGS: `${goSetting("GOFLAGS", env) ?? ""} -modcacherw`.trim(),
    },
  };
}

export function toolSettings(context: ToolContext): ToolSetting[] {
  return [general, lfs, preCommit, npmTokens, pnpm, cargo, go].map((tool) => tool(context));
}
