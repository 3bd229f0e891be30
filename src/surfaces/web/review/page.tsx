import type { JSX } from "preact";
import { useEffect, useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import type { Pushed } from "../../../channel/messages.js";
import { plural } from "../../../core/format.js";
import type { TaskView } from "../../../core/view.js";
import type { CommentView } from "../../../features/comments/actions.js";
import { type ChangedFile, filesOf, hasPath } from "../../../presenters/changed-files.js";
import { AttemptButton, Problem, useAttempt, useKept, useKeys } from "../hooks.js";
import { act, useQuery, useStatus } from "../hub.js";
import { useIsMobile } from "../layout.js";
import { Empty, type Option, Segments } from "../parts.js";
import { CommentBox, CommentCard, type Draft } from "./comments.js";
import { FileReview, type Review } from "./file.js";
import { Counts, FileTree, inTreeOrder, REVIEW_KEYS } from "./navigation.js";

type FileVersion = Pick<ChangedFile, "path" | "version">;

const markOf = ({ path, version }: FileVersion): string => `${version} ${path}`;

interface Progress {
  isLoaded: boolean;
  /** The run after which the person last reviewed the change, if it has changed since. */
  since?: number;
  isViewed(file: FileVersion): boolean;
  markViewed(file: FileVersion, isViewed: boolean): Promise<void>;
}

/** How far the person has got with a task's change, on any of their devices. */
function useProgress({ id: task, runs }: TaskView, shownTree: string | null | undefined): Progress {
  const endedRuns = runs.filter(({ outcome }) => outcome).length;
  const [saves, setSaves] = useState(0);
  const { data, error } = useQuery("review-progress", { task }, { staleOnReturn: true, version: saves + endedRuns });
  const stored = new Set(data?.viewed.map(markOf));
  // A press shows at once, and counts until the stored marks agree with it.
  const [pressed, setPressed] = useState<[mark: string, isViewed: boolean][]>([]);
  useEffect(
    () => setPressed((all) => all.filter(([mark, isOn]) => stored.has(mark) !== isOn)),
    [JSON.stringify(data), saves],
  );

  const isOnline = useStatus() === "online";
  useEffect(() => {
    // A tab that was left open has reviewed nothing. A call that is lost only makes the next "since" show more.
    const record = (): unknown => document.hasFocus() && act("mark-reviewed", { task }).catch(() => undefined);
    if (!shownTree || !isOnline) return undefined;
    record();
    addEventListener("focus", record);
    return () => removeEventListener("focus", record);
  }, [shownTree, endedRuns, isOnline]);

  async function markViewed(file: FileVersion, viewed: boolean): Promise<void> {
    const others = (all: typeof pressed): typeof pressed => all.filter(([mark]) => mark !== markOf(file));
    setPressed((all) => [...others(all), [markOf(file), viewed]]);
    await act("mark-viewed", { task, path: file.path, version: file.version, viewed }).catch((failure) => {
      setPressed(others);
      throw failure;
    });
    setSaves((count) => count + 1);
  }
  return {
    isLoaded: data !== undefined || error !== undefined,
    since: data?.since ?? undefined,
    isViewed: (file) => pressed.find(([mark]) => mark === markOf(file))?.[1] ?? stored.has(markOf(file)),
    markViewed,
  };
}

/** Which of a task's changes are shown. With neither, all. */
interface Scope {
  run?: number;
  since?: number;
}

interface ScopesProps {
  task: TaskView;
  since?: number;
  scope: Scope;
  onChange(scope: Scope): void;
}

function Scopes({ task, since, scope, onChange }: ScopesProps): JSX.Element | null {
  const runs = task.runs.filter(({ changedFiles }) => changedFiles.length > 0);
  if (runs.length < 2) return null;
  const option = (it: Scope, label: string): Option => [JSON.stringify(it), label];
  return (
    <Segments
      label="Which changes"
      value={JSON.stringify(scope)}
      onChange={(value) => onChange(JSON.parse(value))}
      options={[
        option({}, "All changes"),
        ...(since ? [option({ since }, "Since my last review")] : []),
        ...runs.map(({ number }) => option({ run: number }, `Run ${number}`)),
      ]}
    />
  );
}

/** The comments on no file of this diff. They start folded once the person has nothing to decide about them. */
function OtherComments({ task, comments }: { task: TaskView; comments: CommentView[] }): JSX.Element | null {
  if (comments.length === 0) return null;
  return (
    <details class="fold" open={comments.some(({ status }) => status === "pending" || status === "held")}>
      <summary class="muted">{plural(comments.length, "other comment")}</summary>
      {comments.map((comment) => (
        <CommentCard key={comment.id} task={task} comment={comment} />
      ))}
    </details>
  );
}

export function Changes({ task, onShown }: { task: TaskView; onShown(tree: string): void }): JSX.Element {
  const { id } = task;
  const [scope, setScope] = useState<Scope>({});
  const range = { task: id, ...scope };
  const filesChanged = (it: Pushed): boolean => it.task === id && /^(run\.changed|workspace\.|fact\.)/.test(it.type);
  const { data, error } = useQuery("diff", range, { staleOn: filesChanged });
  const commentsChanged = (it: Pushed): boolean =>
    filesChanged(it) || (it.task === id && /^(comment\.|run\.reported)/.test(it.type));
  const { data: comments = [] } = useQuery("comments", { task: id }, { staleOn: commentsChanged });
  const files = useMemo(() => inTreeOrder(filesOf(data?.diff ?? "")), [data?.diff]);
  const shownTree = scope.run ? undefined : data?.tree;
  useEffect(() => void (shownTree && onShown(shownTree)), [data]);
  const { isLoaded, since, isViewed, markViewed } = useProgress(task, shownTree);
  const [layout, setLayout] = useKept<"unified" | "split">("layout", "unified");
  const isMobile = useIsMobile();
  const [treeChoice, setTreeChoice] = useState<boolean>();
  useLayoutEffect(() => setTreeChoice(undefined), [isMobile]);
  const showsTree = files.length > 0 && (treeChoice ?? !isMobile);
  const [draft, keepDraft] = useKept<Draft | null>(`comment ${id}`, null);
  const boxWantsFocus = useRef(false);
  function setDraft(next: Draft | null): void {
    boxWantsFocus.current = next !== null;
    keepDraft(next);
  }
  const sending = useAttempt();
  const marking = useAttempt();
  useKeys(REVIEW_KEYS);

  const commentsOn = (file: ChangedFile): CommentView[] => comments.filter(({ place }) => hasPath(file, place?.path));
  const isListed = (path?: string): boolean => files.some((file) => hasPath(file, path));
  const total = (count: "added" | "removed"): number => files.reduce((sum, file) => sum + file[count], 0);
  const pending = comments.filter(({ status }) => status === "pending").length;
  const review: Review = {
    task,
    range,
    tree: data?.tree ?? "",
    isSplit: layout === "split" && !isMobile,
    sides: scope.run ? [] : scope.since ? ["new"] : ["old", "new"],
    draft,
    setDraft,
    boxWantsFocus,
  };
  const isReady = data !== undefined && isLoaded;

  return (
    <>
      <div class="review-bar">
        {/* A run that ends meanwhile leaves the choice as it is. */}
        <Scopes task={task} since={scope.since ?? since} scope={scope} onChange={setScope} />
        <div class="toolbar">
          {isReady && (
            <button
              type="button"
              class="quiet files-button"
              title="Show or hide the list of files"
              aria-expanded={showsTree}
              onClick={() => setTreeChoice(!showsTree)}
            >
              {files.filter(isViewed).length} of {plural(files.length, "file")} viewed
            </button>
          )}
          <span class="grow">
            <Counts isBinary={false} added={total("added")} removed={total("removed")} />
          </span>
          {!isMobile && (
            <Segments
              label="Layout"
              value={layout}
              onChange={setLayout}
              options={[
                ["unified", "Unified"],
                ["split", "Split"],
              ]}
            />
          )}
          {pending > 0 && ["ready", "failed", "in_review"].includes(task.state) && (
            <AttemptButton attempt={sending} kind="primary" work={() => act("rerun", { task: id })}>
              Send {plural(pending, "comment")}
            </AttemptButton>
          )}
        </div>
        <Problem text={sending.error} onDismiss={sending.dismiss} />
        <Problem text={marking.error} onDismiss={marking.dismiss} />
      </div>
      <Problem text={error} />
      {isReady && (
        <div class="review">
          {showsTree && (
            <FileTree
              files={files}
              isViewed={isViewed}
              commentsOn={(file) => commentsOn(file).length}
              onPicked={() => isMobile && setTreeChoice(undefined)}
            />
          )}
          <div class="files">
            <OtherComments task={task} comments={comments.filter(({ place }) => !isListed(place?.path))} />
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
                onViewed={(isOn) => marking.run(() => markViewed(file, isOn))}
              />
            ))}
          </div>
        </div>
      )}
    </>
  );
}
