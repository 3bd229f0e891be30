import { existsSync } from "node:fs";
import { join } from "node:path";
import { parse as parseIni } from "ini";
import { parse as parseToml } from "smol-toml";
import { parse as parseYaml } from "yaml";
import type { Environment } from "../core/agent.js";
import { addressOfUrl, type Ecosystem } from "../core/hosts.js";
import { foldersDownTo } from "./documents.js";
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

const textOf = (file: string): string => String(read(file, (text) => ({ text })).text ?? "");
const tablesIn = (value: unknown): Table[] => Object.values(value ?? {});
const words = (...values: unknown[]): string[] =>
  values.flat().flatMap((it) => (typeof it === "string" ? it.split(/[\s,|]+/).filter(Boolean) : []));

/** The addresses that these options give, in a file that has no one syntax: a pip.conf, or a requirements.txt. */
function urlsAfter(option: RegExp, file: string): string[] {
  const text = textOf(file).replace(/^\s*[#;].*/gm, "");
  const setting = new RegExp(String.raw`^\s*(?:${option.source})[\s=:]+((?:https?://\S+\s*)+)`, "gm");
  return [...text.matchAll(setting)].flatMap(([, urls]) => words(urls));
}

function npm(folders: string[], env: Environment, home: string): string[] {
  const userFile = env.npm_config_userconfig ?? env.NPM_CONFIG_USERCONFIG ?? join(home, ".npmrc");
  const files = [userFile, ...folders.map((folder) => join(folder, ".npmrc"))];
  const settings: Table = Object.assign({}, ...files.map((file) => read(file, parseIni)));
  const scoped = Object.entries(settings).flatMap(([key, value]) => (key.endsWith(":registry") ? value : []));
  const usesYarn = folders.some((folder) => existsSync(join(folder, "yarn.lock")));
  const yarn = (usesYarn ? [home, ...folders] : []).flatMap((folder) => [
    read(join(folder, ".yarnrc.yml"), parseYaml)?.npmRegistryServer,
    /^registry\s+"?([^\s"]+)/m.exec(textOf(join(folder, ".yarnrc")))?.[1],
  ]);
  const main = words(env.npm_config_registry ?? env.NPM_CONFIG_REGISTRY ?? settings.registry, yarn);
  const usual = ["https://registry.npmjs.org", usesYarn && "https://registry.yarnpkg.com"];
  const all = words(main.length > 0 ? main : usual, scoped);
  return all.map((url) => url.replace(/\$\{(\w+)\}/g, (_, name) => env[name] ?? ""));
}

function python(folders: string[], env: Environment, home: string): string[] {
  const pipFiles = [
    "/etc/pip.conf",
    join(home, ".pip/pip.conf"),
    join(home, ".config/pip/pip.conf"),
    ...words(env.PIP_CONFIG_FILE),
    ...folders.map((folder) => join(folder, "requirements.txt")),
  ];
  const uv = [
    read(join(home, ".config/uv/uv.toml"), parseToml),
    ...folders.flatMap((folder) => [
      read(join(folder, "uv.toml"), parseToml),
      ((read(join(folder, "pyproject.toml"), parseToml).tool as Table | undefined)?.uv ?? {}) as Table,
    ]),
  ];
  const indexes = uv.flatMap(({ index }) => tablesIn(index));
  const forPip = words(
    env.PIP_INDEX_URL,
    pipFiles.flatMap((file) => urlsAfter(/-i|(?:--)?index[-_]url/, file)),
  );
  const forUv = words(
    env.UV_INDEX_URL,
    env.UV_DEFAULT_INDEX,
    uv.map((it) => it["index-url"]),
    indexes.map((it) => it.default && it.url),
  );
  const extra = words(
    [env.PIP_EXTRA_INDEX_URL, env.UV_EXTRA_INDEX_URL, env.UV_INDEX],
    pipFiles.flatMap((file) => urlsAfter(/(?:--)?extra[-_]index[-_]url/, file)),
    uv.flatMap((it) => it["extra-index-url"]),
    indexes.map(({ url }) => url),
  );
  // uv does not read pip's settings.
  const usesUv = forUv.length > 0 || folders.some((folder) => existsSync(join(folder, "uv.lock")));
  const usual = (usesUv ? forUv : forPip).length === 0 ? ["https://pypi.org"] : [];
  const all = [...usual, ...forPip, ...forUv, ...extra].map((it) => it.replace(/^[\w-]+=/, ""));
  return all.some((it) => addressOfUrl(it) === "pypi.org") ? [...all, "https://files.pythonhosted.org"] : all;
}

function cargo(places: string[], env: Environment, home: string): string[] {
  const folders = [env.CARGO_HOME ?? join(home, ".cargo"), ...places.map((it) => join(it, ".cargo"))];
  const paths = folders.flatMap((folder) => [join(folder, "config"), join(folder, "config.toml")]);
  const files = paths.map((path) => read(path, parseToml));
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

function go(_folders: string[], env: Environment): string[] {
  const [checksums] = words(goSetting("GOSUMDB", env) ?? "sum.golang.org");
  const proxies = words(goSetting("GOPROXY", env) ?? "https://proxy.golang.org");
  return checksums === "off" ? proxies : [...proxies, `https://${checksums?.split("+")[0]}`];
}

const READERS = { npm, python, cargo, go };

/** The hosts that a project's package manager downloads from, as the user's checkout and home folder configure it. */
export function registryHosts(ecosystem: Ecosystem, root: string, env: Environment, subfolder = ""): string[] {
  const folders = foldersDownTo(root, join(root, subfolder)).map((it) => join(root, it));
  return [...new Set(READERS[ecosystem](folders, env, env.HOME ?? "/").flatMap((url) => addressOfUrl(url) ?? []))];
}
