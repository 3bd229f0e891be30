import type { JSX } from "preact";
import type { TaskView } from "../../../core/view.js";
import { act } from "../hub.js";
import type { Attempt } from "../parts.js";

/** Ways to try the change on this computer. */
export function WorkspaceLinks({ task, attempt }: { task: TaskView; attempt: Attempt }): JSX.Element | null {
  const { id, workspace, state } = task;
  // Its folder is made when it starts.
  if (state === "queued" && task.runs.length === 0) return null;
  async function preview(): Promise<void> {
    const { url } = await act("preview", { task: id });
    if (!url) throw new Error("The dev server runs, but has opened no port yet.");
    // Its port makes it another origin, which cannot read this page's token.
    open(url, "_blank", "noreferrer");
  }
  return (
    <span class="links">
      {state !== "working" && state !== "queued" && (
        <button type="button" disabled={attempt.blocked} onClick={() => attempt.run(preview)}>
          Preview
        </button>
      )}
      <a class="button" href={`vscode://file${workspace.split("/").map(encodeURIComponent).join("/")}`}>
        Open in VS Code
      </a>
      <button
        type="button"
        title={workspace}
        onClick={() => attempt.run(() => navigator.clipboard.writeText(workspace))}
      >
        Copy path
      </button>
    </span>
  );
}
