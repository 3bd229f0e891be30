import type { SurfaceCommand } from "../command.js";
import { screenCommands } from "./screens.js";
import { serverCommands } from "./servers.js";

const logCommand: SurfaceCommand = {
  name: "log",
  summary: "Show what has happened in a task",
  types: { task: "number" },
  command: {
    usage: "log <task>",
    help: { group: "Look", example: "baton log 4 --follow" },
    flags: [{ spec: "-f, --follow", help: "keep printing until the task needs you, fails or is ready" }],
  },
  run: async (...args) => void (await (await import("./tasks.js")).printLog(...args)),
};

export const SURFACE_COMMANDS: SurfaceCommand[] = [logCommand, ...screenCommands, ...serverCommands];
