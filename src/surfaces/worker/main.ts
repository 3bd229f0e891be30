import { RunFailure } from "../../domain/failure.js";
import { backUpIfDue } from "../../runner/daily-backup.js";
import { dispatchAfterUpgrade } from "../../runner/dispatch.js";
import { openBaton } from "../../runner/installation.js";
import { generalVariables } from "../../runner/variables.js";
import { work } from "../../runner/worker.js";
import type { Claim } from "../../store/claims.js";
import { sameProcess, thisProcess } from "../../system/process-table.js";

const baton = openBaton(process.env);
const task = Number(process.argv[2]);
if (baton.store.environments.has(task)) baton.sharedEnv = generalVariables(baton.env);

const interrupt = new AbortController();
for (const signal of ["SIGTERM", "SIGINT", "SIGHUP"]) {
  const message = `Its worker was ended by ${signal}. The files are as it left them.`;
  process.on(signal, () => interrupt.abort(new RunFailure({ kind: "interrupted", message })));
}

async function serve(claim: Claim): Promise<void> {
  backUpIfDue(baton, { onlyIfQuick: true });
  await work(baton, claim, interrupt.signal);
  await dispatchAfterUpgrade(baton, interrupt.signal);
  // A large store waits until now, so that no task is held up by it.
  if (!interrupt.signal.aborted) backUpIfDue(baton);
}

// Taking the write lock waits out the transaction in which the parent records this process's claim.
const claim = baton.store.db.write(() => baton.store.claims.of(task), { durable: false });
if (claim && sameProcess(claim.owner, thisProcess())) void serve(claim).then(() => process.exit(0));
