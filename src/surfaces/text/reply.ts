import { escapeInvisible } from "../../core/format.js";
import type { TaskView } from "../../core/view.js";
import { type ActionName, loadAction, type ResultOf } from "../../features/registry.js";
import { type Paint, plain } from "../../text/format.js";
import type { Reply } from "../slash/command.js";
import { renderStatus } from "./task.js";

/** How an action's result reads in a fixed-width font. */
export async function rendererOf<Name extends ActionName>(
  name: Name,
  input: object = {},
  otherwise: (task: TaskView, paint: Paint) => string = renderStatus,
): Promise<(result: ResultOf<Name>, paint: Paint) => string> {
  const { text, output } = await loadAction(name);
  if (text) return (result, paint) => text(result, paint, input);
  const { taskView } = await import("../../engine/actions/outputs.js");
  return (result, paint) =>
    output === taskView ? otherwise(result as TaskView, paint) : escapeInvisible(JSON.stringify(result, null, 2));
}

/** For a surface that has no picker, the options are lines to type. */
export function renderReply(reply: Reply, paint: Paint): string {
  if ("text" in reply) return plain(reply.text);
  if ("action" in reply) return reply.render(paint);
  return plain([reply.pick.title, ...reply.pick.options.map(({ label, line }) => `${line}: ${label}`)].join("\n"));
}
