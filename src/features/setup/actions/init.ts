import { createHash } from "node:crypto";
import { join } from "node:path";
import * as z from "zod/mini";
import { initProject } from "../../../config/init.js";
import { compareTrust, NOTHING_TRUSTED, readProject, type TrustSnapshot } from "../../../config/trust.js";
import { Refusal } from "../../../core/errors.js";
import { type ActionContext, ANYONE, defineAction, LOCAL_ONLY } from "../../../engine/actions/action.js";
import { currentConfiguration, projectRoot } from "../../../engine/actions/current-project.js";
import { TRUSTED } from "../../../engine/storage.js";
import { statOf } from "../../../system/paths.js";
import { reportAgents } from "../../agents/reports.js";

/** Ties a person's yes to exactly what they were shown. */
function digestOf(snapshot: TrustSnapshot): string {
  return createHash("sha256").update(JSON.stringify(snapshot)).digest("hex");
}

function trustedIn({ app }: ActionContext, root: string): TrustSnapshot {
  return app.store.collection(TRUSTED).get(root) ?? NOTHING_TRUSTED;
}

function recordTrust({ app, actor }: ActionContext, repo: string, snapshot: TrustSnapshot): void {
  const { db, log } = app.store;
  const items = compareTrust(snapshot, snapshot).map(({ label, value }) => `${label}: ${value}`);
  db.write(() => {
    app.store.collection(TRUSTED).set(repo, snapshot);
    log.record({ type: "repo.trusted", repo, items }, actor);
  });
}

export const init = defineAction({
  summary: "Write the project documents, and propose checks",
  input: z.object({}),
  callers: LOCAL_ONLY,
  async run(_input, context) {
    const root = await projectRoot(context);
    const { written, kept, proposal } = initProject(root);
    // Only what it wrote is trusted: a manifest that came with the repository still waits.
    if (proposal) recordTrust(context, root, { ...trustedIn(context, root), settings: proposal });
    const configuration = await currentConfiguration(context);
    if (configuration.untrusted.length > 0)
      context.warn("Some of the project's settings are not trusted. See: baton trust");
    const agents = await reportAgents(context.app, configuration);
    const importable = [".nex", ".work"].filter((name) => statOf(join(root, name))?.isDirectory());
    return { written, kept, importable, checks: proposal?.checks ?? [], setup: proposal?.setup ?? null, agents };
  },
});

export const reviewTrust = defineAction({
  summary: "Show the project settings that need trust",
  input: z.object({}),
  callers: ANYONE,
  async run(_input, context) {
    const root = await projectRoot(context);
    const { guarded, problems } = readProject(root);
    for (const problem of problems) context.warn(problem);
    return { items: compareTrust(guarded, trustedIn(context, root)), digest: digestOf(guarded) };
  },
});

export const trust = defineAction({
  summary: "Trust the project settings that were just shown",
  input: z.object({ digest: z.string() }),
  callers: LOCAL_ONLY,
  async run({ digest }, context) {
    const root = await projectRoot(context);
    const { guarded } = readProject(root);
    if (digestOf(guarded) !== digest)
      throw new Refusal("The settings changed while you read them. Run baton trust again.");
    recordTrust(context, root, guarded);
    return { items: compareTrust(guarded, guarded) };
  },
});
