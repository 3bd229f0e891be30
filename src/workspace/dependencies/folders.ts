import { existsSync } from "node:fs";
import { basename, dirname, join } from "node:path";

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
