import type { LoggedEvent } from "../../core/events.js";
import { activeRun, type Run, runAt, type Task } from "../../core/task.js";
import type { Worktree } from "../../core/workspace.js";
import type { App } from "../../engine/app.js";
import { makeBundle } from "../../workspace/bundle.js";
import { currentTree } from "../../workspace/files.js";
import { commitAsBaton, git } from "../../workspace/git.js";
import { unfinishedTasks } from "./assignments.js";
import type { NodeConnection } from "./connection.js";
import { fromNode, type Report } from "./protocol.js";
import { reportedEvent } from "./report-format.js";
import { ASSIGNMENTS, type AssignedTask } from "./storage.js";

const BATCH = 200;
const CHECKPOINT_MS = 5000;

/** A bundle with just what the tree adds to the task's base, which home has. */
async function bundleOf({ repository, base, key }: Worktree, tree: string): Promise<Buffer | undefined> {
  const ref = `refs/baton/${key}/reported`;
  const commit = await commitAsBaton(repository, tree, [base], "Files");
  await git(repository, ["update-ref", ref, commit]);
  return makeBundle(repository, [ref], [base]);
}

/** Sends home what the copies' logs hold, in order, with the files as they change. */
export class Reporter {
  readonly #files = new Map<string, { tree?: string; at: number }>();

  constructor(
    readonly app: App,
    readonly link: NodeConnection,
    readonly node: string,
  ) {}

  /** Says whether anything was sent. */
  async round(): Promise<boolean> {
    let didSend = false;
    for (const [id, copy] of unfinishedTasks(this.app)) didSend = (await this.#report(id, copy)) || didSend;
    return didSend;
  }

  async #treeToSend(id: string, task: Task, { after }: Run, events: LoggedEvent[]): Promise<string | undefined> {
    const last = this.#files.get(id) ?? { tree: task.checkpoint?.tree, at: performance.now() };
    this.#files.set(id, last);
    if (events.some(({ type }) => type === "run.changed")) return after?.tree;
    const isDue =
      events.some(({ type }) => type === "request.opened") ||
      (task.hasSlot && performance.now() - last.at > CHECKPOINT_MS);
    // During the setup and the checks, the files hold more than the change.
    if (!isDue || after || !activeRun(task)?.briefed.context) return undefined;
    last.at = performance.now();
    // The agent may remove a file while git reads it. The next round tries again.
    const tree = await currentTree(task.workspace as Worktree).catch(() => undefined);
    return tree === last.tree ? undefined : tree;
  }

  async #report(id: string, copy: AssignedTask): Promise<boolean> {
    const { db, log, tasks } = this.app.store;
    const [task, events] = db.read((): [Task, LoggedEvent[]] => {
      const found: LoggedEvent[] = [];
      for (const event of log.read(copy.task, copy.reported)) if (found.push(event) === BATCH) break;
      return [tasks.get(copy.task), found];
    });
    const tree = await this.#treeToSend(id, task, runAt(task, copy.run), events);
    if (events.length === 0 && !tree) return false;
    const reported = events.at(-1)?.seq ?? copy.reported;
    const report: Report = {
      id,
      tree,
      events: events.flatMap(({ seq, ...event }) => (reportedEvent.safeParse(event).success ? { seq, ...event } : [])),
    };
    if (tree || report.events.length > 0)
      await this.link.send(
        fromNode(this.node),
        `${id} ${reported} ${tree}`,
        report,
        tree ? await bundleOf(task.workspace as Worktree, tree) : undefined,
      );
    if (tree) this.#files.set(id, { tree, at: performance.now() });
    const isOver = events.some(({ type }) => type === "run.ended");
    if (isOver) this.#files.delete(id);
    const assignments = this.app.store.collection(ASSIGNMENTS);
    db.write(() => assignments.get(id) && assignments.set(id, { ...copy, reported, isOver }), { durable: false });
    return true;
  }
}
