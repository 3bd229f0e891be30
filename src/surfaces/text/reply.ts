import type { ActionResult, Reply } from "../slash/command.js";
import { renderDiff } from "./diff.js";
import { renderAudit, renderPolicy, renderSpecStatus } from "./policy.js";
import {
  renderCapabilities,
  renderChangelog,
  renderCosts,
  renderHistory,
  renderHooks,
  renderMemory,
  renderProviders,
  renderServers,
  renderSkills,
} from "./resources.js";
import { renderAccepted, renderReverted, renderTask } from "./task.js";
import { exact, type Paint, plain } from "./text.js";

/** The result of a slash command, as text for a fixed-width font. */
export function renderShown(shown: ActionResult, paint: Paint): string {
  switch (shown.action) {
    case "revert":
      return renderReverted(shown.result);
    case "reopen":
    case "open":
      return renderTask(shown.result, paint, { withNext: false });
    case "accept":
    case "close":
      return renderAccepted(shown.result);
    case "diff":
    case "changes":
    case "diff-spec":
      return renderDiff(shown.result.diff, paint) || "No changes.";
    case "spec":
      return `${paint("bold", `Revision ${shown.result.number}`)}\n${exact(shown.result.text.trim())}`;
    case "spec-status":
      return renderSpecStatus(shown.result, paint);
    case "capabilities":
      return renderCapabilities(shown.result, paint);
    case "audit":
      return renderAudit(shown.result, paint);
    case "policy":
      return renderPolicy(shown.result, paint);
    case "providers":
      return renderProviders(shown.result, paint);
    case "costs":
      return renderCosts(shown.result, paint);
    case "history":
      return renderHistory(shown.result, paint);
    case "memory":
      return renderMemory(shown.result, paint);
    case "hooks":
      return renderHooks(shown.result);
    case "mcp-servers":
      return renderServers(shown.result, paint);
    case "skills":
      return renderSkills(shown.result, paint);
    case "changelog":
      return renderChangelog(shown.result, paint);
    default:
      return exact(JSON.stringify(shown.result, null, 2));
  }
}

/** For a surface that has no picker, the options are lines to type. */
export function renderReply(reply: Reply, paint: Paint): string {
  if ("action" in reply) return renderShown(reply, paint);
  if ("text" in reply) return plain(reply.text);
  return plain([reply.pick.title, ...reply.pick.options.map(({ label, line }) => `${line}: ${label}`)].join("\n"));
}
