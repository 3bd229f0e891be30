import { writeFileSync } from "node:fs";
import { resolve } from "node:path";
import { Refusal } from "../../../core/errors.js";
import { plural } from "../../../core/format.js";
import { paragraphs } from "../../../text/format.js";
import { rendererOf } from "../../text/reply.js";
import type { Handlers } from "../command.js";
import { askYesOrNo } from "../session.js";

export const projectHandlers: Handlers = {
  async init(session, input) {
    const result = await session.invoke("init", {});
    if (!session.json) session.show(result, await rendererOf("init"));
    const found = result.importable.join(" and ");
    const isWanted = found && (input.import || (await askYesOrNo(session, `Import ${found}?`)));
    const moved = isWanted ? await session.invoke("move-in", {}) : undefined;
    if (found && !moved) session.say(`To import ${found}: baton init --import`);
    const render = await rendererOf("move-in");
    session.show({ ...result, ...moved }, (_, paint) => (moved ? `\n${render(moved, paint)}` : ""));
  },

  async trust(session, { yes }) {
    const review = await session.invoke("review-trust", {});
    if (!session.json) session.show(review, await rendererOf("review-trust"));
    const needsYes = !yes && review.items.some((item) => item.status !== "trusted");
    if (needsYes && !(await askYesOrNo(session, "Let Baton use these on this computer?")))
      throw new Refusal("Nothing was trusted. To trust these settings without a question: baton trust --yes");
    await session.print("trust", { digest: review.digest });
  },

  async "purge-repo"(session, input) {
    const { path } = await session.invoke("repo-info", input);
    const question = `Erase Baton's tasks, rules, facts and trust for ${path}, and the backups that hold them?`;
    if (!input.yes && !(await askYesOrNo(session, question)))
      throw new Refusal("Nothing was erased. To purge without a question, add --yes.");
    await session.print("purge-repo", input);
  },

  async export(session, { file }) {
    const archive = await session.invoke("export", {});
    const text = JSON.stringify(archive, null, 2);
    if (!file) return session.show(archive, () => text);
    writeFileSync(file as string, `${text}\n`, { mode: 0o600 });
    session.show({ file, tasks: archive.tasks.length }, ({ tasks }) => `Wrote ${plural(tasks, "task")} to ${file}`);
  },

  import: async (session, { file }) => void (await session.print("import", { file: resolve(file as string) })),

  async providers(session) {
    const [agents, models] = await Promise.all([session.invoke("agents", {}), session.invoke("providers", {})]);
    const [renderAgents, renderModels] = await Promise.all([rendererOf("agents"), rendererOf("providers")]);
    session.show({ agents, ...models }, (_, paint) =>
      paragraphs(renderAgents(agents, paint), renderModels(models, paint)),
    );
  },
};
