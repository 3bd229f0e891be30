import { escapeInvisible } from "../../core/format.js";
import type { ActionContext } from "../../engine/actions/action.js";
import { findTaskView } from "../../engine/actions/live.js";
import { plain, unpainted } from "../../text/format.js";
import type { ActionResult, Reply } from "../slash/command.js";
import { fixedWidth, type Outgoing } from "./delivery.js";
import { fromMarkdown } from "./markdown.js";
import type { BotMemory } from "./memory.js";
import { detailsText } from "./task-text.js";

const markdownFile = (name: string, text: string): Outgoing => ({ body: fromMarkdown(text), overflow: { name, text } });

function resultMessage(
  context: ActionContext,
  memory: BotMemory,
  reply: ActionResult,
  task: number | undefined,
): Outgoing {
  switch (reply.action) {
    case "open":
      return detailsText(reply.result);
    case "spec":
      return {
        ...markdownFile("spec.md", escapeInvisible(reply.result.text)),
        heading: `Revision ${reply.result.number}`,
      };
    case "transcript":
      return markdownFile("debate.md", plain(reply.result.markdown));
    case "accept":
    case "accept-many":
      return { body: reply.render(unpainted) };
    case "diff":
    case "changes": {
      const current = task === undefined ? undefined : findTaskView(context, task);
      const buttons = current?.state === "ready" ? [[memory.acceptButton(current.id, reply.result.tree)]] : undefined;
      return { ...fixedWidth("change.diff", reply.render(unpainted), "diff"), buttons };
    }
    default:
      return fixedWidth("details.txt", reply.render(unpainted) || "Done.");
  }
}

/** A slash command's reply as a message. `task` is the chat's current one. */
export function replyMessage(
  context: ActionContext,
  memory: BotMemory,
  reply: Reply,
  task: number | undefined,
): Outgoing {
  if ("text" in reply) return { body: reply.text || ("action" in reply ? "Done." : ""), task };
  if ("action" in reply) return { ...resultMessage(context, memory, reply, task), task };
  const { title, options } = reply.pick;
  return { body: title, buttons: options.map(({ label, line }) => [memory.button(label, { line })]) };
}
