import { RunFailure } from "../../core/failure.js";
import { openApp } from "../../engine/app.js";
import { generalVariables } from "../../engine/environment/task-environment.js";
import { scheduleAfterUpgrade } from "../../engine/worker/scheduler.js";
import { work } from "../../engine/worker/worker.js";
import { backUpIfDue } from "../../features/backups/daily.js";
import * as features from "../../features/index.js";
import type { Claim } from "../../store/claims.js";
import { sameProcess, thisProcess } from "../../system/process-table.js";

const app = openApp(process.env, features);
const task = Number(process.argv[2]);
if (app.store.environments.has(task)) app.sharedEnv = generalVariables(app.env);

const interrupt = new AbortController();
for (const signal of ["SIGTERM", "SIGINT", "SIGHUP"]) {
  const message = `Its worker was ended by ${signal}. The files are as it left them.`;
  process.on(signal, () => interrupt.abort(new RunFailure({ kind: "interrupted", message })));
}

async function serve(claim: Claim): Promise<void> {
  backUpIfDue(app, { onlyIfQuick: true });
  await work(app, claim, interrupt.signal);
  await scheduleAfterUpgrade(app, interrupt.signal);
  // A large store waits until now, so that no task is held up by it.
  if (!interrupt.signal.aborted) backUpIfDue(app);
}

async function main(): Promise<void> {
  if (process.argv[3] === "preview")
    return (await import("../../features/preview/serve.js")).servePreview(app, task, interrupt.signal);
  // Taking the write lock waits out the transaction in which the parent records this process's claim.
  const claim = app.store.db.write(() => app.store.claims.of(task), { durable: false });
  if (claim && sameProcess(claim.owner, thisProcess())) await serve(claim);
}

void main().then(() => process.exit(0));
