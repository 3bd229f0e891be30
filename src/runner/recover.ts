import type { Failure } from "../domain/failure.js";
import { failWork } from "../domain/lifecycle.js";
import type { Claim } from "../store/claims.js";
import { thisProcess } from "../system/process-table.js";
import { journalAside, removeAside, removeCandidate } from "./aside.js";
import { explainFault } from "./faults.js";
import type { Baton } from "./installation.js";
import { type Journal, openJournal } from "./journal.js";
import { settleLanding, untilMoved } from "./landing.js";
import { recordChanges } from "./snapshots.js";

const WORKER_DIED: Failure = {
  kind: "interrupted",
  message: "Its worker process ended unexpectedly, or the machine restarted. The files are as it left them.",
};

/** Takes over a dead owner's claim, ends what it left running, and records how far it got. */
export async function recover(baton: Baton, dead: Claim): Promise<void> {
  if (!(await untilMoved(baton, baton.store.tasks.get(dead.task)))) return;
  const claim = baton.store.claims.takeOver(dead, thisProcess());
  if (!claim) return;
  const journal = openJournal(baton, claim);
  await journal.processes.end();
  await keepWhatWasDone(journal).catch((error) =>
    journal.append({ type: "trace.notice", text: explainFault(baton.home, error) }),
  );
  journal.release((task) => {
    if (claim.purpose === "work") return failWork(task, WORKER_DIED);
    // Whoever is stopping an accept waits to hear that it has ended.
    return task.stopping ? [{ type: "accept.abandoned", reason: "It was stopped." }] : [];
  });
}

async function keepWhatWasDone(journal: Journal): Promise<void> {
  for (const { number, role, after, aside } of journal.task().runs.filter(({ outcome }) => outcome === null)) {
    if (!after) await recordChanges(journalAside(journal, number), number);
    if (aside) await (role === "candidate" ? removeCandidate(journal, aside) : removeAside(aside));
  }
  await settleLanding(journal, "It was interrupted before the branch moved.");
}
