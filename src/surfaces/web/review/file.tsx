import type { JSX, RefObject } from "preact";
import { useMemo, useRef, useState } from "preact/hooks";
import type { DiffLine } from "../../../core/diff.js";
import { escapeInvisible, plural } from "../../../core/format.js";
import { imageTypeOf } from "../../../core/images.js";
import type { TaskView } from "../../../core/view.js";
import type { CommentView } from "../../../features/comments/actions.js";
import type { CommentPlace } from "../../../features/comments/flow.js";
import { type ChangedFile, gapAbove, hasPath, isGenerated, linesAbove } from "../../../presenters/changed-files.js";
import { withButtons } from "../../../presenters/remedies.js";
import { AttemptButton, Problem, useAttempt } from "../hooks.js";
import { look, useQuery } from "../hub.js";
import { CommentBox, CommentCard, type Draft } from "./comments.js";
import { type LineOptions, Lines, WhenVisible } from "./lines.js";
import { anchorOf, Counts, offsetOf } from "./navigation.js";

const CONTEXT_LINES = 3;
const IMAGE_PX = 200;

type Side = CommentPlace["side"];

/** What the files of one diff share. */
export interface Review {
  task: TaskView;
  /** Which of the task's diffs it is. */
  range: { task: number; run?: number; since?: number };
  tree: string;
  isSplit: boolean;
  /** The sides whose line numbers are those of the whole change, which comments count by. */
  sides: Side[];
  draft: Draft | null;
  setDraft(draft: Draft | null): void;
  boxWantsFocus: RefObject<boolean>;
}

const sideOf = ({ kind }: DiffLine): Side => (kind === "removed" ? "old" : "new");
const numberOf = ({ after, before }: DiffLine): number => after ?? before ?? 0;
const keyOf = (line: DiffLine): string => `${sideOf(line)} ${numberOf(line)}`;
const lastLineOf = ({ side, line, endLine }: CommentPlace): string => `${side} ${endLine ?? line}`;

function Picture({ review, path, side }: { review: Review; path: string; side: Side }): JSX.Element {
  const { data, error } = useQuery("changed-file", { ...review.range, path, side });
  const caption = side === "old" ? "Before" : "After";
  return (
    <figure>
      <figcaption class="muted">{error ?? caption}</figcaption>
      {data?.image && <img src={data.image} alt={`${caption}: ${path}`} />}
    </figure>
  );
}

/** A press on a second line of the same file makes a range. */
function placeAfterPress(file: ChangedFile, pressed: DiffLine, earlier?: CommentPlace): CommentPlace {
  const side = sideOf(pressed);
  const number = numberOf(pressed);
  const path = side === "old" ? file.oldPath : file.path;
  const first = earlier?.side === side && earlier.endLine === null ? (earlier.line ?? number) : number;
  return { path, side, line: Math.min(first, number), endLine: first === number ? null : Math.max(first, number) };
}

interface FileProps {
  review: Review;
  file: ChangedFile;
  comments: CommentView[];
  isViewed: boolean;
  onViewed(isViewed: boolean): void;
}

