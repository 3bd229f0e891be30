import { existsSync, readdirSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { bindingFile } from "../../store/sqlite.js";

// An upgrade replaces these files while workers and the hub are running.

export const WORKER_SCRIPT = join(import.meta.dirname, "worker.js");

export const canStartWorker = (): boolean => existsSync(WORKER_SCRIPT) && existsSync(bindingFile());

export function wasUpgradedSince(time: number): boolean {
  if (!canStartWorker()) return true;
  const folder = dirname(WORKER_SCRIPT);
  const files = [folder, bindingFile(), ...readdirSync(folder).map((name) => join(folder, name))];
  return files.some((file) => (statSync(file, { throwIfNoEntry: false })?.ctimeMs ?? time) >= time);
}
