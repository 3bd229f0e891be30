import { basename, dirname, join, relative } from "node:path";
import * as z from "zod/mini";
import { Refusal, UsageError } from "../../core/errors.js";
import { plural } from "../../core/format.js";
import { TASK_STATES } from "../../core/task.js";
import { ANYONE, defineAction, PEOPLE_AND_MCP } from "../../engine/actions/action.js";
import { projectRoot } from "../../engine/actions/current-project.js";
import { flag, optionalText, positiveInt, text, toggle } from "../../engine/actions/fields.js";
import { describeFlowOutput, number, numberOrNull, string, stringOrNull } from "../../engine/actions/outputs.js";
import { columns, oneLine, type Paint, paragraphs, plain } from "../../text/format.js";
import { resolveLinks } from "../../workspace/dependencies/paths.js";
import { orderOptions, resolveOptions, restrictOptions, taskOptions } from "../tasks/new-task.js";
import { keysOf, nextBatchId, prepareBatch } from "./create.js";
import { describeDigest, digestOf } from "./digest.js";
import { readItems } from "./list.js";
import { BATCHES, type Batch } from "./storage.js";

describeFlowOutput(() => ({ summary: { batch: z.nullable(z.object({ id: number, name: string })) } }));

const STATUSES = {
  created: "new",
  planned: "would start",
  existing: "has a task already",
  done: "done, so left out",
};
const understood = z.object({
  /** Null if it has no task. */
  batch: numberOrNull,
  items: z.array(
    z.object({
      text: string,
      task: numberOrNull,
      status: z.enum(["created", "planned", "existing", "done"]),
      after: z.array(number),
    }),
  ),
});

function renderItems({ items }: z.output<typeof understood>, paint: Paint): string {
  const label = (at: number): string => (items[at]?.task ? `task ${items[at].task}` : `item ${at + 1}`);
  const rows = items.map(({ text, status, after }, at) => {
    const order = after.length > 0 && status !== "done" ? `, after ${after.map(label).join(", ")}` : "";
    return [paint("bold", label(at)), oneLine(text, 70), paint("dim", STATUSES[status] + order)];
  });
  const count = items.filter(({ status }) => status === "created").length;
  return paragraphs(
    columns(rows),
    count > 0 ? `Made ${plural(count, "task")}. To see how they stand: baton digest` : "Nothing was started.",
  );
}

/** As git names it, though the list may have been reached through a linked folder. */
function pathInRepository(repo: string, source: string): string | undefined {
  return source === "-" ? undefined : relative(repo, join(resolveLinks(dirname(source)), basename(source)));
}

export const batch = defineAction({
  name: "batch",
  summary: "Start one task for each unticked item of a Markdown list",
  input: z.extend(taskOptions, {
    list: text,
    /** Names the list, so that its items are known again. It is not read. */
    file: optionalText,
    ...orderOptions,
    dryRun: flag("--dry-run", "show how the list was read, and start nothing", toggle),
  }),
  output: understood,
  access: PEOPLE_AND_MCP,
  restrict: restrictOptions,
  command: {
    usage: "batch <file>",
    help: { group: "Start work", example: 'baton batch TODO.md --land --check "npm test"' },
    flags: [{ spec: "--wait", help: "return when none of them can go on, and print the digest" }],
  },
  needsRepository: true,
  async run({ list, file: source = "-", dryRun, ...input }, context) {
    const items = readItems(list);
    if (items.length === 0) throw new UsageError("There is no list in it. Start each item with a dash or a number.");
    const repo = await projectRoot(context);
    const options = { ...(await resolveOptions(input, context)), requestFile: pathInRepository(repo, source) };
    function find(): [number, Batch] {
      const batches = context.app.store.collection(BATCHES).entries();
      const known = batches.find(([, it]) => it.repo === repo && it.source === source);
      const name = source === "-" ? "The list" : basename(source);
      return known ? [Number(known[0]), known[1]] : [nextBatchId(context), { repo, source, name, tasks: {} }];
    }
    const plan = { find, items, options, after: input.after, on: input.on };
    const made = dryRun ? [] : (await prepareBatch(context, plan))();
    const [[id, { tasks }], keys] = [find(), keysOf(items)];
    const first = made[0] === undefined ? undefined : context.app.store.tasks.get(made[0]);
    for (const warning of Object.values(first?.warnings ?? {})) context.warn(warning);
    return {
      batch: Object.keys(tasks).length > 0 ? id : null,
      items: items.map(({ text, isDone, after }, at) => {
        const task = tasks[keys[at] as string] ?? null;
        const status = isDone ? "done" : task === null ? "planned" : made.includes(task) ? "created" : "existing";
        return { text, task, status, after: after.filter((it) => !items[it]?.isDone) } as const;
      }),
    };
  },
  text: renderItems,
});

const batchDigest = z.object({
  batch: number,
  name: string,
  closed: z.array(number),
  costUsd: numberOrNull,
  landed: z.array(z.object({ id: number, title: string, commit: stringOrNull, remark: stringOrNull })),
  waiting: z.array(z.object({ id: number, title: string, state: z.enum(TASK_STATES), reason: string })),
});
export type Digest = z.output<typeof batchDigest>;

export const digest = defineAction({
  name: "digest",
  summary: "Show what a batch has landed, what waits and why, and what it cost",
  input: z.object({ batch: z.optional(positiveInt) }),
  output: batchDigest,
  access: ANYONE,
  command: { usage: "digest [batch]", help: { group: "Look", example: "baton digest" }, slash: ["digest"] },
  readOnly: true,
  run({ batch }, { app: { store } }) {
    const newestTask = ([, { tasks }]: [string, Batch]): number => Math.max(...Object.values(tasks));
    const batches = store.collection(BATCHES).entries();
    const [latest] = batches.sort((a, b) => newestTask(b) - newestTask(a));
    const found = digestOf(store, batch ?? Number(latest?.[0]));
    if (!found)
      throw new Refusal(batch ? `There is no batch ${batch}.` : "There is no batch yet. Start one: baton batch FILE");
    return found;
  },
  text(result, paint) {
    const { title, body } = describeDigest(result);
    return paragraphs(paint("bold", plain(title)), plain(body));
  },
});
