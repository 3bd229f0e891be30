import { hash } from "node:crypto";
import { basename } from "node:path";
import * as z from "zod/mini";
import { AGENT_FACTS } from "../../../agents/facts.js";
import { initProject, type Proposal, proposeChecks } from "../../../config/init.js";
import { compareTrust, NOTHING_TRUSTED, readProject, type TrustSnapshot } from "../../../config/trust.js";
import { Refusal } from "../../../core/errors.js";
import { escapeInvisible } from "../../../core/format.js";
import { type ActionContext, ANYONE, defineAction, LOCAL_ONLY } from "../../../engine/actions/action.js";
import { currentConfiguration, projectRoot } from "../../../engine/actions/current-project.js";
import { string, stringOrNull, strings } from "../../../engine/actions/outputs.js";
import { configurationFor } from "../../../engine/configuration.js";
import { TRUSTED } from "../../../engine/storage.js";
import { columns, indent, paragraphs } from "../../../text/format.js";
import { findEntries } from "../../../workspace/dependencies/discovery.js";
import { stampOf } from "../../../workspace/dependencies/ecosystems.js";
import { findRepository } from "../../../workspace/repository.js";
import { agentReport, renderAgents, reportAgents } from "../../agents/reports.js";
import { importableFolders } from "../../import/source-folder.js";
import { offerImport } from "../../policy/importable.js";

const trustItems = z.array(
  z.object({
    kind: string,
    name: z.optional(string),
    label: string,
    value: string,
    status: z.enum(["new", "removed", "trusted"]),
  }),
);

/** Ties a person's yes to exactly what they were shown. */
function digestOf(snapshot: TrustSnapshot): string {
  return hash("sha256", JSON.stringify(snapshot));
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

/** Whether each task will get a copy of the Node packages that are installed at the root. */
async function copiesPackages({ app, configFile }: ActionContext, root: string): Promise<boolean> {
  const { settings } = configurationFor(app, { repo: root, configFile });
  if (!settings.dependencies.copy || !(await findRepository(root))) return false;
  const entries = await findEntries({ root }, {}, app.home.worktrees);
  return entries.some((it) => ["node_modules", ".pnp.cjs"].includes(it.path) && stampOf(it, it.from) !== undefined);
}

async function propose(context: ActionContext, root: string): Promise<Proposal> {
  const proposal = proposeChecks(root);
  const isSetupNeedless = proposal.setup !== undefined && (await copiesPackages(context, root));
  // `sandbox.setup` stays, so that a setup command that is added later is confined too.
  return isSetupNeedless ? { ...proposal, setup: undefined } : proposal;
}

export const init = defineAction({
  name: "init",
  summary: "Write .baton/ with project documents and proposed checks",
  input: z.object({}),
  output: z.object({
    written: strings,
    kept: strings,
    importable: strings,
    checks: strings,
    setup: stringOrNull,
    dev: stringOrNull,
    agents: z.array(agentReport),
  }),
  access: LOCAL_ONLY,
  command: {
    usage: "init",
    help: { group: "Set up", example: "baton init" },
    flags: [{ spec: "--import", help: "import a .nex or .work folder without asking" }],
  },
  needsRepository: true,
  async run(_input, context) {
    const root = await projectRoot(context);
    const { written, kept, proposal } = initProject(root, await propose(context, root));
    // Only what it wrote is trusted: a manifest that came with the repository still waits.
    if (proposal) recordTrust(context, root, { ...trustedIn(context, root), settings: proposal });
    const configuration = await currentConfiguration(context);
    if (configuration.untrusted.length > 0)
      context.warn("Some of the project's settings are not trusted. See: baton trust");
    offerImport(context, configuration);
    const agents = await reportAgents(context.app, configuration);
    const importable = importableFolders(root).map((path) => basename(path));
    const { checks = [], setup = null, dev = null } = proposal ?? {};
    return { written, kept, importable, checks, setup, dev, agents };
  },
  text: ({ written, kept, checks, setup, dev, agents }, paint) => {
    const proposed = [
      ...checks.map((check) => `check: ${check}`),
      ...(setup ? [`setup: ${setup} (confined)`] : []),
      ...(dev ? [`dev: ${dev}`] : []),
    ];
    const isReady = agents.some((agent) => agent.available);
    return paragraphs(
      [written.length > 0 && `Wrote ${written.join(", ")}`, kept.length > 0 && `Kept ${kept.join(", ")}`]
        .filter(Boolean)
        .join("\n"),
      proposed.length > 0 && `Proposed, and trusted:\n${indent(escapeInvisible(proposed.join("\n")))}`,
      renderAgents(agents, paint),
      isReady
        ? 'Next: baton new "what you want done"'
        : "No agent is ready. Set one up as above, then run: baton doctor",
    );
  },
});

export const reviewTrust = defineAction({
  name: "review-trust",
  summary: "Show the project settings that need trust",
  input: z.object({}),
  output: z.object({ items: trustItems, digest: string }),
  access: ANYONE,
  readOnly: true,
  async run(_input, context) {
    const root = await projectRoot(context);
    const { guarded, problems } = readProject(root, AGENT_FACTS);
    for (const problem of problems) context.warn(problem);
    return { items: compareTrust(guarded, trustedIn(context, root)), digest: digestOf(guarded) };
  },
  text: ({ items }, paint) => {
    const rows = items.map(({ kind, label, value, status }) => {
      const contents = status === "new" ? `\n${indent(escapeInvisible(value.replaceAll("\r\n", "\n")), "    ")}` : "";
      const shown = kind === "file" ? contents : escapeInvisible(value);
      return [paint(status === "trusted" ? "dim" : "yellow", status), escapeInvisible(label), shown];
    });
    return columns(rows) || "This repository's settings run no code, so there is nothing to trust.";
  },
});

export const trust = defineAction({
  name: "trust",
  summary: "Trust the project settings that were just shown",
  input: z.object({ digest: z.string() }),
  output: z.object({ items: trustItems }),
  access: LOCAL_ONLY,
  command: {
    usage: "trust",
    help: { group: "Set up", example: "baton trust", summary: "Review and trust the project settings that run code" },
    flags: [{ spec: "-y, --yes", help: "trust them without asking" }],
  },
  needsRepository: true,
  async run({ digest }, context) {
    const root = await projectRoot(context);
    const { guarded } = readProject(root, AGENT_FACTS);
    if (digestOf(guarded) !== digest)
      throw new Refusal("The settings changed while you read them. Run baton trust again.");
    recordTrust(context, root, guarded);
    return { items: compareTrust(guarded, guarded) };
  },
  text: ({ items }) => (items.length > 0 ? "Trusted." : ""),
});
