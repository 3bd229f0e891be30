import type { Configuration } from "../config/load.js";
import type { Surroundings } from "../extensions/extension.js";
import { surroundingsFor } from "../extensions/open.js";
import type { Context } from "./action.js";
import { configurationHere } from "./here.js";

/** For hooks, skills, servers and packs that run for a command, outside any task. */
export async function extensionsHere(
  context: Context,
): Promise<{ configuration: Configuration; around: Surroundings }> {
  const configuration = await configurationHere(context);
  const place = { cwd: configuration.root, env: context.baton.env, signal: context.signal, track: () => undefined };
  return { configuration, around: surroundingsFor(configuration, place) };
}
