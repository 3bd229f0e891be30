import type { Handlers, SurfaceCommand } from "../command.js";
import { changeHandlers } from "./changes.js";
import { projectHandlers } from "./project.js";
import { screenCommands } from "./screens.js";
import { serverCommands } from "./servers.js";
import { logCommand, taskHandlers } from "./tasks.js";
import { toolHandlers } from "./tools.js";

export const HANDLERS: Handlers = { ...taskHandlers, ...changeHandlers, ...projectHandlers, ...toolHandlers };

export const SURFACE_COMMANDS: SurfaceCommand[] = [logCommand, ...screenCommands, ...serverCommands];
