// Finds the ignored things in a checkout that a workspace needs. Only what is recognised is taken, since the rest of
// what people ignore is logs, databases, dumps, editor state and keys.

import { existsSync, lstatSync, realpathSync } from "node:fs";
import { basename, delimiter, dirname, isAbsolute, join, relative } from "node:path";
import type { Environment } from "../../core/agent.js";
import { isInside, statOf } from "../../system/paths.js";
import { type Checkout, gitList, splitList, tryGit } from "../git.js";
import { ecosystemOf, isCargoTarget, isManifest } from "./ecosystems.js";
import { type Entry, isPrivate } from "./entry.js";
import { isLinkFree, readPlainFile, resolveLinks } from "./paths.js";

/** Such a folder may be tracked for the sake of a .gitkeep, while what it holds is ignored. */
const OUTPUT_FOLDER = /^(dist([-_.].+)?|_?build|out|_*generated_*|\.generated|gen|vendor)$/;
const BUILD_FOLDER =
  /^(lib|bin|esm?|cjs|umd|types|typings|target|.+\.egg-info|\.(next|nuxt|output|svelte-kit|astro|react-router))$/;
const GENERATED_FILE =
  /^(_?version|__version__|.+_pb2(_grpc)?)\.pyi?$|\.(so|dylib|node|wasm|mo|d\.ts)$|[._](gen|generated|pb)\.\w+$|^zz_generated/;
const YARN_INSTALL = /(^|\/)(\.pnp\.(c?js|loader\.mjs|data\.json)|\.yarn(\/(cache|unplugged|install-state\.gz))?)$/;
/** What autoreconf and ./configure leave among the sources, and `make` cannot start without. */
const CONFIGURED =
  /^(Makefile(\.in)?|configure|config\.(status|guess|sub|h|h\.in)|.+\.m4|libtool|ltmain\.sh|\.deps|stamp-h1|ar-lib|compile|depcomp|install-sh|missing|test-driver|ylwrap)$/;
const HUSKY_RUNNER = /(^|\/)\.husky\/_$/;
const CLUTTER = /\.(log|db|sqlite3?|sql|dump|bak|swp|pid|pyc)$|^(\.DS_Store|__pycache__)$/;
/** Every other key of Bundler's may be a host's name, with a password as its value. */
const BUNDLER_SETTING =
  /^(---$|BUNDLE_(PATH\w*|WITH|WITHOUT|ONLY|DEPLOYMENT|FROZEN|BIN|GEMFILE|CACHE_(ALL|PATH)|FORCE_RUBY_PLATFORM):)/;
const TOOL_VARIABLES = ["VIRTUAL_ENV", "CARGO_TARGET_DIR", "BUNDLE_PATH", "GEM_HOME", "GOMODCACHE", "GOPATH", "PATH"];

/** The checked-out submodules, and theirs. It follows their .git files, so it is only for the user's own checkout. */
async function submodulesOf(root: string): Promise<string[]> {
  if (!existsSync(join(root, ".gitmodules"))) return [];
  const query = ["config", "-z", "--file=.gitmodules", "--get-regexp", String.raw`^submodule\..*\.path$`];
  const paths = splitList((await tryGit({ root }, query)).stdout)
    .map((setting) => join(root, setting.slice(setting.indexOf("\n") + 1)))
    .filter((path) => path !== root && isInside(path, root) && isLinkFree(path) && existsSync(join(path, ".git")));
  return [...paths, ...(await Promise.all(paths.map(submodulesOf))).flat()];
}

async function ignoredIn(checkout: Checkout, root: string): Promise<string[]> {
  const paths = await gitList(checkout, ["ls-files", "-z", "-o", "--ignored", "--exclude-standard", "--directory"]);
  return paths.map((path) => relative(root, join(checkout.root, path)));
}

function kindOf(path: string, from: string, isFolder: boolean): Entry["kind"] | undefined {
  const name = basename(path);
  if (YARN_INSTALL.test(path)) return "node";
  if (isFolder && existsSync(join(from, ".git"))) return undefined;
  const ecosystem = isFolder ? ecosystemOf(from) : undefined;
  if (ecosystem) return ecosystem;
  if (isPrivate(path) || CLUTTER.test(name)) return undefined;
  const isBuilt = isFolder
    ? OUTPUT_FOLDER.test(name) || BUILD_FOLDER.test(name) || HUSKY_RUNNER.test(path) || isCargoTarget(from)
    : GENERATED_FILE.test(name) || isManifest(name);
  return isBuilt || OUTPUT_FOLDER.test(basename(dirname(path))) ? "build" : undefined;
}

/** A link to a folder elsewhere is copied as that folder, since the user's checkout writes there too. */
function entryAt(root: string, path: string, known?: Entry["kind"]): Entry | undefined {
  const place = join(root, path);
  const stats = statOf(place);
  if (!stats || !(stats.isDirectory() || stats.isFile())) return undefined;
  const isFolder = stats.isDirectory();
  const kind = known ?? kindOf(path, place, isFolder);
  if (!kind) return undefined;
  const isLink = lstatSync(place).isSymbolicLink();
  const real = realpathSync.native(place);
  if (isInside(root, real) || (isLink && !isFolder && !isInside(real, root))) return undefined;
  const from = isInside(real, root) ? place : real;
  const ignoresItself = isFolder && /^\*$/m.test(readPlainFile(join(from, ".gitignore")) ?? "");
  return { path, kind, isFolder, ignoresItself, from, origin: from, checkouts: [root] };
}

