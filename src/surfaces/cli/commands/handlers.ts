import type { TaskView } from "../../../core/view.js";
import { type ActionName, loadAction } from "../../../features/registry.js";
import { EXIT, type Handler, type Handlers } from "../command.js";
import { changeHandlers } from "./changes.js";
import { projectHandlers } from "./project.js";
import { reportStart, taskHandlers } from "./tasks.js";
import { toolHandlers } from "./tools.js";

const HANDLERS: Handlers = { ...taskHandlers, ...changeHandlers, ...projectHandlers, ...toolHandlers };

const runAction: Handler = async (session, input, { form: { entry } }) => {
  const name = entry.name as ActionName;
  if (entry.command.startsTask) return reportStart(session, (await session.invoke(name, input)) as TaskView, input);
  const result = await session.print(name, input);
  return (await loadAction(name)).failed?.(result) ? EXIT.failed : EXIT.success;
};

export const handlerFor = (name: string): Handler => HANDLERS[name as ActionName] ?? runAction;
