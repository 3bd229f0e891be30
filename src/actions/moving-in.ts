import * as z from "zod/mini";
import { moveFromNex } from "../config/from-nex.js";
import { moveFromWork } from "../config/from-work.js";
import { Move, type OldTask } from "../config/moving-in.js";
import type { TaskEvent } from "../domain/events.js";
import { titleOf } from "../domain/task.js";
import { AT_THE_DESK, type Context, defineAction } from "./action.js";
import { projectRoot } from "./here.js";
import { changeMemory } from "./remembering.js";

function addClosedTask({ baton, actor }: Context, repo: string, { request, history }: OldTask): void {
  const { tasks } = baton.store;
  const { id } = tasks.create(
    () => ({
      type: "task.created",
      origin: {
        title: titleOf(baton.secrets.redact(request)),
        request,
        repo,
        workspace: { kind: "folder", path: repo },
        checks: [],
        attachments: [],
      },
      choices: { agent: "auto", mode: "ask" },
      scheduling: { parallel: { total: 1, repo: 1 }, notify: false },
    }),
    actor,
  );
  const said = history.map(
    ({ role, text }): TaskEvent =>
      role === "user" ? { type: "message.sent", text } : { type: "trace.message", run: 0, text },
  );
  tasks.append(id, actor, [...said, { type: "task.ended", ending: { how: "closed" } }]);
}

export const moveIn = defineAction({
  summary: "Import this repository's .nex and .work folders",
  input: z.object({}),
  callers: AT_THE_DESK,
  async run(_input, context) {
    const { db, repoData } = context.baton.store;
    const move = new Move(await projectRoot(context));
    moveFromNex(move);
    moveFromWork(move);
    await changeMemory(context, (memory) => ({ ...move.memory, ...memory }));
    db.write(() => {
      const before = repoData.get<string[]>(move.root, "imported") ?? [];
      const fresh = move.tasks.filter(({ source }) => !before.includes(source));
      for (const task of fresh) addClosedTask(context, move.root, task);
      repoData.set(move.root, "imported", [...before, ...fresh.map(({ source }) => source)]);
      move.imported.push(...fresh.map(({ source }) => source));
    });
    return { imported: move.imported, skipped: move.skipped };
  },
});
