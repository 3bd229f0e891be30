import { BATON } from "../../core/events.js";
import type { PublishedPort } from "../../core/hosts.js";
import { type App, TASK_VARIABLE } from "../../engine/app.js";
import { taskVariables } from "../../engine/checks/project-command.js";
import { liveConfiguration } from "../../engine/configuration.js";
import { taskEnvironment } from "../../engine/environment/task-environment.js";
import { explainError } from "../../engine/errors.js";
import { hostPolicyOf, sandboxFor } from "../../engine/sandbox/sandbox.js";
import { ProcessFamily } from "../../system/process-family.js";
import { sameProcess, thisProcess } from "../../system/process-table.js";
import { describeExit, keepTail, startProgram, tieToThisProcess } from "../../system/program.js";
import { assignPort } from "../../system/sandbox/inbound.js";
import { recordPorts } from "./records.js";
import { PREVIEWS } from "./storage.js";

const OUTPUT_CHARS = 2000;

/** Returns how it ended, if that was by itself. */
async function runDevCommand(app: App, id: number, command: string, signal: AbortSignal): Promise<string | undefined> {
  const { db, tasks } = app.store;
  const task = tasks.get(id);
  const { repo, workspace, folder } = task;
  const env = { BROWSER: "none", ...taskEnvironment(app, id), [TASK_VARIABLE]: String(id) };
  const notice = (text: string): unknown => tasks.append(id, BATON, [{ type: "trace.notice", text }]);
  const configuration = liveConfiguration(app, () => tasks.get(id), notice);
  const hostPolicy = () => hostPolicyOf(configuration(), tasks.get(id).approved);
  const owner = { app, env, id, repo, workspace, folder, hostPolicy, notice, warnBlocked: () => undefined };
  const sandbox = await sandboxFor(owner, configuration().settings);

  const publish = (ports: PublishedPort[]): void => recordPorts(app, id, ports);
  const variables = taskVariables(env, workspace);
  const [argv, cwd] = [["/bin/sh", "-c", command], workspace.path];
  const program = sandbox.fault
    ? await startProgram(argv, { cwd, env: { ...env, ...variables, PORT: String(await assignPort(signal, publish)) } })
    : await sandbox.forCheck({ command, workspace, variables }, publish)(argv, { cwd, env });
  tieToThisProcess(program);
  const processes = new ProcessFamily();
  processes.add(program.pid);
  // Its input stays open, since some dev servers take its end for the signal to stop.
  const output = keepTail([program.child.stdout, program.child.stderr], OUTPUT_CHARS);
  const taskEnded = db.changes.until(() => tasks.get(id).ending !== null, signal).catch(() => undefined);
  const exit = await Promise.race([program.exited, taskEnded.then(() => undefined)]);
  await processes.end();
  return exit && !signal.aborted ? `${command} ${describeExit(exit)}.\n${output()}`.trim() : undefined;
}

/** The body of a preview's worker. */
export async function servePreview(app: App, id: number, signal: AbortSignal): Promise<void> {
  const { db, tasks } = app.store;
  const previews = app.store.collection(PREVIEWS);
  // Taking the write lock waits out the transaction in which the parent records this process.
  const preview = db.write(() => previews.get(id), { durable: false });
  if (!preview || !sameProcess(preview.process, thisProcess())) return;
  const ending = await runDevCommand(app, id, preview.command, signal).catch((error) => explainError(app.home, error));
  db.write(() => {
    recordPorts(app, id, []);
    if (ending === undefined) return previews.remove(id);
    previews.set(id, { ...preview, ending: app.secrets.redact(ending) });
    tasks.append(id, BATON, [{ type: "trace.notice", text: `The preview has ended: ${ending}` }]);
  });
}
