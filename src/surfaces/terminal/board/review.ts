import { isBusy } from "../../../core/task.js";
import type { TaskSummary } from "../../../core/view.js";
import type { ActionContext } from "../../../engine/actions/action.js";
import { explainError } from "../../../engine/errors.js";
import type { CommentView } from "../../../features/comments/actions.js";
import { invoke, type ResultOf } from "../../../features/registry.js";
import { type ChangedFile, filesOf, hasPath } from "../../../presenters/changed-files.js";
import { clamp } from "./drawing.js";

/** How long a task must stay selected before its files are read. Reading those of one that works competes with its agent. */
const DELAY_MS = { atRest: 100, busy: 1000 };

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
  index = 0;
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

  get file(): ChangedFile | undefined {
    return this.change?.files[this.index];
  }

  move(steps: number): void {
    this.index = clamp(this.index + steps, 0, (this.change?.files.length ?? 0) - 1);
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
    this.move(index === -1 ? 0 : index - this.index);
  }
}
