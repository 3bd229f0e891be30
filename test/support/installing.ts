import { execFileSync } from "node:child_process";
import { cpSync, existsSync, mkdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { ROOT } from "./environment.js";
import { createRepository, git } from "./files.js";
import { BUGGY_PROJECT } from "./main-job.js";
import { scratchFolder } from "./scratch.js";
import { createWorld } from "./world.js";

/** Offers the SQLite module that this checkout has compiled as a prebuilt one, which saves minutes. */
function npmWithPrebuiltSqlite(folder) {
  const sqlite = join(ROOT, "node_modules/better-sqlite3");
  const { version } = JSON.parse(readFileSync(join(sqlite, "package.json"), "utf8"));
  const name = `better-sqlite3-v${version}-node-v${process.versions.modules}-${process.platform}-${process.arch}.tar.gz`;
  execFileSync("tar", ["-czf", join(folder, name), "-C", sqlite, "build/Release/better_sqlite3.node"]);
  const inherited = Object.entries(process.env).filter(([key]) => !/^npm_config_(local_|global_)?prefix$/i.test(key));
  const env = { ...Object.fromEntries(inherited), npm_config_better_sqlite3_local_prebuilds: folder };
  return (cwd, ...args) =>
    execFileSync("npm", [...args, "--no-audit", "--no-fund"], { cwd, env, encoding: "utf8", stdio: "pipe" });
}

export function copyOfCheckout(folder) {
  const source = createRepository(join(folder, "source"), {});
  const files = git(ROOT, "ls-files", "--cached", "--others", "--exclude-standard").split("\n");
  for (const file of files.filter((it) => existsSync(join(ROOT, it)))) cpSync(join(ROOT, file), join(source, file));
  git(source, "add", "--all");
  git(source, "commit", "--message=Copy");
  return source;
}

/** A world whose `baton` is installed globally, from the arguments that `source` returns. */
export function installFrom(source) {
  const folder = scratchFolder();
  const prefix = join(folder, "prefix");
  mkdirSync(prefix);
  const npm = npmWithPrebuiltSqlite(folder);
  npm(folder, "install", "--global", "--prefix", prefix, ...source(folder, npm));
  return createWorld({ files: BUGGY_PROJECT, cli: join(prefix, "bin/baton") });
}
