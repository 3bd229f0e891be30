// Runs when SQLite's compiled module was built for another major version of Node, as after a project's .nvmrc has
// switched the shell. It starts Baton again on a Node that fits. It must load on an old Node, so it imports little.

import { spawnSync } from "node:child_process";
import { existsSync, readdirSync } from "node:fs";
import { homedir } from "node:os";
import { delimiter, isAbsolute, join } from "node:path";
import { runInForeground } from "../../system/foreground.js";

/** Where version managers keep their Nodes, and the path from each version's folder to its program. */
function managedNodes({ HOME = homedir(), NVM_DIR, FNM_DIR, VOLTA_HOME }: NodeJS.ProcessEnv): string[] {
  const places = [
    [join(NVM_DIR ?? join(HOME, ".nvm"), "versions/node"), "bin"],
    [join(FNM_DIR ?? join(HOME, ".local/share/fnm"), "node-versions"), "installation/bin"],
    [join(VOLTA_HOME ?? join(HOME, ".volta"), "tools/image/node"), "bin"],
    [join(HOME, ".asdf/installs/nodejs"), "bin"],
    [join(HOME, ".local/share/mise/installs/node"), "bin"],
  ] as const;
  return places.flatMap(([folder, bin]) => {
    const versions = existsSync(folder) ? readdirSync(folder).reverse() : [];
    return versions.map((version) => join(folder, version, bin));
  });
}

/** Returns false if no Node here has this version of the module interface. */
export function relaunch(script: string, modules: string): boolean {
  const { env } = process;
  // A global install lies in PREFIX/lib/node_modules/NAME/dist.
  const folders = [join(script, "../../../../../bin"), ...(env.PATH ?? "").split(delimiter), ...managedNodes(env)];
  const fits = (node: string): boolean =>
    existsSync(node) &&
    spawnSync(node, ["-p", "process.versions.modules"], { encoding: "utf8", cwd: "/" }).stdout?.trim() === modules;
  // A project's own folders on PATH may hold what an agent wrote.
  const node = folders
    .filter((it) => isAbsolute(it) && !it.includes("/node_modules/"))
    .map((it) => join(it, "node"))
    .find(fits);
  if (!node) return false;
  void runInForeground([node, script, ...process.argv.slice(2)], { cwd: process.cwd(), env }).then(process.exit);
  return true;
}
