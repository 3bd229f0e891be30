import type { JSX, RefObject } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { escapeInvisible, plural } from "../../../core/format.js";
import type { ChangedFile } from "../../../presenters/changed-files.js";
import { folderName } from "../parts.js";
import { Counts } from "./file.js";
import { anchorOf, currentFile, goToFile } from "./navigation.js";

const MAX_FILES_WITHOUT_FILTER = 10;

interface TreeProps {
  files: ChangedFile[];
  isViewed(file: ChangedFile): boolean;
  commentsOn(file: ChangedFile): number;
  onPicked(): void;
}

const folderOf = (file?: ChangedFile): string => file?.path.slice(0, file.path.lastIndexOf("/") + 1) ?? "";

/** Those of one folder together, so that the tree and the diff have the same order. */
export const inTreeOrder = (files: ChangedFile[]): ChangedFile[] =>
  files.toSorted((a, b) => folderOf(a).localeCompare(folderOf(b)));

/** The path of the file that is being read. Its row is kept in view in `list`. */
function useCurrentPath(list: RefObject<HTMLElement>, files: ChangedFile[]): string | undefined {
  const [path, setPath] = useState<string>();
  useEffect(() => {
    const [pane, gone] = [list.current?.closest(".pane"), new AbortController()];
    function update(): void {
      const { files, at } = currentFile();
      setPath(files[Math.max(at, 0)]?.dataset.path);
    }
    update();
    for (const type of ["scroll", "focusin"]) pane?.addEventListener(type, update, { signal: gone.signal });
    return () => gone.abort();
  }, [files]);
  useEffect(() => {
    const [box, row] = [list.current, list.current?.querySelector<HTMLElement>("[aria-current]")];
    if (!box || !row) return;
    // scrollIntoView would move the diff too.
    const lowest = row.offsetTop + row.offsetHeight - box.clientHeight;
    box.scrollTop = Math.min(Math.max(box.scrollTop, lowest), row.offsetTop);
  }, [path]);
  return path;
}

export function FileTree({ files, isViewed, commentsOn, onPicked }: TreeProps): JSX.Element {
  const [filter, setFilter] = useState("");
  const list = useRef<HTMLDivElement>(null);
  const currentPath = useCurrentPath(list, files);
  const listed = files.filter(({ path }) => path.toLowerCase().includes(filter.trim().toLowerCase()));
  function pick(file: ChangedFile): void {
    goToFile(document.getElementById(anchorOf(file)));
    onPicked();
  }
  function onKeyDown(event: KeyboardEvent): void {
    if (event.key === "Escape") (event.target as HTMLElement).blur();
    if (event.key !== "Enter" || !listed[0]) return;
    // Or the key would go on to press the file's name, which then has the focus.
    event.preventDefault();
    pick(listed[0]);
  }
  return (
    <nav class="tree" aria-label="Changed files">
      {(files.length > MAX_FILES_WITHOUT_FILTER || filter) && (
        <input
          type="search"
          aria-label="Go to a file"
          placeholder="Go to a file"
          value={filter}
          onInput={(event) => setFilter(event.currentTarget.value)}
          onKeyDown={onKeyDown}
        />
      )}
      <div class="rows" ref={list}>
        {listed.map((file, at) => (
          <div key={anchorOf(file)}>
            {folderOf(file) !== folderOf(listed[at - 1]) && <div class="folder">{escapeInvisible(folderOf(file))}</div>}
            <button
              type="button"
              class={`${folderOf(file) ? "nested" : ""} ${isViewed(file) ? "muted" : ""}`}
              title={`${file.path}: ${file.status}`}
              aria-current={file.path === currentPath || undefined}
              onClick={() => pick(file)}
            >
              <span class={`status ${file.status}`}>{isViewed(file) ? "✓" : file.status[0]?.toUpperCase()}</span>
              <span class="grow">{escapeInvisible(folderName(file.path))}</span>
              {commentsOn(file) > 0 && (
                <span class="badge" title={plural(commentsOn(file), "comment")}>
                  {commentsOn(file)}
                </span>
              )}
              <Counts {...file} />
            </button>
          </div>
        ))}
      </div>
    </nav>
  );
}
