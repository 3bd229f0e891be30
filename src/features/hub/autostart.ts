import type { Settings } from "../../config/settings.js";
import type { App } from "../../engine/app.js";
import { runningHub, spawnHub } from "../../engine/hub-process.js";
import { ONLY } from "../../store/collections.js";
import { PHONE_ACCESS } from "../devices/storage.js";

/** A phone or Telegram hears of a task only through the hub. */
export function startHubIfNeeded(app: App, { telegram }: Settings, configFile?: string): void {
  const isNeeded = telegram.allowedUserIds.length > 0 || app.store.collection(PHONE_ACCESS).get(ONLY) !== undefined;
  if (isNeeded && !runningHub(app)) spawnHub(app, undefined, configFile);
}
