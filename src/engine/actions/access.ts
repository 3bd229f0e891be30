import { realpathSync } from "node:fs";
import { join, resolve } from "node:path";
import type { Actor } from "../../core/events.js";
import { defaultMode, isStricter, type Mode } from "../../core/mode.js";
import { isInside, realFolder } from "../../system/paths.js";
import type { ActionContext } from "./action.js";

/** An agent that one of Baton's own runs has started, as opposed to one that the person has given `baton mcp`. */
export const isInsideRun = ({ kind, surface }: Actor): boolean => kind === "agent" && surface !== "mcp";

export const uploadsOf = ({ app }: ActionContext): string => realFolder(join(app.home.private, "uploads"));

interface RestrictedInput {
  mode?: Mode;
  checks?: string[];
  attachments?: string[];
  inPlace?: boolean;
}

/** What in this input goes beyond what a caller away from the desk may do, if anything. */
export async function checkAccess(
  action: string,
  { mode, checks = [], attachments = [], inPlace }: RestrictedInput,
  context: ActionContext,
): Promise<string | undefined> {
  const { actor, cwd } = context;
  if (actor.kind === "local") return undefined;
  const startsWork = ["new", "debate", "review"].includes(action);
  if (startsWork && isInsideRun(actor)) return "Starting work";
  const isUpload = (path: string): boolean => isInside(realpathSync(resolve(cwd, path)), uploadsOf(context));
  if (!attachments.every(isUpload)) return "Attaching a file of this computer";
  if (actor.kind === "agent" && (checks.length > 0 || inPlace)) return "Adding a check or working in place";
  if (!mode || !(startsWork || ["mode", "check-mode", "rerun", "race"].includes(action))) return undefined;

  const { settings } = await (await import("./current-project.js")).currentConfiguration(context);
  if (actor.kind === "agent")
    return isStricter(defaultMode(settings.mode, false), mode) ? "A looser mode than the default" : undefined;
  return mode === "full-access" && !settings.remote.allowFullAccess ? "Full access" : undefined;
}