function bundlerEntries(root: string, folder: string): Entry[] {
  const settings = entryAt(root, join(folder, "config"), "build");
  const lines = (settings && readPlainFile(settings.from))?.split("\n").filter((line) => BUNDLER_SETTING.test(line));
  const gems = entryAt(root, join(folder, "ruby"), "bundler");
  return [...(settings && lines ? [{ ...settings, content: `${lines.join("\n")}\n` }] : []), ...(gems ? [gems] : [])];
}

function hasAncestorIn(paths: { has(path: string): boolean }, path: string): boolean {
  const parent = dirname(path);
  return parent !== "." && (paths.has(parent) || hasAncestorIn(paths, parent));
}

function entriesAmong(root: string, ignored: string[]): Map<string, Entry> {
  const entries = new Map<string, Entry>();
  // Git lists a folder that no rule names if all that it holds is ignored, and then lists what it holds too.
  const parents = new Set(ignored.map(dirname));
  const usesAutotools = ignored.some((path) => basename(path) === "config.status");
  const openedBuildFolders = new Set<string>();
  for (const path of ignored.toSorted()) {
    if (hasAncestorIn(entries, path) || CLUTTER.test(basename(path))) continue;
    if (/(^|\/)\.bundle(\/config)?$/.test(path)) {
      for (const entry of bundlerEntries(root, path.replace(/\/config$/, ""))) entries.set(entry.path, entry);
      continue;
    }
    const isConfigured = usesAutotools && CONFIGURED.test(basename(path));
    const isOutput = (isConfigured || openedBuildFolders.has(dirname(path))) && !isPrivate(path);
    const entry = entryAt(root, path) ?? (isOutput ? entryAt(root, path, "build") : undefined);
    if (entry?.kind === "build" && parents.has(path) && !entry.ignoresItself) openedBuildFolders.add(path);
    else if (entry) entries.set(path, entry);
  }
  return entries;
}

/** Folders of any name that the task's variables use, such as a venv under .direnv, or tools on PATH. */
function addNamedFolders(entries: Map<string, Entry>, root: string, ignored: string[], named: string[]): void {
  for (const path of named) {
    const outermost = ignored.toSorted().find((it) => isInside(path, it));
    if (!outermost || entries.has(path) || hasAncestorIn(entries, path)) continue;
    // A program on PATH often needs the folders beside its own.
    const entry = entryAt(root, path) ?? entryAt(root, outermost, "build");
    const whole = entry?.kind === "build" && !isCargoTarget(entry.from) ? entryAt(root, outermost, "build") : entry;
    if (!whole?.isFolder || isPrivate(outermost) || existsSync(join(whole.from, ".git"))) continue;
    for (const inner of entries.keys()) if (isInside(inner, whole.path)) entries.delete(inner);
    entries.set(whole.path, whole);
  }
}

/** What the user's checkout has to offer. `env` may point at it, or already at `worktree`. */
export async function findEntries(checkout: Checkout, env: Environment, worktree: string): Promise<Entry[]> {
  const { root } = checkout;
  const submodules = (await submodulesOf(root)).map((path) => ({ root: path }));
  const ignored = (await Promise.all([checkout, ...submodules].map((it) => ignoredIn(it, root)))).flat();
  const entries = entriesAmong(root, ignored);
  // In a repository of dotfiles, PATH leads to all the user's tools, and it is left as it is.
  const holdsHome = env.HOME !== undefined && isInside(resolveLinks(env.HOME), root);
  const named = (holdsHome ? [] : TOOL_VARIABLES)
    .flatMap((name) => env[name]?.split(delimiter).filter(isAbsolute).map(resolveLinks) ?? [])
    .flatMap((path) => [worktree, root].flatMap((it) => (isInside(path, it) ? relative(it, path) : [])).slice(0, 1));
  addNamedFolders(entries, root, ignored, named);
  const innermostFirst = submodules.map((it) => relative(root, it.root)).sort((a, b) => b.length - a.length);
  return [...entries.values()]
    .filter(({ from }) => !isInside(worktree, from))
    .map((entry) => ({ ...entry, submodule: innermostFirst.find((it) => isInside(entry.path, it)) }));
}

/**
 * The installed packages of a task's own checkout. An agent wrote it, so no link in it is followed, and no git is run
 * in its submodules: `known`, the entries of the user's checkout, says where to look in those.
 */
export async function findInstalled(checkout: Checkout, known: Entry[]): Promise<Entry[]> {
  const { root } = checkout;
  const paths = new Set([...(await ignoredIn(checkout, root)), ...known.map(({ path }) => path)]);
  const linkFree = [...paths].filter((path) => isLinkFree(join(root, path)));
  const entries = entriesAmong(root, linkFree);
  return [...entries.values()].filter(({ kind, from, path }) => kind !== "build" && from === join(root, path));
}
