import { mkdtempSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import * as z from "zod/mini";
import { megabytes } from "../../../core/diff.js";
import { Refusal } from "../../../core/errors.js";
import { MAX_SHOWN_BYTES } from "../../../core/limits.js";
import { OPEN_STATES, TASK_STATES } from "../../../core/task.js";
import { summarize } from "../../../core/view.js";
import { uploadsOf } from "../../../engine/actions/access.js";
import { type ActionContext, ANYONE, defineAction, PEOPLE } from "../../../engine/actions/action.js";
import { taskId, text } from "../../../engine/actions/fields.js";
import { boolean, loggedEvent, number, string, taskSummary } from "../../../engine/actions/outputs.js";
import { statOf } from "../../../system/paths.js";

const EVENTS_PER_PAGE = 300;
const UPLOAD_KEPT_MS = 86_400_000;

export const inbox = defineAction({
  name: "inbox",
  summary: "The most urgent tasks, and how many are in each state",
  input: z.object({
    states: z._default(z.array(z.enum(TASK_STATES)), OPEN_STATES),
    limit: z._default(z.int().check(z.positive()), 100),
  }),
  output: z.object({ seq: number, counts: z.partialRecord(z.enum(TASK_STATES), number), tasks: z.array(taskSummary) }),
  access: ANYONE,
  readOnly: true,
  run: ({ states, limit }, { app: { store } }) =>
    store.db.read(() => ({
      seq: store.log.lastSeq(),
      counts: store.tasks.counts(),
      tasks: store.tasks.inStates(states, limit).slice(0, limit).map(summarize),
    })),
});

export const events = defineAction({
  name: "events",
  summary: "A task's latest events, or those before one, and what its agent is writing",
  input: z.object({ task: taskId, before: z.optional(z.int()) }),
  output: z.object({
    events: z.array(loggedEvent),
    hasEarlier: boolean,
    drafts: z.array(z.object({ id: number, run: number, text: string })),
  }),
  access: ANYONE,
  readOnly: true,
  run({ task, before = Number.MAX_SAFE_INTEGER }, { app: { store } }) {
    const after = store.log.cursorBack(store.tasks.get(task).id, EVENTS_PER_PAGE, before);
    const page = [];
    for (const event of store.log.read(task, after)) {
      if (event.seq >= before) break;
      page.push(event.type === "run.briefed" ? { ...event, brief: "" } : event);
    }
    return { events: page, hasEarlier: after > 0, drafts: store.drafts.read(task) };
  },
});

export function saveUpload(context: ActionContext, name: string, bytes: Uint8Array): string {
  const folder = uploadsOf(context);
  for (const old of readdirSync(folder).map((it) => join(folder, it))) {
    if (statSync(old).mtimeMs < Date.now() - UPLOAD_KEPT_MS) rmSync(old, { recursive: true, force: true });
  }
  const safeName = basename(name).replace(/[^\p{L}\d._ -]|^\./gu, "_");
  const path = join(mkdtempSync(`${folder}/`), safeName.slice(-80) || "file");
  writeFileSync(path, bytes);
  return path;
}

export const upload = defineAction({
  name: "upload",
  summary: "Store a file for a day, to name in attachments",
  input: z.object({ name: text, base64: z.string() }),
  output: z.object({ path: string }),
  access: PEOPLE,
  run: ({ name, base64 }, context) => ({ path: saveUpload(context, name, Buffer.from(base64, "base64")) }),
});

export const attachedImage = defineAction({
  name: "attached-image",
  summary: "An image that was attached to a task, as a data URL",
  /** `path` is the one that the task's events give. */
  input: z.object({ task: taskId, path: text }),
  output: z.object({ image: string }),
  access: PEOPLE,
  readOnly: true,
  run({ task, path }, { app }) {
    const type = app.store.tasks.get(task).attachments.find((it) => it.path === path)?.imageType;
    const size = type && statOf(path)?.size;
    if (!size) throw new Refusal(`Task ${task} has no such image.`);
    if (size > MAX_SHOWN_BYTES) throw new Refusal(`It is over ${megabytes(MAX_SHOWN_BYTES)}, too large to show.`);
    return { image: `data:${type};base64,${readFileSync(path, "base64")}` };
  },
});
