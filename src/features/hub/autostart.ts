import type { Settings } from "../../config/settings.js";
import type { App } from "../../engine/app.js";
import { runningHub, spawnHub } from "../../engine/hub-process.js";
import { phoneAccess } from "../devices/devices.js";

/** Where the person can be reached away from the desk. */
export function remoteChannels(app: App, { telegram }: Settings): string[] {
  return [...(phoneAccess(app) ? ["your phone"] : []), ...(telegram.allowedUserIds.length > 0 ? ["Telegram"] : [])];
}

/** A phone or Telegram hears of a task only through the hub. */
export function startHubIfNeeded(app: App, settings: Settings, configFile?: string): void {
  if (remoteChannels(app, settings).length > 0 && !runningHub(app)) spawnHub(app, undefined, configFile);
}
