import * as z from "zod/mini";
import { Refusal, UsageError } from "../../core/errors.js";
import { escapeInvisible } from "../../core/format.js";
import { refuseIfDone } from "../../core/lifecycle.js";
import type { Task } from "../../core/task.js";
import { type ActionContext, ANYONE, defineAction, PEOPLE } from "../../engine/actions/action.js";
import { flag, taskId, text, toggle } from "../../engine/actions/fields.js";
import {
  boolean,
  describeFlowOutput,
  number,
  numberOrNull,
  string,
  stringOrNull,
} from "../../engine/actions/outputs.js";
import { pathsFromRoot } from "../../engine/actions/paths.js";
import { changeOf, gitWorkspaceOf } from "../../engine/files/snapshots.js";
import { indent, type Paint, paragraphs } from "../../text/format.js";
import { anchorAt, locateComments } from "./anchors.js";
import {
  COMMENT_SOURCES,
  COMMENT_STATUSES,
  type Comment,
  type CommentPlace,
  changeComment,
  describePlace,
  REPLY_KINDS,
} from "./flow.js";

describeFlowOutput(() => ({ summary: { comments: z.object({ pending: number, held: number }) } }));

const commentView = z.object({
  id: string,
  source: z.enum(COMMENT_SOURCES),
  author: string,
  text: string,
  status: z.enum(COMMENT_STATUSES),
  place: z.nullable(
    z.object({ path: string, line: numberOrNull, endLine: numberOrNull, side: z.enum(["old", "new"]) }),
  ),
  code: stringOrNull,
  outdated: boolean,
  heldBecause: stringOrNull,
  url: stringOrNull,
  reply: z.nullable(z.object({ kind: z.enum(REPLY_KINDS), text: string })),
});
export type CommentView = z.output<typeof commentView>;

async function viewComments(task: Task, comments?: Comment[]): Promise<CommentView[]> {
  return (await locateComments(task, comments)).map(({ anchor, remote, heldBecause, reply = null, ...rest }) => ({
    ...rest,
    reply,
    code: anchor?.code || null,
    url: remote?.url ?? null,
    heldBecause: rest.status === "held" ? (heldBecause ?? null) : null,
  }));
}

function renderComment(comment: CommentView, paint: Paint): string {
  const { id, author, place, status, outdated, heldBecause, code, reply } = comment;
  const facts = [author, place && describePlace(place), outdated && "outdated", status, heldBecause].filter(Boolean);
  const body = [
    code && paint("dim", escapeInvisible(code).replace(/^/gm, "> ")),
    escapeInvisible(comment.text),
    reply && paint("cyan", escapeInvisible(`The agent (${reply.kind}): ${reply.text}`)),
  ];
  return `${paint("bold", id)}  ${escapeInvisible(facts.join(" · "))}\n${indent(body.filter(Boolean).join("\n"))}`;
}

function parsePlace(given: string, task: Task, side: CommentPlace["side"], context: ActionContext): CommentPlace {
  const [, name = given, first, last] = /^(.+):(\d+)(?:-(\d+))?$/s.exec(given) ?? [];
  const [path] = pathsFromRoot([name], [task.workspace.path, task.repo], context);
  const [line, endLine] = [first ? Number(first) : null, last && last !== first ? Number(last) : null];
  if (path && line !== 0 && (endLine === null || endLine > (line ?? 0))) return { path, line, endLine, side };
  throw new UsageError(`"${given}" names no place. Write PATH, PATH:LINE or PATH:FIRST-LAST.`);
}

export const comment = defineAction({
  name: "comment",
  summary: "Comment on a line of a task's change; the next rerun carries it",
  input: z.object({
    task: taskId,
    place: text,
    text,
    removed: flag("--removed", "the line number refers to the file before the change", toggle),
    /** The files that the person saw, if they may have changed since. */
    tree: z.optional(z.string().check(z.regex(/^[0-9a-f]{40,64}$/, "must be a tree's id"))),
  }),
  output: commentView,
  access: PEOPLE,
  command: {
    usage: "comment <task> <place> <text|->",
    help: { group: "Answer and direct", example: 'baton comment 4 src/api.ts:12 "handle the timeout too"' },
    slash: ["comment"],
  },
  async run({ task: id, place: given, text, removed, tree }, context) {
    const { tasks } = context.app.store;
    const task = tasks.get(id);
    refuseIfDone(task);
    const place = parsePlace(given, task, removed ? "old" : "new", context);
    const ends = await changeOf(task);
    const anchor = ends && (await anchorAt(gitWorkspaceOf(task).repository, { ...ends, to: tree ?? ends.to }, place));
    if (!anchor) throw new Refusal(`The files of task ${id} have no ${describePlace(place)}.`);
    const comment = { source: "person", author: context.actor.name, text, place, anchor, status: "pending" } as const;
    const changed = tasks.update(id, context.actor, () => [{ type: "comment.added", comment }]);
    return (await viewComments(changed, changed.comments.slice(-1)))[0] as CommentView;
  },
  text: (added, paint) => `${renderComment(added, paint)}\nIt goes to the agent when you send the task back.`,
});

export const comments = defineAction({
  name: "comments",
  summary: "List the comments on a task's change",
  input: z.object({ task: taskId }),
  output: z.array(commentView),
  access: ANYONE,
  command: { usage: "comments <task>", help: { group: "Look", example: "baton comments 4" }, slash: ["comments"] },
  readOnly: true,
  run: ({ task }, { app }) => viewComments(app.store.tasks.get(task)),
  text: (all, paint) => paragraphs(...all.map((it) => renderComment(it, paint))) || "No comments.",
});

export const markComments = defineAction({
  name: "mark-comments",
  summary: "Have comments go with the next rerun, or dismiss them",
  input: z.object({ task: taskId, ids: z.array(text), status: z.enum(["pending", "dismissed"]) }),
  output: z.array(commentView),
  access: PEOPLE,
  command: {
    usage: ["comments <task> send <ids...>", "comments <task> dismiss <ids...>"],
    verbs: { send: { status: "pending" }, dismiss: { status: "dismissed" } },
  },
  run({ task: id, ids, status }, { app, actor }) {
    const wanted = ids.map((it) => it.toLowerCase().replace(/^(?=\d)/, "c"));
    const changed = app.store.tasks.update(id, actor, (task) => {
      refuseIfDone(task);
      return wanted.map((name) => {
        const found = task.comments.find((it) => it.id === name);
        if (!found) throw new Refusal(`Task ${id} has no comment ${name}.`);
        const remote = found.remote && { ...found.remote, isAnswered: false };
        return changeComment(found, { status, remote });
      });
    });
    const marked = changed.comments.filter((it) => wanted.includes(it.id));
    return viewComments(changed, marked);
  },
  text: (marked, _paint, { status }) =>
    `${status === "dismissed" ? "Dismissed" : "The next run is sent"} ${marked.map(({ id }) => id).join(", ")}.`,
});
