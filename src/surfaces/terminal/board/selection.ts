import { isBusy } from "../../../core/task.js";
import type { TaskSummary } from "../../../core/view.js";
import type { ActionContext } from "../../../engine/actions/action.js";
import { findTaskView } from "../../../engine/actions/live.js";
import type { Paint } from "../../../text/format.js";
import { Activity } from "./activity.js";
import { DiffPane } from "./diff-pane.js";
import type { Content, Size } from "./drawing.js";
import { type Overview, overviewOf } from "./overview.js";
import { Review } from "./review.js";
import { Scroller } from "./scroller.js";

/** The selected task, and what the board has read of it. */
export class Selection {
  readonly review: Review;
  readonly diff: DiffPane;
  #scroller = new Scroller();
  #overview: (Overview & { task: TaskSummary; width: number }) | undefined;
  #activity: Activity | undefined;
  /** Undefined until the person chooses, and again once the task's state changes. */
  #wantsActivity: boolean | undefined;

  constructor(
    readonly context: ActionContext,
    public task: TaskSummary,
    readonly paint: Paint,
    onChange: () => void,
  ) {
    this.review = new Review(context, task.id, onChange);
    this.diff = new DiffPane(this.review, paint);
  }

  get showsActivity(): boolean {
    return this.#wantsActivity ?? isBusy(this.task.state);
  }

  /** Whether all of the open request has been on screen. */
  get hasShownRequest(): boolean {
    return this.#overview !== undefined && !this.showsActivity && this.#scroller.seen >= this.#overview.requestEnd;
  }

  follow(task: TaskSummary, isDiffShown: boolean): void {
    if (task.state !== this.task.state || task.requests[0]?.id !== this.task.requests[0]?.id) {
      this.#wantsActivity = undefined;
      this.#overview = undefined;
      this.#scroller = new Scroller();
    }
    this.task = task;
    if (this.showsActivity) this.#activity ??= new Activity(this.context, task.id, this.paint);
    this.#activity?.catchUp();
    this.review.follow(task, isDiffShown, this.#activity?.toolCalls ?? 0);
  }

  toggleActivity(): void {
    this.#wantsActivity = !this.showsActivity;
  }

  /** Shows more of the open request. */
  readOn(): void {
    if (this.showsActivity) this.toggleActivity();
    else this.#scroller.readOn();
  }

  scroll(lines: number): void {
    (this.showsActivity ? this.#activity?.scroller : this.#scroller)?.scroll(lines);
  }

  draw(room: Size): Content {
    const { task } = this;
    if (this.showsActivity && this.#activity) return this.#activity.draw(task, room);
    const width = room.width - 2;
    if (this.#overview?.task !== task || this.#overview.width !== width) {
      const view = findTaskView(this.context, task.id);
      // Lines are counted at one width.
      if (this.#overview && this.#overview.width !== width) this.#scroller = new Scroller();
      this.#overview = view && { ...overviewOf(view, width, this.paint), task, width };
    }
    return this.#scroller.show(`Task ${task.id}`, this.#overview?.lines ?? [], room.height);
  }
}
