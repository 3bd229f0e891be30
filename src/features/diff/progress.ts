import * as z from "zod/mini";
import type { Task } from "../../core/task.js";
import { defineAction, PEOPLE } from "../../engine/actions/action.js";
import { taskId } from "../../engine/actions/fields.js";
import { numberOrNull, string } from "../../engine/actions/outputs.js";
import type { Store } from "../../store/store.js";
import { REVIEW_PROGRESS, type ReviewProgress } from "./storage.js";

/** `version` is any text that differs once the file has changed again, such as its blob's id. */
const viewedFile = z.object({ path: string, version: string });

const progressView = z.object({
  /** What to give `diff` as `since` for "since my last review". Null until a later run has changed files. */
  since: numberOrNull,
  viewed: z.array(viewedFile),
});
type ProgressView = z.output<typeof progressView>;

const latestChange = ({ runs }: Task): number | undefined =>
  runs.findLast(({ outcome, changedFiles }) => outcome && changedFiles.length > 0)?.number;

const progressOf = (store: Store, { id }: Task): ReviewProgress =>
  store.collection(REVIEW_PROGRESS).get(id) ?? { runs: [], viewed: [] };

/** A look at the present files does not count, or the answer would be empty as soon as the person asked. */
function viewProgress(task: Task, { runs, viewed }: ReviewProgress): ProgressView {
  const latest = latestChange(task) ?? 0;
  return { since: runs.findLast((run) => run < latest) ?? null, viewed };
}

function updateProgress(
  store: Store,
  id: number,
  change: (progress: ReviewProgress, task: Task) => Partial<ReviewProgress>,
): ProgressView {
  return store.db.write(() => {
    const task = store.tasks.get(id);
    const before = progressOf(store, task);
    const after = { ...before, ...change(before, task) };
    store.collection(REVIEW_PROGRESS).set(id, after);
    return viewProgress(task, after);
  });
}

export const reviewProgress = defineAction({
  name: "review-progress",
  summary: "The run after which you last reviewed a task's change, and the files that you marked as viewed",
  input: z.object({ task: taskId }),
  output: progressView,
  access: PEOPLE,
  readOnly: true,
  run({ task: id }, { app: { store } }) {
    const task = store.tasks.get(id);
    return viewProgress(task, progressOf(store, task));
  },
});

export const markReviewed = defineAction({
  name: "mark-reviewed",
  summary: "Record that you have looked at a task's change as it is now",
  input: z.object({ task: taskId }),
  output: progressView,
  access: PEOPLE,
  run: ({ task: id }, { app }) =>
    updateProgress(app.store, id, ({ runs }, task) => {
      const latest = latestChange(task);
      return latest && !runs.includes(latest) ? { runs: [...runs.slice(-1), latest] } : {};
    }),
});

export const markViewed = defineAction({
  name: "mark-viewed",
  summary: "Mark one version of a changed file as viewed, or take the mark away",
  input: z.object({ task: taskId, ...viewedFile.shape, viewed: z.boolean() }),
  output: progressView,
  access: PEOPLE,
  run: ({ task, path, version, viewed: isViewed }, { app }) =>
    updateProgress(app.store, task, ({ viewed }) => {
      const others = viewed.filter((it) => it.path !== path || it.version !== version);
      return { viewed: isViewed ? [...others, { path, version }] : others };
    }),
});
