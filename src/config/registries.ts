import { existsSync } from "node:fs";
import { join } from "node:path";
import { parse as parseIni } from "ini";
import { parse as parseToml } from "smol-toml";
import type { Environment } from "../core/agent.js";
import { addressOfUrl, type Ecosystem } from "../core/hosts.js";
import { readTextFile } from "./text-file.js";

type Table = Record<string, unknown>;

/** A file that can't be read is for its own tool to complain of. */
function read(file: string, parse: (text: string) => Table): Table {
  try {
    return parse(readTextFile(file) ?? "");
  } catch {
    return {};
  }
}

const tablesIn = (value: unknown): Table[] => Object.values(value ?? {});
const words = (...values: unknown[]): string[] =>
  values.flat().flatMap((it) => (typeof it === "string" ? it.split(/[\s,|]+/).filter(Boolean) : []));

function npm(root: string, env: Environment, home: string): string[] {
  const files = [env.npm_config_userconfig ?? env.NPM_CONFIG_USERCONFIG ?? join(home, ".npmrc"), join(root, ".npmrc")];
  const settings: Table = Object.assign({}, ...files.map((file) => read(file, parseIni)));
  const scoped = Object.entries(settings).flatMap(([key, value]) => (key.endsWith(":registry") ? value : []));
  const main = env.npm_config_registry ?? env.NPM_CONFIG_REGISTRY ?? settings.registry;
  const usesYarn = existsSync(join(root, "yarn.lock"));
  return words(main ?? ["https://registry.npmjs.org", usesYarn && "https://registry.yarnpkg.com"], scoped);
}

function python(root: string, env: Environment, home: string): string[] {
  const pipFiles = [
    "/etc/pip.conf",
    join(home, ".pip/pip.conf"),
    join(home, ".config/pip/pip.conf"),
    env.PIP_CONFIG_FILE,
  ];
  const pip = pipFiles.flatMap((file) => (file ? tablesIn(read(file, parseIni)) : []));
  const uv = [
    read(join(home, ".config/uv/uv.toml"), parseToml),
    read(join(root, "uv.toml"), parseToml),
    ((read(join(root, "pyproject.toml"), parseToml).tool as Table | undefined)?.uv ?? {}) as Table,
  ];
  const indexes = uv.flatMap(({ index }) => tablesIn(index));
  const main = words(
    [env.PIP_INDEX_URL, env.UV_INDEX_URL, env.UV_DEFAULT_INDEX],
    [...pip, ...uv].map((it) => it["index-url"]),
    indexes.map((it) => it.default && it.url),
  );
  const extra = words(
    [env.PIP_EXTRA_INDEX_URL, env.UV_EXTRA_INDEX_URL, env.UV_INDEX],
    [...pip, ...uv].flatMap((it) => it["extra-index-url"]),
    indexes.map(({ url }) => url),
  );
  const all = [...(main.length > 0 ? main : ["https://pypi.org"]), ...extra];
  return all.some((it) => addressOfUrl(it) === "pypi.org") ? [...all, "https://files.pythonhosted.org"] : all;
}

function cargo(root: string, env: Environment, home: string): string[] {
  const folders = [env.CARGO_HOME ?? join(home, ".cargo"), join(root, ".cargo")];
  const files = folders.flatMap((folder) =>
    ["config", "config.toml"].map((name) => read(join(folder, name), parseToml)),
  );
  const sources: Record<string, Table> = Object.assign({}, ...files.map(({ source }) => source));
  const others = words(
    Object.values(sources).map(({ registry }) => registry),
    files.flatMap(({ registries }) => tablesIn(registries).map(({ index }) => index)),
  );
  const usual = sources["crates-io"]?.["replace-with"] ? [] : ["https://index.crates.io", "https://static.crates.io"];
  return [...usual, ...others.map((it) => it.replace(/^sparse\+/, ""))];
}

/** A setting of Go's, from the environment or from `go env -w`. */
export function goSetting(name: string, env: Environment): string | undefined {
  const home = env.HOME ?? "/";
  const folder = process.platform === "darwin" ? join(home, "Library/Application Support") : join(home, ".config");
  return env[name] || (read(env.GOENV ?? join(folder, "go/env"), parseIni)[name] as string | undefined);
}

function go(_root: string, env: Environment): string[] {
  const [checksums] = words(goSetting("GOSUMDB", env) ?? "sum.golang.org");
  const proxies = words(goSetting("GOPROXY", env) ?? "https://proxy.golang.org");
  return checksums === "off" ? proxies : [...proxies, `https://${checksums?.split("+")[0]}`];
}

const READERS = { npm, python, cargo, go };

/** The hosts that a project's package manager downloads from, as the user's checkout and home folder configure it. */
export function registryHosts(ecosystem: Ecosystem, root: string, env: Environment): string[] {
  return [...new Set(READERS[ecosystem](root, env, env.HOME ?? "/").flatMap((url) => addressOfUrl(url) ?? []))];
}
