import type { ActionContext } from "../../../engine/actions/action.js";
import { invoke } from "../../../features/registry.js";
import { openBrowser } from "../../../system/desktop.js";
import { plain } from "../../../text/format.js";
import type { Interaction } from "./interaction.js";
import type { Selection } from "./selection.js";

/** Gives the terminal to a program, and reads the files again once it has ended. */
function visit(ui: Interaction, { review }: Selection, run: (context: ActionContext) => Promise<undefined>): void {
  function warn(text: string): void {
    process.stdout.write(`${plain(text)}\n`);
    ui.context.warn(text);
  }
  const away = (): Promise<undefined> => ui.screen.suspend(() => run({ ...ui.context, warn }));
  void ui.attempt("", () => away().finally(() => review.invalidate()), { holdsKeys: true });
}

export function openShell(ui: Interaction, selection: Selection): void {
  const { id: task } = selection.task;
  visit(ui, selection, async (context) => {
    process.stdout.write(
      ui.paint("dim", `\nA shell in the folder of task ${task}. Leave it to return to the board.\n`),
    );
    await invoke("shell", { task }, context);
  });
}

/** Without a `file`, it opens the task's folder. */
export function openEditor(ui: Interaction, selection: Selection, file?: string): void {
  visit(ui, selection, async (context) => {
    const { exitCode } = await invoke("edit", { task: selection.task.id, file }, context);
    if (exitCode !== 0) ui.tell(`The editor ended with code ${exitCode}.`, "red");
  });
}

export function openPreview(ui: Interaction, task: number): void {
  void ui.attempt(`Starting the preview of task ${task}…`, async () => {
    const { url } = await invoke("preview", { task }, ui.context);
    if (!url) return "The preview runs, but has opened no port yet. O stops it.";
    openBrowser(url, ui.context.app.env);
    return `The preview is at ${url}  O stops it.`;
  });
}

export function stopPreview(ui: Interaction, task: number): void {
  void ui.attempt("", async () => {
    await invoke("preview", { task, stop: true }, ui.context);
    return `The preview of task ${task} is stopped.`;
  });
}
