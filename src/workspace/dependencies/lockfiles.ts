// Compares installed packages with the lockfile that they should have come from.

import { existsSync } from "node:fs";
import { join } from "node:path";
import { parse, TomlError } from "smol-toml";
import { gemsIn, type Install, LOCKFILES } from "./ecosystems.js";
import { namesIn, readPlainFile, sitePackagesOf } from "./paths.js";

type Verdict = "matches" | "differs" | "unknown";

export interface Comparison {
  verdict: Verdict;
  /** From the root of the checkout. */
  lockfile: string;
  command: string;
}

interface Release {
  name?: string;
  version?: string;
  optional?: boolean;
  devOptional?: boolean;
  peer?: boolean;
}

type Compare = (lock: string, installed: string) => Verdict;

const verdictOf = (isSame: boolean): Verdict => (isSame ? "matches" : "differs");
/** For a lockfile that also lists packages for other systems, so that only a wrong version says anything. */
const unlessWrong = (isWrong: boolean): Verdict => (isWrong ? "differs" : "unknown");
const pythonName = (name: string): string => name.toLowerCase().replace(/[-_.]+/g, "-");

function withReceipt(name: string, compare: (lock: string, receipt: string) => boolean): Compare {
  return (lock, installed) => {
    const receipt = readPlainFile(join(installed, name));
    return receipt === undefined ? "unknown" : verdictOf(compare(lock, receipt));
  };
}

const npm = withReceipt(".package-lock.json", (lock, receipt) => {
  const have: Record<string, Release> = JSON.parse(receipt).packages;
  return Object.entries<Release>(JSON.parse(lock).packages ?? {}).every(([path, wanted]) => {
    if (!path.includes("node_modules/")) return true;
    return have[path] ? have[path].version === wanted.version : wanted.optional || wanted.devOptional || wanted.peer;
  });
});

const yarnClassic = withReceipt(".yarn-integrity", (lock, receipt) => {
  const addresses = new Set(Object.values<string>(JSON.parse(receipt).lockfileEntries).filter(Boolean));
  const locked = new Set(lock.split(/\r?\n/).filter((line) => line.startsWith("  resolved ")));
  return locked.size === addresses.size && [...addresses].every((address) => lock.includes(address));
});

const composer = withReceipt("composer/installed.json", (lock, receipt) => {
  const { packages, dev } = JSON.parse(receipt);
  const have = new Set((packages as Release[]).map(({ name, version }) => `${name} ${version}`));
  const locked = JSON.parse(lock);
  const wanted: Release[] = [...locked.packages, ...(dev ? locked["packages-dev"] : [])];
  return wanted.every(({ name, version }) => have.has(`${name} ${version}`));
});

/** A project's own version moves with its commits, so editable installs are left out. */
function releasesIn(venv: string): Map<string, string> {
  const releases = new Map<string, string>();
  for (const folder of sitePackagesOf(venv)) {
    for (const record of namesIn(folder)) {
      const [, name, version] = /^(.+)-([^-]+)\.dist-info$/.exec(record) ?? [];
      const isFromIndex = !existsSync(join(folder, record, "direct_url.json"));
      if (name && version && isFromIndex) releases.set(pythonName(name), version);
    }
  }
  return releases;
}

/** For uv, Poetry and PDM. A venv is seeded with pip, setuptools and wheel, whatever the lockfile says. */
const pythonLock: Compare = (lock, venv) => {
  const locked = (parse(lock).package ?? []) as Release[];
  const hasWrongVersion = [...releasesIn(venv)].some(([name, version]) => {
    const versions = locked.flatMap((it) => (it.name === name && it.version) || []);
    return !["pip", "setuptools", "wheel"].includes(name) && versions.length > 0 && !versions.includes(version);
  });
  return unlessWrong(hasWrongVersion);
};

const requirements: Compare = (lock, venv) => {
  const have = releasesIn(venv);
  const plain = (version = ""): string => version.replace(/(\.0)*(\+.*)?$/, "");
  const pins = [...lock.matchAll(/^([\w.-]+)(?:\[.*\])?==([\w.+]+) *(?:[#\\].*)?$/gm)];
  return unlessWrong(pins.some(([, name = "", version]) => plain(have.get(pythonName(name))) !== plain(version)));
};

const bundler: Compare = (lock, installed) => {
  const have = gemsIn(installed);
  const gems = [...lock.matchAll(/^ {4}(\S+) \((\d[^-)]*)/gm)];
  const hasWrongVersion = gems.some(([, name = "", version]) => {
    const releases = have.filter(
      (it) => it.startsWith(`${name}-`) && /^\d.*\.gemspec$/.test(it.slice(name.length + 1)),
    );
    return releases.length > 0 && !releases.some((it) => it.startsWith(`${name}-${version}`));
  });
  return unlessWrong(hasWrongVersion);
};

/** For a project that keeps no lockfile. A package of a monorepo may have its dependencies higher up. */
const declaredPackages: Compare = (manifest, installed) => {
  const { dependencies, devDependencies } = JSON.parse(manifest);
  return verdictOf(Object.keys({ ...dependencies, ...devDependencies }).every((it) => existsSync(join(installed, it))));
};

const COMPARISONS: Record<string, Compare> = {
  "package-lock.json": npm,
  "npm-shrinkwrap.json": npm,
  // pnpm keeps a copy of the lockfile, less any first document about pnpm itself.
  "pnpm-lock.yaml": withReceipt(".pnpm/lock.yaml", (lock, receipt) => lock.replaceAll("\r", "").endsWith(receipt)),
  "yarn.lock": yarnClassic,
  "composer.lock": composer,
  "uv.lock": pythonLock,
  "poetry.lock": pythonLock,
  "pdm.lock": pythonLock,
  "requirements.txt": requirements,
  "Gemfile.lock": bundler,
  "package.json": declaredPackages,
};

/** Compares the packages at `installed` with the lockfile of the workspace at `root`. */
export function compareWithLockfile(install: Install, installed: string, root: string): Comparison | undefined {
  const { ecosystem, folder } = install;
  const candidates = Object.entries(LOCKFILES[ecosystem]);
  if (ecosystem === "node" && folder === ".") candidates.push(["package.json", "npm install"]);
  const comparisons = candidates.flatMap(([name, command]): Comparison[] => {
    const lock = readPlainFile(join(root, folder, name));
    if (lock === undefined) return [];
    return [{ verdict: tryComparing(COMPARISONS[name], lock, installed), lockfile: join(folder, name), command }];
  });
  const locks = comparisons.filter(({ lockfile }) => lockfile !== "package.json");
  // A project may carry the lockfiles of two installers. The one that left its receipt is the one in use.
  const inUse = ecosystem === "node" ? locks.find(({ verdict }) => verdict !== "unknown") : undefined;
  return inUse ?? comparisons[0];
}

function tryComparing(compare: Compare | undefined, lock: string, installed: string): Verdict {
  try {
    return compare?.(lock, installed) ?? "unknown";
  } catch (error) {
    // A lockfile with conflict markers, or of a form that is too old or too new, is for its installer to report.
    if ([SyntaxError, TypeError, TomlError].some((kind) => error instanceof kind)) return "unknown";
    throw error;
  }
}
