import { visibleWidth } from "@earendil-works/pi-tui";
import { escapeInvisible, plural } from "../../../core/format.js";
import { isBusy } from "../../../core/task.js";
import type { TaskSummary } from "../../../core/view.js";
import type { ActionContext } from "../../../engine/actions/action.js";
import { explainError } from "../../../engine/errors.js";
import type { CommentView } from "../../../features/comments/actions.js";
import { invoke, type ResultOf } from "../../../features/registry.js";
import { type ChangedFile, filesOf, hasPath } from "../../../presenters/changed-files.js";
import type { Paint } from "../../../text/format.js";
import { type Content, clamp, type Size, selectionMark, spread } from "./drawing.js";

/** How long a task must stay selected before its files are read. Reading those of one that works competes with its agent. */
const DELAY_MS = { atRest: 100, busy: 1000 };

const STATUS_MARKS = {
  added: ["A", "green"],
  deleted: ["D", "red"],
  renamed: ["R", "blue"],
  modified: ["M", "yellow"],
} as const;

interface Change {
  files: ChangedFile[];
  tree: string | null;
  comments: CommentView[];
  progress: ResultOf<"review-progress">;
  /** The run after which it starts, if it is not the whole change. */
  since?: number;
}

/** The selected task's change, kept current, and the person's place in it. */
export class Review {
  change: Change | undefined;
  problem: string | undefined;
  /** The files whose diff was last on screen. */
  seenTree: string | null = null;
  #index = 0;
  #wantsSince = false;
  #requested = "";
  #timer: NodeJS.Timeout | undefined;
  #isReading = false;

  constructor(
    readonly context: ActionContext,
    readonly task: number,
    readonly onChange: () => void,
  ) {}

  get isLoading(): boolean {
    return !this.change && !this.problem;
  }

  /** The place of the selected file in the change. */
  get index(): number {
    return this.#index;
  }

  get file(): ChangedFile | undefined {
    return this.change?.files[this.#index];
  }

  move(steps: number): void {
    this.#index = clamp(this.#index + steps, 0, (this.change?.files.length ?? 0) - 1);
  }

  commentsOn(file: ChangedFile): CommentView[] {
    return this.change?.comments.filter(({ place }) => hasPath(file, place?.path)) ?? [];
  }

  isViewed({ path, version }: ChangedFile): boolean {
    return this.change?.progress.viewed.some((it) => it.path === path && it.version === version) ?? false;
  }

  async toggleViewed(file: ChangedFile): Promise<void> {
    const input = { task: this.task, path: file.path, version: file.version, viewed: !this.isViewed(file) };
    const progress = await invoke("mark-viewed", input, this.context);
    if (this.change) this.change = { ...this.change, progress };
  }

  toggleSince(): void {
    this.#wantsSince = !this.#wantsSince;
    this.change = undefined;
  }

  /** For when the files may have been edited, which no event tells of. */
  invalidate(): void {
    this.#requested = "";
  }

  /** Reads the change again if it may be out of date. `toolCalls` counts what a working agent has done. */
  follow({ updatedAt, state }: TaskSummary, isDiffShown: boolean, toolCalls: number): void {
    const wanted = [updatedAt, isDiffShown, this.#wantsSince, toolCalls].join();
    if (wanted === this.#requested || this.#isReading) return;
    const delay = isBusy(state) && this.change ? DELAY_MS.busy : DELAY_MS.atRest;
    const isAwaited = isDiffShown && this.isLoading;
    if (this.#timer && isBusy(state) && !isAwaited) return;
    this.#requested = wanted;
    this.stop();
    this.#timer = setTimeout(() => void this.#load(isDiffShown), isAwaited ? 0 : delay);
  }

  stop(): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
  }

  async #load(isDiffShown: boolean): Promise<void> {
    const wantsSince = this.#wantsSince;
    this.stop();
    this.#isReading = true;
    try {
      const change = await this.#read(isDiffShown, wantsSince);
      if (wantsSince === this.#wantsSince) this.#take(change);
      else this.invalidate();
    } catch (error) {
      this.change = undefined;
      this.problem = this.context.signal.aborted ? "" : explainError(this.context.app.home, error);
    }
    this.#isReading = false;
    this.onChange();
  }

  async #read(isDiffShown: boolean, wantsSince: boolean): Promise<Change> {
    const { task, context } = this;
    const progress = await invoke(isDiffShown ? "mark-reviewed" : "review-progress", { task }, context);
    const since = (wantsSince && progress.since) || undefined;
    const { diff, tree } = await invoke("diff", { task, since, unseen: !isDiffShown }, context);
    const comments = await invoke("comments", { task }, context);
    return { files: filesOf(diff), tree, comments, progress, since };
  }

  /** Once the person has a place in the change, the selection stays with its file. */
  #take(change: Change): void {
    const index = this.seenTree ? change.files.findIndex(({ path }) => path === this.file?.path) : -1;
    this.change = change;
    this.problem = undefined;
    this.move(index === -1 ? 0 : index - this.#index);
  }
}

/** A file's name may hold a line break. */
export const visiblePath = (path: string): string => escapeInvisible(path).replaceAll("\n", "\\n");

/** The end of a path says the most. */
function shortPath(path: string, width: number): string {
  const letters = [...visiblePath(path)];
  return letters.length > width ? `…${letters.slice(letters.length - width + 1).join("")}` : letters.join("");
}

export function statusMark({ status }: ChangedFile, paint: Paint): string {
  const [letter, colour] = STATUS_MARKS[status];
  return paint(colour, letter);
}

export function lineCounts({ isBinary, added, removed }: ChangedFile, paint: Paint): string {
  const counts = [added > 0 && paint("green", `+${added}`), removed > 0 && paint("red", `-${removed}`)];
  return isBinary ? paint("dim", "binary") : counts.filter(Boolean).join(" ");
}

export function drawFiles(
  review: Review | undefined,
  { leftOut, hasFocus }: { leftOut: ReadonlySet<string>; hasFocus: boolean },
  { width, height }: Size,
  paint: Paint,
): Content {
  if (!review?.change) return { title: "Files", lines: review?.isLoading ? [" …"] : [] };
  const { files, since } = review.change;
  const title = since ? `Files since run ${since}` : "Files";
  if (files.length === 0) return { title, lines: [paint("dim", " No changes")] };

  const row = (file: ChangedFile): string => {
    const isSelected = hasFocus && file === review.file;
    const isLeftOut = leftOut.has(file.path);
    const comments = review.commentsOn(file).filter(({ status }) => status !== "dismissed").length;
    const facts = [
      comments > 0 && paint("cyan", `●${comments}`),
      review.isViewed(file) && paint("green", "✓"),
      isLeftOut ? paint("yellow", "left out") : lineCounts(file, paint),
    ];
    const right = ` ${facts.filter(Boolean).join(" ")} `;
    const path = shortPath(file.path, width - 3 - visibleWidth(right));
    const name = isLeftOut ? paint(["dim", "strikethrough"], path) : path;
    const left = `${selectionMark(isSelected, paint)}${statusMark(file, paint)} ${isSelected ? paint("bold", name) : name}`;
    return spread(left, right, width);
  };
  const top = clamp(review.index - Math.floor(height / 2), 0, files.length - height);
  const position = hasFocus ? `${review.index + 1} of ${files.length}` : plural(files.length, "file");
  return { title, lines: files.slice(top, top + height).map(row), position };
}
