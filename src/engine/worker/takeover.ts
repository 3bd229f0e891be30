import type { Failure } from "../../core/failure.js";
import { traitsOf } from "../../core/flow.js";
import { failWork } from "../../core/lifecycle.js";
import type { Claim } from "../../store/claims.js";
import { thisProcess } from "../../system/process-table.js";
import type { App } from "../app.js";
import { explainError } from "../errors.js";
import { journalForRun, removeCandidate, removeRunWorktree } from "../files/run-worktree.js";
import { hasFiles, recordChanges } from "../files/snapshots.js";
import { agentGitFor } from "../sandbox/agent-git.js";
import { type Journal, openJournal } from "./step-context.js";

const WORKER_DIED: Failure = {
  kind: "interrupted",
  message: "Its worker process ended unexpectedly, or the machine restarted. The files are as it left them.",
};

/** Takes over a dead owner's claim, ends what it left running, and records how far it got. */
export async function takeOverClaim(app: App, dead: Claim): Promise<void> {
  const features = await Promise.all(Object.values(app.features).flatMap((it) => it.crashRecovery?.() ?? []));
  for (const feature of features) if (!(await feature.waitForLeftovers(app, app.store.tasks.get(dead.task)))) return;
  const claim = app.store.claims.takeOver(dead, thisProcess());
  if (!claim) return;
  const journal = openJournal(app, claim);
  await journal.processes.end();
  try {
    await savePartialWork(app, journal);
    for (const feature of features) await feature.recover(journal);
  } catch (error) {
    journal.append({ type: "trace.notice", text: explainError(app.home, error) });
  }
  if (claim.purpose === "work") journal.conclude((task) => failWork(task, WORKER_DIED), { isLeaving: true });
  // Whoever is stopping an accept waits to hear that it has ended.
  else journal.release((task) => (task.stopping ? [{ type: "accept.abandoned", reason: "It was stopped." }] : []));
}

/** The worker may have died in a command that had stashed or committed. The files are saved whatever comes of this. */
async function saveAgentGit(app: App, journal: Journal): Promise<void> {
  const { id, workspace } = journal.task();
  if (workspace.kind !== "worktree" || !hasFiles({ workspace })) return;
  await agentGitFor(app.home, app.env, id, workspace)
    .copyToWorktree()
    .catch((error) => journal.append({ type: "trace.notice", text: explainError(app.home, error) }));
}

async function savePartialWork(app: App, journal: Journal): Promise<void> {
  for (const { number, role, after, aside } of journal.task().runs.filter(({ outcome }) => outcome === null)) {
    await saveAgentGit(app, journalForRun(journal, number));
    if (!after) await recordChanges(journalForRun(journal, number), number);
    if (aside) await (traitsOf(role).throwaway ? removeRunWorktree(aside) : removeCandidate(journal, aside));
  }
}
