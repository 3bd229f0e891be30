import type { JSX, RefObject } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { escapeInvisible, plural } from "../../../core/format.js";
import type { ChangedFile } from "../../../presenters/changed-files.js";
import { folderName } from "../parts.js";

// The two ways to move about a change: the keys, and the tree of its files.

/** Rounding can leave an element this far from where it was scrolled to. */
const SLACK_PX = 2;
const MAX_FILES_WITHOUT_FILTER = 10;

export const anchorOf = ({ path }: ChangedFile): string => `file ${path}`;

/** Keys go on from the file that has the focus, since the last ones cannot be scrolled to the top. */
function goToFile(element: Element | null | undefined): void {
  element?.querySelector<HTMLElement>(".name")?.focus({ preventScroll: true });
  element?.scrollIntoView();
}

/** An element's distance from where scrolling to it would put it. */
export function offsetOf(element: Element): number {
  const top = element.closest(".pane")?.getBoundingClientRect().top ?? 0;
  return element.getBoundingClientRect().top - top - Number.parseFloat(getComputedStyle(element).scrollMarginTop);
}

const offsetsOf = (selector: string): [HTMLElement, number][] =>
  [...document.querySelectorAll<HTMLElement>(selector)].map((it) => [it, offsetOf(it)]);

const next = (selector: string) => () =>
  offsetsOf(selector)
    .find(([, offset]) => offset > SLACK_PX)?.[0]
    .scrollIntoView();
const previous = (selector: string) => () =>
  offsetsOf(selector)
    .findLast(([, offset]) => offset < -SLACK_PX)?.[0]
    .scrollIntoView();

/** The file with the focus while its start is in view, and else the one at the top. Before the first it is -1. */
function currentFile(): { files: HTMLElement[]; at: number; isPastItsStart: boolean } {
  const offsets = offsetsOf(".review .file");
  const height = document.querySelector(".pane")?.clientHeight ?? 0;
  const at = offsets.findLastIndex(
    ([it, offset]) => offset <= SLACK_PX || (offset < height && it.contains(document.activeElement)),
  );
  return { files: offsets.map(([it]) => it), at, isPastItsStart: (offsets[at]?.[1] ?? 0) < -SLACK_PX };
}

function nextFile(): void {
  const { files, at } = currentFile();
  goToFile(files[at + 1]);
}

function previousFile(): void {
  const { files, at, isPastItsStart } = currentFile();
  goToFile(files[isPastItsStart ? at : at - 1]);
}

function fileBeingRead(): HTMLElement | undefined {
  const { files, at } = currentFile();
  return files[Math.max(at, 0)];
}

function toggleViewed(): void {
  const file = fileBeingRead();
  file?.querySelector<HTMLElement>("[type=checkbox]")?.click();
  goToFile(file);
}

export const REVIEW_KEYS = {
  "]": nextFile,
  "[": previousFile,
  ".": next(".review .change"),
  ",": previous(".review .change"),
  v: toggleViewed,
};

export const Counts = ({
  isBinary,
  added,
  removed,
}: Pick<ChangedFile, "isBinary" | "added" | "removed">): JSX.Element =>
  isBinary ? (
    <span class="muted counts">binary</span>
  ) : (
    <span class="counts">
      {added > 0 && <span class="good">+{added}</span>} {removed > 0 && <span class="bad">−{removed}</span>}
    </span>
  );

const folderOf = (file?: ChangedFile): string => file?.path.slice(0, file.path.lastIndexOf("/") + 1) ?? "";

/** Those of one folder together, so that the tree and the diff have the same order. */
export const inTreeOrder = (files: ChangedFile[]): ChangedFile[] =>
  files.toSorted((a, b) => folderOf(a).localeCompare(folderOf(b)));

/** The path of the file that is being read. Its row is kept in view in `list`. */
function useCurrentPath(list: RefObject<HTMLElement>, files: ChangedFile[]): string | undefined {
  const [path, setPath] = useState<string>();
  useEffect(() => {
    const pane = list.current?.closest(".pane");
    const gone = new AbortController();
    const update = (): void => setPath(fileBeingRead()?.dataset.path);
    update();
    for (const type of ["scroll", "focusin"]) pane?.addEventListener(type, update, { signal: gone.signal });
    return () => gone.abort();
  }, [files]);
  useEffect(() => {
    const box = list.current;
    const row = list.current?.querySelector<HTMLElement>("[aria-current]");
    if (!box || !row) return;
    // scrollIntoView would move the diff too.
    const lowest = row.offsetTop + row.offsetHeight - box.clientHeight;
    box.scrollTop = Math.min(Math.max(box.scrollTop, lowest), row.offsetTop);
  }, [path]);
  return path;
}

interface TreeProps {
  files: ChangedFile[];
  isViewed(file: ChangedFile): boolean;
  commentsOn(file: ChangedFile): number;
  onPicked(): void;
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
