import type { JSX } from "preact";
import { escapeInvisible, plural } from "../../../core/format.js";
import type { ChangedFile } from "../../../presenters/changed-files.js";
import { folderName } from "../parts.js";
import { anchorOf, Counts, goToFile } from "./file.js";

interface TreeProps {
  files: ChangedFile[];
  isViewed(file: ChangedFile): boolean;
  commentsOn(file: ChangedFile): number;
}

const folderOf = (file?: ChangedFile): string => file?.path.slice(0, file.path.lastIndexOf("/") + 1) ?? "";

/** Those of one folder together, so that the tree and the diff have the same order. */
export const inTreeOrder = (files: ChangedFile[]): ChangedFile[] =>
  files.toSorted((a, b) => folderOf(a).localeCompare(folderOf(b)));

export function FileTree({ files, isViewed, commentsOn }: TreeProps): JSX.Element {
  return (
    <nav class="tree" aria-label="Changed files">
      {files.map((file, at) => (
        <div key={anchorOf(file)}>
          {folderOf(file) !== folderOf(files[at - 1]) && <div class="folder">{escapeInvisible(folderOf(file))}</div>}
          <button
            type="button"
            class={`${folderOf(file) ? "nested" : ""} ${isViewed(file) ? "muted" : ""}`}
            title={`${file.path}: ${file.status}`}
            onClick={() => goToFile(document.getElementById(anchorOf(file)))}
          >
            <span class={`status ${file.status}`}>{isViewed(file) ? "✓" : file.status[0]?.toUpperCase()}</span>
            <span class="grow">{escapeInvisible(folderName(file.path))}</span>
            {commentsOn(file) > 0 && (
              <span class="badge" title={plural(commentsOn(file), "comment")}>
                {commentsOn(file)}
              </span>
            )}
            <Counts file={file} />
          </button>
        </div>
      ))}
    </nav>
  );
}
