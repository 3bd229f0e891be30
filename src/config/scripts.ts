import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { HOOK_EVENTS, type Hook } from "../core/hook.js";
import { statOf } from "../system/paths.js";
import type { SettingsFile } from "./settings.js";

const eventOf = (path: string): Hook["event"] | undefined =>
  HOOK_EVENTS.find((event) => path.toLowerCase().startsWith(`.baton/hooks/${event}`));

export const isScriptSkill = (path: string): boolean => /^\.baton\/skills\/[^/]+\.[cm]?js$/i.test(path);

/** The project's hook programs and script skills: their text, by path. */
export function readScripts(root: string): Record<string, string> {
  const paths = [".baton/hooks", ".baton/skills"]
    .filter((folder) => statOf(join(root, folder))?.isDirectory())
    .flatMap((folder) =>
      readdirSync(join(root, folder))
        .sort()
        .map((name) => `${folder}/${name}`),
    )
    .filter((path) => (eventOf(path) || isScriptSkill(path)) && statOf(join(root, path))?.isFile());
  return Object.fromEntries(paths.map((path) => [path, readFileSync(join(root, path), "utf8")]));
}

export function hooksOf(root: string, scripts: string[], files: Pick<SettingsFile, "hooks">[]): Hook[] {
  return HOOK_EVENTS.flatMap((event) => [
    ...files.flatMap(({ hooks }) => hooks?.[event] ?? []).map((command) => ({ event, command })),
    ...scripts.filter((path) => eventOf(path) === event).map((path) => ({ event, command: [join(root, path)] })),
  ]);
}
