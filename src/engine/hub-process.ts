import type { ChildProcess } from "node:child_process";
import { existsSync, linkSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import manifest from "../../package.json" with { type: "json" };
import { ONLY } from "../store/collections.js";
import { type HomePaths, replaceFile } from "../system/paths.js";
import { isAlive } from "../system/process-table.js";
import { type App, spawnInBackground } from "./app.js";
import { HUB, type HubRecord } from "./storage.js";

export const DEFAULT_PORT = 4242;
export const CLI_SCRIPT = join(import.meta.dirname, "cli.js");

export const thisBuild = (): string => `${manifest.version}+${Math.round(statSync(CLI_SCRIPT).mtimeMs)}`;

export const lastHub = ({ store }: App): HubRecord | undefined => store.collection(HUB).get(ONLY);

const ifAlive = (hub: HubRecord | undefined): HubRecord | undefined => (hub && isAlive(hub.process) ? hub : undefined);

export const runningHub = (app: App): HubRecord | undefined => ifAlive(lastHub(app));

const hubFile = (home: HomePaths): string => join(home.private, "hub.json");

/** Lets a restore find the hub when the database cannot say. */
export function keepHubOnFile(home: HomePaths, hub: HubRecord): void {
  replaceFile(hubFile(home), JSON.stringify(hub));
}

export function hubOnFile(home: HomePaths): HubRecord | undefined {
  return existsSync(hubFile(home)) ? ifAlive(JSON.parse(readFileSync(hubFile(home), "utf8"))) : undefined;
}

export function spawnHub(app: App, port = lastHub(app)?.port ?? DEFAULT_PORT, configFile?: string): ChildProcess {
  const args = [CLI_SCRIPT, "serve", "--background", `--port=${port}`, ...(configFile ? ["--config", configFile] : [])];
  return spawnInBackground(app.home, process.execPath, args, { env: app.sharedEnv, log: "hub" });
}

/** A secret in the private folder, made on first use. Processes that start together get the same one. */
export function privateSecret({ home }: App, name: string, make: () => string): string {
  const [file, draft] = [join(home.private, name), join(home.private, `${name}.${process.pid}`)];
  if (!existsSync(file)) {
    writeFileSync(draft, make(), { mode: 0o600, flush: true });
    try {
      linkSync(draft, file);
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== "EEXIST") throw error;
    }
    rmSync(draft);
  }
  return readFileSync(file, "utf8");
}

const RESPAWN_MS = 5000;
let spawnedAt = -RESPAWN_MS;

/** Only the hub watches nodes, the clock and the forges, so a look at the tasks starts it while something waits on those. */
export function startHubIfAwaited(app: App): void {
  if (runningHub(app)) return;
  const { tasks } = app.store;
  const [away] = tasks.runsAway();
  const waiting = away
    ? tasks.get(away.task)
    : Object.values(app.features).flatMap((it) => it.needsHub?.(app) ?? [])[0];
  if (!waiting || performance.now() - spawnedAt < RESPAWN_MS) return;
  spawnedAt = performance.now();
  spawnHub(app, undefined, waiting.configFile);
}
