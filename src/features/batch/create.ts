import { hash } from "node:crypto";
import type { TaskEvent } from "../../core/events.js";
import type { CommandContext } from "../../engine/worker/task-lock.js";
import { paragraphs } from "../../text/format.js";
import type { Created, NewTask } from "../tasks/create.js";
import { prepareOneOfMany } from "../tasks/new-task.js";
import { type Item, inStartOrder } from "./list.js";
import { BATCHES, type Batch } from "./storage.js";

/** An item is known again by its words, whatever its bullet, its wrapping or its place. Equal ones are counted. */
export function keysOf(items: Item[]): string[] {
  const counts = new Map<string, number>();
  return items.map(({ text }) => {
    const words = text
      .normalize()
      .toLowerCase()
      .replace(/[\s*_`~]+/g, " ")
      .replace(/^ |[ .]+$/g, "");
    counts.set(words, (counts.get(words) ?? 0) + 1);
    return hash("sha256", `${counts.get(words)} ${words}`).slice(0, 16);
  });
}

export interface BatchPlan {
  /** The batch's number and record, read in the transaction. */
  find(): [number, Batch];
  items: Item[];
  options: Omit<NewTask, "text">;
  after?: number[];
  on?: number;
  /** Added to each request. */
  background?: string;
}

/** What it returns makes a task for each item that is not done and has none yet, all or none, and gives those tasks. */
export async function prepareBatch(command: CommandContext, plan: BatchPlan): Promise<() => number[]> {
  const { store } = command.app;
  const { items, options, background } = plan;
  const keys = keysOf(items);
  let [id, batch] = plan.find();
  const isDue = (at: number): boolean => !items[at]?.isDone && batch.tasks[keys[at] as string] === undefined;
  /** A ticked item is no longer waited for, and nor is one whose task was closed. */
  function earlierTasks({ after }: Item): number[] {
    const ids = after.flatMap((at) => (items[at]?.isDone ? [] : (batch.tasks[keys[at] as string] ?? [])));
    return [...(plan.after ?? []), ...ids.filter((it) => store.tasks.find(it)?.ending?.how !== "closed")];
  }

  const prepared = new Map<number, () => Created>();
  for (const at of inStartOrder(items).filter(isDue)) {
    const item = items[at] as Item;
    const above = [item.heading, items[item.parent ?? -1]?.text.split("\n")[0]].filter(Boolean).join(" > ");
    const text = paragraphs(item.text, above && `This is one item of a list, under: ${above}`, background);
    const key = keys[at] as string;
    const events = (): TaskEvent[] => [
      { type: "batch.joined", batch: { id, name: batch.name }, item: { source: batch.source, key } },
    ];
    const own = { events, after: () => earlierTasks(item), on: plan.on, fromTip: options.base === undefined };
    prepared.set(at, await prepareOneOfMany(command, { ...options, text }, own));
  }
  return () =>
    store.db.write(() => {
      [id, batch] = plan.find();
      const made: number[] = [];
      for (const [at, make] of prepared) {
        // The same list may have been given twice at once.
        if (!isDue(at)) continue;
        made.push(make().task.id);
        batch.tasks[keys[at] as string] = made.at(-1) as number;
      }
      if (made.length > 0) store.collection(BATCHES).set(id, batch);
      return made;
    });
}

/** The next number that no batch has. Call it in the transaction that stores the batch. */
export function nextBatchId({ app }: CommandContext): number {
  const batches = app.store.collection(BATCHES).entries();
  return Math.max(0, ...batches.map(([id]) => Number(id))) + 1;
}
