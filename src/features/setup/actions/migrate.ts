import * as z from "zod/mini";
import { AGENT_FACTS } from "../../../agents/facts.js";
import { importNex } from "../../../config/from-nex.js";
import { importWork } from "../../../config/from-work.js";
import { LegacyImport, type OldTask } from "../../../config/legacy-import.js";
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

export const importLegacy = defineAction({
  name: "move-in",
  summary: "Import this repository's .nex and .work folders",
  input: z.object({}),
  output: z.object({ imported: strings, skipped: strings }),
  access: LOCAL_ONLY,
  needsRepository: true,
  async run(_input, context) {
    const { db } = context.app.store;
    const legacy = new LegacyImport(await projectRoot(context));
    importNex(legacy);
    importWork(legacy, AGENT_FACTS.names);
    await changeMemory(context, (memory) => ({ ...legacy.memory, ...memory }));
    db.write(() => {
      const before = context.app.store.collection(IMPORTED).get(legacy.root) ?? [];
      const fresh = legacy.tasks.filter(({ source }) => !before.includes(source));
      for (const task of fresh) addClosedTask(context, legacy.root, task);
      context.app.store.collection(IMPORTED).set(legacy.root, [...before, ...fresh.map(({ source }) => source)]);
      legacy.imported.push(...fresh.map(({ source }) => source));
    });
    return { imported: legacy.imported, skipped: legacy.skipped };
  },
  text: ({ imported, skipped }, paint) => {
    return paragraphs(
      imported.length > 0 && `Imported:\n${indent(plain(imported.join("\n")))}`,
      skipped.length > 0 && paint("yellow", `Left out:\n${indent(plain(skipped.join("\n")))}`),
      "What runs code or loosens policy waits for: baton trust",
    );
  },
});
