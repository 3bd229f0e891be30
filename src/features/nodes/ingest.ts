import { Refusal } from "../../core/errors.js";
import { BATON, type TaskEvent } from "../../core/events.js";
import { runAt, type Task } from "../../core/task.js";
import type { Worktree } from "../../core/workspace.js";
import type { App } from "../../engine/app.js";
import { checksOf, configurationFor } from "../../engine/configuration.js";
import { journalForRun } from "../../engine/files/run-worktree.js";
import { ensureFiles, recordChanges, takeSnapshot } from "../../engine/files/snapshots.js";
import { returnRun } from "../../engine/run/remote.js";
import type { Journal } from "../../engine/worker/step-context.js";
import { withTaskLock } from "../../engine/worker/task-lock.js";
import { unpackBundle } from "../../workspace/bundle.js";
import { restoreCheckpoint } from "../../workspace/checkpoint.js";
import { currentTree } from "../../workspace/files.js";
import { type ReportedEvent, report, reportedEvent } from "./report-format.js";
import { changePlacement, isOnNode, recallRun } from "./scheduler.js";
import { PLACEMENTS, type Placement } from "./storage.js";

/** Only the tree's id and objects come from the node. Git refuses a tree that reaches outside, and the refs are home's own. */
async function ingestFiles(app: App, journal: Journal, run: number, tree: string, bundle?: Uint8Array): Promise<void> {
  await ensureFiles(journal);
  const task = journal.task();
  const worktree = task.workspace as Worktree;
  if (bundle) await unpackBundle(worktree.repository, bundle);
  const present = await currentTree(worktree);
  if (present === tree && task.runs[run - 1]?.after?.tree === tree) return;
  if (present !== task.checkpoint?.tree && present !== tree) {
    const { ref } = await takeSnapshot(worktree, `put-aside-${Date.now()}`);
    const text = `Files were edited here while the run was on a node. ${ref} keeps them.`;
    journal.append({ type: "trace.notice", run, text });
  }
  if (present !== tree) await restoreCheckpoint(worktree, { tree: present }, { tree });
  await recordChanges(journal, run, checksOf(task, configurationFor(app, task)));
}

/** What one event of a node means for the task. It can touch only its own run, requests and approvals. */
function admit(task: Task, id: string, { run, requests }: Placement, event: ReportedEvent): TaskEvent[] {
  const { isBegun, after } = runAt(task, run);
  const only = (isFit: boolean): TaskEvent[] => (isFit ? [{ ...event, run } as TaskEvent] : []);
  switch (event.type) {
    case "slot.taken":
      return isBegun ? [] : [{ type: "run.begun", run }];
    case "run.ended":
      return returnRun(task, run, event.failure);
    case "run.checked":
      return only(event.tree === after?.tree);
    case "request.opened": {
      const { request } = event;
      const isFit = request.id.replace(/-\d+$/, "") === id.replace(/.*\./, "") && !requests.includes(request.id);
      if (isFit) requests.push(request.id);
      return isFit ? [{ type: "request.opened", request: { ...request, run } }] : [];
    }
    case "request.withdrawn":
      return only(task.requests.some((it) => it.id === event.id && it.run === run));
    case "grant.used":
    case "grant.ended":
      return only(
        task.grants.some((it) => it.request === event.request && (it.run === run || !task.runs[run - 1]?.aside)),
      );
    default:
      return only(true);
  }
}

/** Takes in a report of a node. Events that came before, and all from a run that is no longer that node's, are dropped. */
export async function ingestReport(
  app: App,
  signal: AbortSignal,
  message: unknown,
  node: string,
  bundle?: Uint8Array,
): Promise<void> {
  const { db, tasks } = app.store;
  const { data } = report.safeParse(message);
  if (!data) throw new Refusal("It is no report.");
  const { id, tree } = data;
  const placement = app.store.collection(PLACEMENTS).get(id);
  if (placement?.node !== node || !isOnNode(app, placement)) return;
  const { task, run, received } = placement;
  const events = data.events.filter(({ seq }) => seq > received);
  if (events.length < data.events.length && events.length === 0) return;

  if (tree) {
    const require = (): void => {
      if (!isOnNode(app, placement)) throw new Refusal("Its run has ended here.");
    };
    await withTaskLock({ app, actor: BATON, signal }, { task, purpose: "rewind", require }, ({ journal }) =>
      ingestFiles(app, journal.task().runs[run - 1]?.aside ? journalForRun(journal, run) : journal, run, tree, bundle),
    ).catch((error) => {
      if (!(error instanceof Refusal)) throw error;
      const problem = `The files from ${node} could not be taken in. ${error.message}`;
      recallRun(app, placement, { kind: "crashed", message: problem });
    });
  }
  db.write(() => {
    for (const event of events.flatMap((it) => reportedEvent.safeParse(it).data ?? [])) {
      tasks.update(task, { ...BATON, surface: `node ${node}` }, (it) =>
        it.away.includes(run) ? admit(it, id, placement, event) : [],
      );
    }
    changePlacement(app, id, { received: events.at(-1)?.seq ?? received, requests: placement.requests });
  });
}
