import { constants } from "node:os";
import { stripVTControlCharacters } from "node:util";
import * as z from "zod/mini";
import { workingFolder } from "../../core/task.js";
import { type ActionContext, actualFolder, defineAction, LOCAL_ONLY } from "../../engine/actions/action.js";
import { listProjectFiles } from "../../engine/actions/current-project.js";
import { currentExtensions } from "../../engine/actions/extensions.js";
import { taskId, text } from "../../engine/actions/fields.js";
import { strings } from "../../engine/actions/outputs.js";
import { learnSecrets } from "../../engine/sandbox/sandbox.js";
import { runHooks } from "../../extensions/hooks.js";
import { type Starter, startProgram, tieToThisProcess } from "../../system/program.js";
import { runShell } from "../../system/shell.js";
import { enterWorkspace, shellEnvironment } from "../shell/actions.js";
import { commandRun } from "./fields.js";

const OUTPUT_CHARS = 16_000;
const CUT_WORD = /^\S{1,1000}/u;
const LIMIT_MINUTES = 60;
/** As `timeout` reports it. */
const TIMED_OUT = 124;

async function placeOf(context: ActionContext, id: number | undefined) {
  if (id === undefined) return { cwd: actualFolder(context), env: context.app.env };
  const task = await enterWorkspace(context, id);
  return { cwd: workingFolder(task), env: shellEnvironment(context.app, task) };
}

/** Nothing else would end it, if the chat were killed. */
const startTied: Starter = async (argv, options) => {
  const program = await startProgram(argv, options);
  tieToThisProcess(program);
  return program;
};

/** Output that a model service takes, and that can be a program's argument. */
function asText(printed: string): string {
  // The cut may fall inside a character or a secret, which could then not be recognised.
  const whole = printed.length === OUTPUT_CHARS ? `[only the end is shown]\n${printed.replace(CUT_WORD, "")}` : printed;
  return stripVTControlCharacters(whole).replace(/[^\P{Cc}\t\n\r]/gu, "");
}

export const runForChat = defineAction({
  name: "chat-command",
  summary: "Run a command line of the person's own, and tell the task's agent what it printed",
  input: z.object({ task: z.optional(taskId), command: text }),
  output: commandRun,
  access: LOCAL_ONLY,
  needsOwnProcess: true,
  async run({ task, command }, context) {
    const { app, actor, signal, onOutput } = context;
    const { cwd, env } = await placeOf(context, task);
    const { output: printed, exit } = await runShell([app.env.SHELL || "/bin/sh", "-c", command], {
      cwd,
      signal,
      onOutput,
      env: { ...env, PAGER: "cat", GIT_PAGER: "cat" },
      timeoutMs: LIMIT_MINUTES * 60_000,
      outputChars: OUTPUT_CHARS,
      track: () => undefined,
      start: startTied,
    });
    const exitCode = exit === "timeout" ? TIMED_OUT : (exit.code ?? 128 + constants.signals[exit.signal ?? "SIGKILL"]);
    const late = exit === "timeout" ? `\n[ended after ${LIMIT_MINUTES} minutes]` : "";
    for (const folder of new Set([context.cwd, cwd]))
      learnSecrets(app, (await listProjectFiles({ ...context, cwd: folder })).secrets);
    const ran = app.secrets.redact({ command, exitCode, output: asText(printed) + late });
    if (task !== undefined) app.store.tasks.append(task, actor, [{ type: "command.ran", ...ran }]);
    return ran;
  },
});

export const chatHooks = defineAction({
  name: "chat-hooks",
  summary: "Run the hooks for the start or the end of a chat, and return what they printed",
  input: z.object({ event: z.enum(["chat-start", "chat-end"]), task: z.optional(taskId) }),
  output: strings,
  access: LOCAL_ONLY,
  needsOwnProcess: true,
  async run({ event, task }, context) {
    const { configuration, runtime } = await currentExtensions(context);
    return (await runHooks(configuration.hooks, event, { task, workspace: runtime.cwd }, runtime)).notices;
  },
});