export function FileReview({ review, file, comments, isViewed, onViewed }: FileProps): JSX.Element {
  const { task, range, tree, sides, setDraft, boxWantsFocus } = review;
  const { path, oldPath, status, hunks, version } = file;
  const draft = review.draft && hasPath(file, review.draft.place.path) ? review.draft : undefined;
  const section = useRef<HTMLElement>(null);
  const [unfolded, setUnfolded] = useState<boolean>();
  const isUnfolded = unfolded ?? (draft !== undefined || !(isViewed || isGenerated(file)));
  const [context, setContext] = useState<Record<number, DiffLine[]>>({});
  const attempt = useAttempt();
  const hasNotes = comments.length > 0 || draft !== undefined;
  const shownLines = useMemo(
    () => new Set(hasNotes ? [...hunks.flatMap((it) => it.lines), ...Object.values(context).flat()].map(keyOf) : []),
    [hunks, context, hasNotes],
  );
  const hasLine = (place: CommentPlace | null): place is CommentPlace =>
    place !== null && sides.includes(place.side) && shownLines.has(lastLineOf(place));
  const isInline = ({ place, outdated }: CommentView): boolean => !outdated && hasLine(place);
  const isDraftInline = draft?.version === version && hasLine(draft.place);

  const card = (comment: CommentView): JSX.Element => (
    <CommentCard key={comment.id} task={task} comment={comment} isAtItsLine={isInline(comment)} />
  );
  const box = draft && (
    <CommentBox key="box" task={task} draft={draft} wantsFocus={boxWantsFocus} onEnd={() => setDraft(null)} />
  );
  const options: LineOptions = {
    language: path.split(".").at(-1),
    isSplit: review.isSplit && status !== "added" && status !== "deleted",
    isSelected(it) {
      const { side, line, endLine } = (isDraftInline && draft.place) || {};
      return side === sideOf(it) && numberOf(it) >= (line ?? 0) && numberOf(it) <= (endLine ?? line ?? 0);
    },
    commentOn: (line) =>
      !task.ending && sides.includes(sideOf(line))
        ? () => setDraft({ tree, version, place: placeAfterPress(file, line, isDraftInline ? draft.place : undefined) })
        : undefined,
    below: (line) => [
      comments.filter((it) => isInline(it) && lastLineOf(it.place as CommentPlace) === keyOf(line)).map(card),
      isDraftInline && lastLineOf(draft.place) === keyOf(line) && box,
    ],
  };

  async function expand(index: number): Promise<void> {
    const { text } = await look("changed-file", { ...range, path, side: "new" });
    setContext({ ...context, [index]: linesAbove(file, index, text ?? "") });
  }
  function gap(index: number, label: string): JSX.Element {
    const lines = context[index];
    return lines ? (
      <Lines lines={lines} options={options} />
    ) : (
      <AttemptButton attempt={attempt} kind="gap" work={() => expand(index)}>
        {label} <span class="muted">{escapeInvisible(hunks[index]?.heading ?? "")}</span>
      </AttemptButton>
    );
  }
  const mayGoOn =
    hunks.at(-1)?.lines.at(-CONTEXT_LINES)?.kind === "same" && hunks.at(-1)?.lines.at(-1)?.kind === "same";
  const pictures = (): JSX.Element => (
    <div class="pictures">
      {status !== "added" && <Picture review={review} path={oldPath} side="old" />}
      {status !== "deleted" && <Picture review={review} path={path} side="new" />}
    </div>
  );

  /** Folding a long file from its middle would otherwise skip the files after it. */
  function fold(next: boolean | undefined): void {
    setUnfolded(next);
    if (section.current && offsetOf(section.current) < 0) section.current.scrollIntoView();
  }

  return (
    <section class="file" ref={section} id={anchorOf(file)} data-path={path}>
      <div class="file-name">
        <button type="button" class="name" aria-expanded={isUnfolded} onClick={() => fold(!isUnfolded)}>
          {escapeInvisible(status === "renamed" ? `${oldPath} → ${path}` : path)}
        </button>
        <span class="muted">{isGenerated(file) ? "generated" : status !== "modified" && status}</span>
        <Counts {...file} />
        <label>
          <input
            type="checkbox"
            checked={isViewed}
            onChange={() => {
              fold(undefined);
              onViewed(!isViewed);
            }}
          />{" "}
          Viewed
        </label>
      </div>
      {isUnfolded && (
        <>
          {file.remarks.map((remark) => (
            <div key={remark} class="line remark">
              {withButtons(remark)}
            </div>
          ))}
          {comments.filter((it) => !isInline(it)).map(card)}
          {!isDraftInline && box}
          <Problem text={attempt.error} />
          {file.isBinary && imageTypeOf(path) && <WhenVisible estimate={IMAGE_PX} draw={pictures} />}
          {hunks.map(({ lines }, index) => (
            <div key={index}>
              {gapAbove(file, index) > 0 && gap(index, `Show ${plural(gapAbove(file, index), "unchanged line")}`)}
              <div class="change">
                <Lines lines={lines} options={options} />
              </div>
            </div>
          ))}
          {mayGoOn && gap(hunks.length, "Show the rest of the file")}
        </>
      )}
    </section>
  );
}
