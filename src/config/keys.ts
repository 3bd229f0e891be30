import { join } from "node:path";
import { parseEnv } from "node:util";
import { statOf } from "../system/paths.js";
import { readTextFile } from "./text-file.js";

export function readEnvFile(folder: string): Record<string, string> {
  const file = join(folder, ".env");
  const text = statOf(file)?.isFile() ? readTextFile(file) : undefined;
  // Node's parser takes indentation, and spaces before the equals sign, as part of the name.
  const tidy = text?.replace(/^[ \t]*(?:export[ \t]+)?(?:(\w+)[ \t]*=[ \t]*|#.*)/gm, (_, name) =>
    name ? `${name}=` : "",
  );
  const variables = Object.entries(parseEnv(tidy?.replace(/^\s*\n/gm, "") ?? "") as Record<string, string>);
  return Object.fromEntries(
    variables.flatMap(([name, value]) => (value.trim() ? [[name.toUpperCase(), value.trim()]] : [])),
  );
}

/** Only keys are taken from a project's .env, never an address to send them to. */
export function readProjectKeys(root: string, names: string[]): Record<string, string> {
  try {
    return Object.fromEntries(Object.entries(readEnvFile(root)).filter(([name]) => names.includes(name)));
  } catch {
    return {}; // It is the project's own file, so one that Baton cannot read must not stop a task.
  }
}
