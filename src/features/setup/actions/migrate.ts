import * as z from "zod/mini";
import { agentFacts } from "../../../agents/registry.js";
import { moveFromNex } from "../../../config/from-nex.js";
import { moveFromWork } from "../../../config/from-work.js";
import { Move, type OldTask } from "../../../config/moving-in.js";
import type { TaskEvent } from "../../../core/events.js";
import { titleOf } from "../../../core/task.js";
import { type ActionContext, defineAction, LOCAL_ONLY } from "../../../engine/actions/action.js";
import { projectRoot } from "../../../engine/actions/current-project.js";
import { strings } from "../../../engine/actions/outputs.js";
import { indent, paragraphs, plain } from "../../../text/format.js";
import { changeMemory } from "../../memory/actions.js";
import { IMPORTED } from "../../repos/storage.js";

function addClosedTask({ app, actor }: ActionContext, repo: string, { request, history }: OldTask): void {
  const { tasks } = app.store;
  const { id } = tasks.create(
    () => ({
      type: "task.created",
      origin: {
        kind: "change",
        title: titleOf(app.secrets.redact(request)),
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
  name: "move-in",
  summary: "Import this repository's .nex and .work folders",
  input: z.object({}),
  output: z.object({ imported: strings, skipped: strings }),
  access: LOCAL_ONLY,
  needsRepository: true,
  async run(_input, context) {
    const { db } = context.app.store;
    const move = new Move(await projectRoot(context));
    moveFromNex(move);
    moveFromWork(move, agentFacts("names"));
    await changeMemory(context, (memory) => ({ ...move.memory, ...memory }));
    db.write(() => {
      const before = context.app.store.collection(IMPORTED).get(move.root) ?? [];
      const fresh = move.tasks.filter(({ source }) => !before.includes(source));
      for (const task of fresh) addClosedTask(context, move.root, task);
      context.app.store.collection(IMPORTED).set(move.root, [...before, ...fresh.map(({ source }) => source)]);
      move.imported.push(...fresh.map(({ source }) => source));
    });
    return { imported: move.imported, skipped: move.skipped };
  },
  text: ({ imported, skipped }, paint) => {
    return paragraphs(
      imported.length > 0 && `Imported:\n${indent(plain(imported.join("\n")))}`,
      skipped.length > 0 && paint("yellow", `Left out:\n${indent(plain(skipped.join("\n")))}`),
      "What runs code or loosens policy waits for: baton trust",
    );
  },
});
