import type { Configuration } from "../../config/load.js";
import type { ExtensionRuntime } from "../../extensions/extension.js";
import { extensionRuntimeFor } from "../../extensions/open.js";
import type { ActionContext } from "./action.js";
import { currentConfiguration } from "./current-project.js";

/** For hooks, skills, servers and packs that run for a command, outside any task. */
export async function currentExtensions(
  context: ActionContext,
): Promise<{ configuration: Configuration; runtime: ExtensionRuntime }> {
  const configuration = await currentConfiguration(context);
  const place = { cwd: configuration.root, env: context.app.env, signal: context.signal, track: () => undefined };
  return { configuration, runtime: extensionRuntimeFor(configuration, place) };
}
