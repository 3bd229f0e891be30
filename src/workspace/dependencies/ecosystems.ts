// What each package manager keeps in a project: its folders, manifests and lockfiles, and the packages installed.

import { hash } from "node:crypto";
import { existsSync, lstatSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import type { Entry } from "./entry.js";
import { isLinkFree, namesIn, readPlainFile, sitePackagesOf } from "./paths.js";

export type Ecosystem = "node" | "python" | "composer" | "bundler" | "go";

const CACHES = new Set(
  `__pycache__ .pytest_cache .mypy_cache .ruff_cache .hypothesis .tox .nox .eggs .turbo .parcel-cache .nyc_output
  .pnpm-store .gradle .phpunit.cache`.split(/\s+/),
);

const MANIFESTS = new Set(
  `package.json package-lock.json npm-shrinkwrap.json pnpm-lock.yaml pnpm-workspace.yaml yarn.lock .yarnrc.yml bun.lock
  bun.lockb pyproject.toml setup.py setup.cfg uv.lock poetry.lock pdm.lock pylock.toml Pipfile Pipfile.lock Cargo.toml
  Cargo.lock go.mod go.sum go.work go.work.sum composer.json composer.lock Gemfile Gemfile.lock gems.rb
  gems.locked`.split(/\s+/),
);
const MANIFEST_PATTERN = /(^|\/)(requirements[^/]*\.(txt|in)|requirements\/[^/]+\.(txt|in)|[^/]+\.gemspec)$/;

/** Whose installed packages the folder holds, if any. */
export function ecosystemOf(path: string): Ecosystem | undefined {
  const name = basename(path);
  const has = (file: string): boolean => existsSync(join(path, file));
  if (name === "node_modules" || name === "bower_components") return "node";
  if (has("pyvenv.cfg")) return "python";
  if (name === "bundle" && basename(dirname(path)) === "vendor") return "bundler";
  if (has("autoload.php") && has("composer")) return "composer";
  if (name === "vendor" && has("modules.txt")) return "go";
  if (["vendor", ".bundle"].includes(name) && (has("bundle/ruby") || has("ruby"))) return "bundler";
  return undefined;
}

export function isCargoTarget(path: string): boolean {
  if (existsSync(join(path, ".rustc_info.json"))) return true;
  return basename(path) === "target" && existsSync(join(dirname(path), "Cargo.toml"));
}

/** Whether a folder holds installed packages or a tool's cache, which can be made again. */
export function isDependencyFolder(absolutePath: string): boolean {
  const name = basename(absolutePath);
  return (
    CACHES.has(name) ||
    name.endsWith(".egg-info") ||
    /\/\.yarn\/(cache|unplugged)\/?$/.test(absolutePath) ||
    ecosystemOf(absolutePath) !== undefined ||
    isCargoTarget(absolutePath) ||
    existsSync(join(absolutePath, "CACHEDIR.TAG"))
  );
}

/** Whether a file says which packages a project needs. */
export function isManifest(relativePath: string): boolean {
  return MANIFESTS.has(basename(relativePath)) || MANIFEST_PATTERN.test(relativePath);
}

/** Each ecosystem's lockfiles, with the command that installs from one. */
export const LOCKFILES: Record<Ecosystem, Record<string, string>> = {
  node: {
    "pnpm-lock.yaml": "pnpm install",
    "yarn.lock": "yarn install",
    "bun.lock": "bun install",
    "npm-shrinkwrap.json": "npm install",
    "package-lock.json": "npm install",
  },
  python: {
    "uv.lock": "uv sync",
    "poetry.lock": "poetry install",
    "pdm.lock": "pdm sync",
    "Pipfile.lock": "pipenv sync --dev",
    "requirements.txt": "pip install -r requirements.txt",
  },
  composer: { "composer.lock": "composer install" },
  bundler: { "Gemfile.lock": "bundle install" },
  go: { "go.mod": "go mod vendor" },
};

/** What installers write at the end of each install. */
const RECEIPTS = [
  ...[".package-lock.json", ".pnpm/lock.yaml", ".modules.yaml", ".yarn-integrity", ".yarn-state.yml"],
  ...["composer/installed.json", "modules.txt"],
];

/** The entries that one run of an installer made, such as all the node_modules of a monorepo. They go together. */
export interface Install {
  ecosystem: Ecosystem;
  /** Where the installer is run, from the root of the checkout. */
  folder: string;
  entries: Entry[];
}

function lockFolderOf(root: string, folder: string, ecosystem: Ecosystem): string | undefined {
  if (Object.keys(LOCKFILES[ecosystem]).some((name) => existsSync(join(root, folder, name)))) return folder;
  return folder === "." ? undefined : lockFolderOf(root, dirname(folder), ecosystem);
}

/** Groups them by the lockfiles under `root`. */
export function installsAmong(entries: Entry[], root: string): Map<string, Install> {
  const installs = new Map<string, Install>();
  for (const entry of entries) {
    const { kind: ecosystem, path } = entry;
    if (ecosystem === "build") continue;
    const folder = lockFolderOf(root, dirname(path), ecosystem) ?? dirname(path);
    const key = ecosystem === "node" ? `node ${folder}` : path;
    installs.set(key, { ecosystem, folder, entries: [...(installs.get(key)?.entries ?? []), entry] });
  }
  return installs;
}

export function gemsIn(folder: string, depth = 3): string[] {
  const names = namesIn(folder);
  if (names.includes("specifications")) {
    return [...namesIn(join(folder, "specifications")), ...namesIn(join(folder, "bundler", "gems"))];
  }
  return depth === 0 ? [] : names.flatMap((name) => gemsIn(join(folder, name), depth - 1));
}

function packagesIn({ kind }: Entry, place: string): string[] {
  if (kind === "python") return ["venv", ...sitePackagesOf(place).flatMap(namesIn)];
  if (kind === "bundler") return gemsIn(place);
  return namesIn(place).flatMap((name) => (name.startsWith("@") ? namesIn(join(place, name)) : name));
}

/**
 * A value that changes when packages are installed at `place`, and not when they are merely used. Undefined if none is
 * there: tools make an empty node_modules for their caches.
 */
export function stampOf(entry: Entry, place: string): string | undefined {
  const stats = existsSync(dirname(place)) ? lstatSync(place, { throwIfNoEntry: false }) : undefined;
  if (!stats) return undefined;
  if (!isLinkFree(place)) return "link";
  // Yarn writes it again whenever it runs a script.
  if (entry.path.endsWith("install-state.gz")) return "state";
  if (!stats.isDirectory()) return hash("sha1", readPlainFile(place) ?? "");
  const packages = packagesIn(entry, place).filter((name) => name === ".bin" || !/^(\.|__pycache__$)/.test(name));
  const receipts = RECEIPTS.flatMap((name) => readPlainFile(join(place, name)) ?? []);
  const isOnlyCaches = entry.path.endsWith("node_modules") && packages.length + receipts.length === 0;
  return isOnlyCaches ? undefined : hash("sha1", [...packages, ...receipts].join("\n"));
}
