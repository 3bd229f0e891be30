import { realpathSync } from "node:fs";
import { join, resolve } from "node:path";
import type { Actor } from "../../core/events.js";
import { defaultMode, isStricter, type Mode } from "../../core/mode.js";
import { isInside, realFolder } from "../../system/paths.js";
import type { Action, ActionContext, Audience } from "./action.js";

/** An agent that one of Baton's own runs has started, as opposed to one that the person has given `baton mcp`. */
export const isInsideRun = ({ kind, surface }: Actor): boolean => kind === "agent" && surface !== "mcp";

export function audienceOf(actor: Actor): Audience | undefined {
  if (actor.kind === "agent") return isInsideRun(actor) ? "run" : "mcp";
  return actor.kind === "baton" ? undefined : actor.kind;
}

export const uploadsOf = ({ app }: ActionContext): string => realFolder(join(app.home.private, "uploads"));

interface RestrictedInput {
  mode?: Mode;
  checks?: string[];
  attachments?: string[];
  inPlace?: boolean;
}

/** What in this input goes beyond what a caller other than the local user may do, if anything. */
export async function checkAccess(
  { readOnly, restrict }: Action,
  input: RestrictedInput,
  context: ActionContext,
): Promise<string | undefined> {
  const { actor, cwd } = context;
  const audience = audienceOf(actor);
  if (!audience || audience === "local") return undefined;
  const restricted = restrict?.(input, audience);
  if (restricted) return restricted;
  const { mode, checks = [], attachments = [], inPlace } = input;
  const isUpload = (path: string): boolean => isInside(realpathSync(resolve(cwd, path)), uploadsOf(context));
  if (!attachments.every(isUpload)) return "Attaching a file of this computer";
  if (actor.kind === "agent" && (checks.length > 0 || inPlace)) return "Adding a check or working in place";
  if (!mode || readOnly) return undefined;

  const { settings } = await (await import("./current-project.js")).currentConfiguration(context);
  if (actor.kind === "agent")
    return isStricter(defaultMode(settings.mode, false), mode) ? "A looser mode than the default" : undefined;
  return mode === "full-access" && !settings.remote.allowFullAccess ? "Full access" : undefined;
}
