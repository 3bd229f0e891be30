// What `npm start` and `npm test` need on a fresh clone. Each step is skipped once it is done.
import { spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

export const root = fileURLToPath(new URL("..", import.meta.url));

export function succeeds(command, ...args) {
  return spawnSync(command, args, { stdio: "ignore" }).status === 0;
}

const isOnPath = (name) => succeeds("sh", "-c", 'command -v "$0"', name);

/** Exits if the command fails. Its output goes to stderr, so that stdout holds only Baton's own. */
export function run(command, args, options = {}) {
  const { status, error } = spawnSync(command, args, { cwd: root, stdio: ["inherit", 2, 2], ...options });
  if (status === 0) return;
  if (error) console.error(`${command} could not be run: ${error.message}`);
  process.exit(status ?? 1);
}

/** The file that marks a folder's packages as installed, and what it must hold. */
export function installStamp(prefix) {
  const lock = readFileSync(join(prefix, "package-lock.json"));
  const wanted = createHash("sha256").update(lock).update(process.versions.modules).digest("hex");
  return { stamp: join(prefix, "node_modules", ".baton-installed"), wanted };
}

/** If SQLite has to be compiled, node-gyp would download the headers that come with this Node. */
function withOwnHeaders(env) {
  const nodedir = join(process.execPath, "../..");
  return existsSync(join(nodedir, "include/node/common.gypi")) ? { npm_config_nodedir: nodedir, ...env } : env;
}

export function installPackages(folder = ".", command = ["ci"]) {
  const prefix = join(root, folder);
  const { stamp, wanted } = installStamp(prefix);
  if (existsSync(stamp) && readFileSync(stamp, "utf8") === wanted) return;
  console.error(`Installing the packages of ${prefix}. It may take a few minutes.`);
  run("npm", [...command, "--include=dev", "--no-audit", "--no-fund"], {
    cwd: prefix,
    env: withOwnHeaders(process.env),
  });
  writeFileSync(stamp, wanted);
}

/** `programs` maps each program to its Debian package. Returns the command to run by hand, if it could not. */
export function installPrograms(programs) {
  const missing = Object.entries(programs).filter(([name]) => !isOnPath(name));
  if (missing.length === 0) return undefined;
  const packages = missing.map(([, name]) => name).join(" ");
  if (process.platform === "darwin") return `brew install ${packages}`;
  const install = `apt-get update -qq && DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends ${packages}`;
  const shell = process.getuid() === 0 ? ["sh"] : ["sudo", "-n", "sh"];
  if (!succeeds(...shell, "-c", "command -v apt-get")) return `sudo apt-get install ${packages}`;
  run(shell[0], [...shell.slice(1), "-c", install]);
  return undefined;
}

/** For a program that Debian lacks. Returns the command to run by hand, if it could not. */
export function installFromCondaForge(name, version) {
  const prefix = `test/programs/.${name}`;
  if (isOnPath(name) || existsSync(join(root, prefix, "bin", name))) return undefined;
  const args = [
    "create",
    "--yes",
    "--quiet",
    "--prefix",
    `./${prefix}`,
    "--override-channels",
    "--channel",
    "conda-forge",
    `${name}=${version}`,
  ];
  if (!isOnPath("micromamba")) return `conda ${args.join(" ")}`;
  run("micromamba", args);
  return undefined;
}

export function build() {
  run(process.execPath, ["scripts/build.js"]);
}
