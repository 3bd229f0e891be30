import type { JSX } from "preact";
import { useEffect, useMemo, useRef, useState } from "preact/hooks";
import type { Pushed } from "../../../channel/messages.js";
import { plural } from "../../../core/format.js";
import type { TaskView } from "../../../core/view.js";
import type { CommentView } from "../../../features/comments/actions.js";
import { type ChangedFile, filesOf, hasPath } from "../../../presenters/changed-files.js";
import { act, useQuery } from "../hub.js";
import { Empty, Problem, Segments, useAttempt, useKept, useKeys } from "../parts.js";
import { CommentBox, CommentCard, type Draft } from "./comments.js";
import { FileReview, goToFile, type Review } from "./file.js";
import { FileTree, inTreeOrder } from "./tree.js";

/** Rounding can leave an element this far from where it was scrolled to. */
const SLACK_PX = 2;

/** Each element's distance from where scrolling to it would put it. */
function offsetsOf(selector: string): [HTMLElement, number][] {
  const top = document.querySelector(".pane")?.getBoundingClientRect().top ?? 0;
  return [...document.querySelectorAll<HTMLElement>(selector)].map((it) => [
    it,
    it.getBoundingClientRect().top - top - Number.parseFloat(getComputedStyle(it).scrollMarginTop),
  ]);
}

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
  const [offsets, height] = [offsetsOf(".review .file"), document.querySelector(".pane")?.clientHeight ?? 0];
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

function toggleViewed(): void {
  const { files, at } = currentFile();
  const file = files[Math.max(at, 0)];
  file?.querySelector<HTMLElement>("[type=checkbox]")?.click();
  goToFile(file);
}

/** The last run whose change this browser showed before the present ones. */
function useLastReviewed({ id, runs }: TaskView, isShown: boolean): number | undefined {
  const [shown, setShown] = useKept<number[]>(`reviewed ${id}`, []);
  const latest = runs.findLast(({ outcome, changedFiles }) => outcome && changedFiles.length > 0)?.number;
  useEffect(() => {
    if (isShown && latest && !shown.includes(latest)) setShown([...shown.slice(-1), latest]);
  }, [isShown, latest]);
  return shown.findLast((run) => run < (latest ?? 0));
}

export function Changes({ task, onShown }: { task: TaskView; onShown(tree: string): void }): JSX.Element {
  const { id } = task;
  const [scope, setScope] = useState<{ run?: number; since?: number }>({});
  const range = { task: id, ...scope };
  const filesChanged = (it: Pushed): boolean => it.task === id && /^(run\.changed|workspace\.|fact\.)/.test(it.type);
  const { data, error } = useQuery("diff", range, { staleOn: filesChanged });
  const { data: comments = [] } = useQuery(
    "comments",
    { task: id },
    { staleOn: (it) => filesChanged(it) || (it.task === id && /^(comment\.|run\.reported)/.test(it.type)) },
  );
  const files = useMemo(() => inTreeOrder(filesOf(data?.diff ?? "")), [data?.diff]);
  useEffect(() => void (data?.tree && !scope.run && onShown(data.tree)), [data]);
  const lastShown = useLastReviewed(task, data !== undefined);
  // A run that ends meanwhile leaves the choice as it is.
  const lastReviewed = scope.since ?? lastShown;
  const [layout, setLayout] = useKept<"unified" | "split">("layout", "unified");
  const [viewed, setViewed] = useKept<string[]>(`viewed ${id}`, []);
  const [draft, keepDraft] = useKept<Draft | null>(`comment ${id}`, null);
  const boxWantsFocus = useRef(false);
  function setDraft(next: Draft | null): void {
    boxWantsFocus.current = next !== null;
    keepDraft(next);
  }
  const attempt = useAttempt();

  const markOf = ({ path, version }: ChangedFile): string => `${version} ${path}`;
  const isViewed = (file: ChangedFile): boolean => viewed.includes(markOf(file));
  const markViewed = (file: ChangedFile, isOn: boolean): void =>
    setViewed([...viewed.filter((it) => it !== markOf(file)), ...(isOn ? [markOf(file)] : [])]);
  useKeys({
    ...{ "]": nextFile, "[": previousFile },
    ...{ ".": next(".review .change"), ",": previous(".review .change"), v: toggleViewed },
  });

  const commentsOn = (file: ChangedFile): CommentView[] => comments.filter(({ place }) => hasPath(file, place?.path));
  const isListed = (path?: string): boolean => files.some((file) => hasPath(file, path));
  const pending = comments.filter(({ status }) => status === "pending").length;
  const isOpen = !task.ending;
  const sides: Review["sides"] = scope.run ? [] : scope.since ? ["new"] : ["old", "new"];
  const review = {
    task,
    range,
    tree: data?.tree ?? "",
    isSplit: layout === "split",
    isOpen,
    sides,
    draft,
    setDraft,
    boxWantsFocus,
  };
  const changingRuns = task.runs.filter(({ changedFiles }) => changedFiles.length > 0);

  return (
    <>
      <div class="toolbar">
        <Segments
          label="Which changes"
          value={JSON.stringify(scope)}
          onChange={(value) => setScope(JSON.parse(value))}
          options={[
            ["{}", "All changes"],
            ...(lastReviewed ? [[JSON.stringify({ since: lastReviewed }), "Since my last review"]] : []),
            ...(changingRuns.length > 1 ? changingRuns : []).map(({ number: run }) => [
              JSON.stringify({ run }),
              `Run ${run}`,
            ]),
          ].map(([value = "", label]) => [value, label])}
        />
        <span class="muted grow">
          {data && `${files.filter(isViewed).length} of ${plural(files.length, "file")} viewed`}
        </span>
        <Segments
          label="Layout"
          value={layout}
          onChange={setLayout}
          options={[
            ["unified", "Unified"],
            ["split", "Split"],
          ]}
        />
        {pending > 0 && ["ready", "failed", "in_review"].includes(task.state) && (
          <button
            type="button"
            class="primary"
            disabled={attempt.blocked}
            onClick={() => attempt.run(() => act("rerun", { task: id }))}
          >
            Send {plural(pending, "comment")}
          </button>
        )}
      </div>
      <Problem text={error ?? attempt.error} />
      {data && (
        <div class="review">
          <FileTree files={files} isViewed={isViewed} commentsOn={(file) => commentsOn(file).length} />
          <div class="files">
            {comments
              .filter(({ place }) => !isListed(place?.path))
              .map((comment) => (
                <CommentCard key={comment.id} task={isOpen ? id : undefined} comment={comment} />
              ))}
            {draft && !isListed(draft.place.path) && (
              <CommentBox task={task} draft={draft} wantsFocus={boxWantsFocus} onEnd={() => setDraft(null)} />
            )}
            {files.length === 0 && (
              <Empty title="No changes yet">
                <p>What the agent changes shows here.</p>
              </Empty>
            )}
            {files.map((file) => (
              <FileReview
                key={`${JSON.stringify(scope)} ${markOf(file)}`}
                review={review}
                file={file}
                comments={commentsOn(file)}
                isViewed={isViewed(file)}
                onViewed={(isOn) => markViewed(file, isOn)}
              />
            ))}
          </div>
        </div>
      )}
    </>
  );
}
