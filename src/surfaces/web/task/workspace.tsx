import type { JSX } from "preact";
import type { TaskView } from "../../../core/view.js";
import { type Attempt, AttemptButton } from "../attempt.js";
import { useKept } from "../hooks.js";
import { act } from "../hub.js";

/** The start of the link by which each editor opens a folder. */
const EDITORS: Record<string, string> = {
  "VS Code": "vscode://file",
  Cursor: "cursor://file",
  Windsurf: "windsurf://file",
  VSCodium: "vscodium://file",
  Zed: "zed://file",
  IntelliJ: "idea://open?file=",
};

function OpenInEditor({ folder }: { folder: string }): JSX.Element {
  const [editor, setEditor] = useKept("editor", "VS Code");
  return (
    <span class="split-button">
      <a class="button" href={EDITORS[editor] + folder.split("/").map(encodeURIComponent).join("/")}>
        Open in {editor}
      </a>
      <select aria-label="Editor" value={editor} onChange={(event) => setEditor(event.currentTarget.value)}>
        {Object.keys(EDITORS).map((name) => (
          <option key={name}>{name}</option>
        ))}
      </select>
    </span>
  );
}

async function openPreview(task: number): Promise<void> {
  // A browser blocks a tab that opens long after the press, and a dev server can take a minute to start.
  const tab = open();
  if (tab) {
    tab.opener = null;
    tab.document.body.textContent = "Starting the preview…";
  }
  try {
    const { url } = await act("preview", { task });
    if (!url) throw new Error("The dev server runs, but has opened no port yet. Its link will show above.");
    if (!tab) throw new Error("The preview runs, but the browser blocked its tab. Press its port, above.");
    // Its port makes it another origin, which cannot read this page's token.
    tab.location.replace(url);
  } catch (error) {
    tab?.close();
    throw error;
  }
}

/** Ways to try the change on this computer. */
export function WorkspaceLinks({ task, attempt }: { task: TaskView; attempt: Attempt }): JSX.Element | null {
  const { id, workspace, state, ports } = task;
  // Its folder is made when it starts.
  if (state === "queued" && task.runs.length === 0) return null;
  const isAtRest = state !== "queued" && task.runs.every(({ outcome }) => outcome) && state !== "working";
  return (
    <span class="links">
      {isAtRest && ports.length > 0 && (
        <AttemptButton attempt={attempt} work={() => act("preview", { task: id, stop: true })}>
          Stop the preview
        </AttemptButton>
      )}
      {isAtRest && (
        <AttemptButton attempt={attempt} work={() => openPreview(id)}>
          Preview
        </AttemptButton>
      )}
      <OpenInEditor folder={workspace} />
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
