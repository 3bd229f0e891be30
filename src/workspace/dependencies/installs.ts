import { hash } from "node:crypto";
import { existsSync, lstatSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Entry } from "./entry.js";
import type { Ecosystem } from "./folders.js";
import { isLinkFree, namesIn, readPlainFile, sitePackagesOf } from "./paths.js";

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
