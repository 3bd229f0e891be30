import { Refusal } from "../core/errors.js";
import { type Actor, isTrace, type TaskCreated, type TaskEvent } from "../core/events.js";
import { flows } from "../core/flow.js";
import { apply, createTask } from "../core/reducer.js";
import { OPEN_STATES, type Step, stateOf, type Task, type TaskState } from "../core/task.js";
import { alertFor } from "../core/view.js";
import type { Database } from "./database.js";
import type { Environments } from "./environments.js";
import type { EventLog } from "./event-log.js";
import { upgradeTask } from "./migrations.js";
import type { Spending } from "./spending.js";
import type { TaskRecords } from "./task-records.js";

/** For a query on tasks. Unlike `state != 'done'`, it can use the index. */
export const IS_OPEN = `state IN (${OPEN_STATES.map((it) => `'${it}'`).join(", ")})`;

/** These carry only what programs printed, which never has to be exact. */
const OUTPUT_EVENTS: TaskEvent["type"][] = [
  "run.checked",
  "run.reported",
  "run.described",
  "run.cutOff",
  "run.ended",
  "task.failed",
  "accept.blocked",
  "accept.checked",
];

const isOutput = ({ type }: TaskEvent): boolean =>
  OUTPUT_EVENTS.includes(type) || flows().some((flow) => flow.outputEvents?.includes(type));

const parseTask = (document: string): Task => upgradeTask(JSON.parse(document));

interface RunAway {
  task: number;
  run: number;
  node: string;
}

/** A run changes its task many times. Its record needs only what a restore could not work out from the files. */
function isWorthRecording(before: Task, task: Task): boolean {
  const fields = ["hasSlot", "workspace", "checkpoint", "inputs", "requests", "grants", "choices", "next"] as const;
  return !task.hasSlot || task.runs.length !== before.runs.length || fields.some((it) => task[it] !== before[it]);
}

/** The tasks projection. Every change to it is an event, appended in the same transaction. */
export class Tasks {
  /** Called in the transaction of each change to a task. It may change other tasks, or that one again. */
  onChange: ((before: Task, after: Task) => void) | undefined;
  /** A run and its followers read their task many times for each change to it. */
  #lastFound: { document: string; task: Task } | undefined;
  readonly #sweep = (): void => this.environments.sweep();

  constructor(
    private readonly db: Database,
    private readonly log: EventLog,
    private readonly spending: Spending,
    private readonly environments: Environments,
    private readonly records: TaskRecords,
  ) {}

  /** Callers may be given the same object, so none may change it. */
  find(id: number): Task | undefined {
    const document = this.db.sql<string>("SELECT document FROM tasks WHERE id = ?").pluck().get(id);
    if (document === undefined) return undefined;
    if (this.#lastFound?.document !== document) this.#lastFound = { document, task: parseTask(document) };
    return this.#lastFound.task;
  }

  get(id: number): Task {
    const task = this.find(id);
    if (!task) throw new Refusal(`There is no task ${id}. See the tasks with: baton list --all`);
    return task;
  }

  newRequestId(prefix = "r"): string {
    return `${prefix}${this.db.count("request")}`;
  }

  counts(): Partial<Record<TaskState, number>> {
    const select = this.db.sql<[TaskState, number]>("SELECT state, count(*) FROM tasks GROUP BY state");
    return Object.fromEntries(select.raw().all());
  }

  inStates(states: readonly TaskState[], limit = -1): Task[] {
    return states.flatMap((state) => this.#select("WHERE state = ? ORDER BY id DESC LIMIT ?", state, limit));
  }

  /** The open tasks in which a field, named by its JSON path, is set and not false. */
  openWith(path: string, limit = -1): Task[] {
    // Searching the text for the key spares parsing most documents.
    const key = `"${path.split(".").at(-1)}"`;
    return this.#select(`WHERE ${IS_OPEN} AND instr(document, ?) AND document ->> ? != 0 LIMIT ?`, key, path, limit);
  }

  /** Whether any task with this value in a field is at work, or waits only for a slot or a time. */
  isAnyActive(path: string, value: number): boolean {
    const select = `SELECT 1 FROM tasks WHERE has_slot AND document ->> :path = :value
      UNION ALL SELECT 1 FROM tasks WHERE state IN ('queued', 'working') AND document ->> :path = :value
        AND (document ->> '$.next' IS NOT NULL OR json_array_length(document, '$.away') > 0)
        AND document ->> '$.next.isHeld' IS NOT 1
      LIMIT 1`;
    return this.db.sql(select).get({ path, value }) !== undefined;
  }

  /** The task whose step comes just before this turn in its lane. */
  before({ lane, rank }: NonNullable<Step["turn"]>): Task | undefined {
    return this.#select(
      `WHERE state IN ('queued', 'working') AND document ->> '$.next.turn.lane' = ? AND document ->> '$.next.turn.rank' < ?
      ORDER BY document ->> '$.next.turn.rank' DESC LIMIT 1`,
      lane,
      rank,
    )[0];
  }

  queuedIds(): number[] {
    return this.db.sql<number>("SELECT id FROM tasks WHERE state = 'queued'").pluck().all();
  }

  /** The first queued task that its limits leave room for. */
  nextToStart(): Task | undefined {
    return this.#select(
      `AS waiting WHERE state = 'queued'
      AND id NOT IN (SELECT task FROM claims WHERE purpose != 'work')
      AND json_array_length(document, '$.away') = 0
      AND document ->> '$.next.isHeld' IS NOT 1
      AND ifnull(document ->> '$.next.notBefore', 0) <= ?
      AND (SELECT count(*) FROM tasks WHERE has_slot) < document ->> '$.scheduling.parallel.total'
      AND (SELECT count(*) FROM tasks WHERE has_slot AND repo = waiting.repo) < document ->> '$.scheduling.parallel.repo'
      ORDER BY document ->> '$.next.turn.rank' NULLS LAST, id LIMIT 1`,
      Date.now(),
    )[0];
  }

  /** A task that waits for a time, with no worker to wake it. */
  nextUnattended(): Task | undefined {
    return this.#select(
      "WHERE state = 'queued' AND document ->> '$.next.notBefore' AND id NOT IN (SELECT task FROM claims) LIMIT 1",
    )[0];
  }

  /** The runs that are on a node, or waiting for one. */
  runsAway(): RunAway[] {
    const select = `SELECT tasks.id AS task, away.value AS run, document ->> format('$.runs[%d].node', away.value - 1) AS node
                    FROM tasks, json_each(document, '$.away') AS away
                    WHERE state IN ('queued', 'working', 'needs_you') ORDER BY task, run`;
    return this.db.sql<RunAway>(select).all();
  }

  inRepository(repo: string): Task[] {
    return this.#select("WHERE repo = ? ORDER BY id", repo);
  }

  /** The tasks whose state nobody has been told of. Each is handed out once. */
  takeUnannounced(): Task[] {
    if (this.#select("WHERE alert_due LIMIT 1").length === 0) return [];
    const take = this.db.sql<string>("UPDATE tasks SET alert_due = 0 WHERE alert_due RETURNING document").pluck();
    return this.db.write(() => take.all(), { durable: false }).map(parseTask);
  }

  create(describe: (id: number) => TaskCreated, actor: Actor): Task {
    return this.db.write(() => {
      const [id, at] = [this.db.count("task"), Date.now()];
      // A creation that was rolled back may have left one under this number.
      this.environments.drop(id);
      return this.#insert(id, describe(id), actor, at);
    });
  }

  /** Makes a task as its record has it, under its own number. */
  reinstate(task: Task, actor: Actor): void {
    const { id, kind, title, request, repo, workspace, checks, attachments, choices, scheduling } = task;
    const origin = { kind, title, request, repo, workspace, checks, attachments };
    this.db.write(() => {
      if (!this.find(id))
        this.#insert(id, { type: "task.created", origin, choices, scheduling }, actor, task.createdAt);
      // A field that the record lacks has been cleared since the backup.
      const cleared = Object.fromEntries(Object.keys(this.get(id)).map((field) => [field, undefined]));
      this.append(id, actor, [{ type: "task.restored", state: { ...cleared, ...task } }]);
    });
  }

  #insert(id: number, event: TaskCreated, actor: Actor, at: number): Task {
    const task = createTask(id, event, at);
    this.log.append(id, event, actor, at);
    this.db.sql("INSERT INTO tasks VALUES (?, ?, ?, 0, 0, ?)").run(id, task.repo, stateOf(task), JSON.stringify(task));
    this.records.note(id);
    return task;
  }

  /** Appends what `decide` makes of the task, with nobody able to change it in between. */
  update(id: number, actor: Actor, decide: (task: Task) => TaskEvent[]): Task {
    return this.db.write(() => {
      const before = this.get(id);
      const at = Date.now();
      let task = before;
      for (const event of decide(before)) {
        const redacted = this.log.append(id, event, actor, at);
        const folded = isOutput(event) ? redacted : event;
        if (!isTrace(folded)) task = apply(task, folded, actor, at);
        if (event.type !== "run.usage") continue;
        const { run, usage, model } = event;
        const agent = task.runs[run - 1]?.agent ?? "";
        this.spending.add({ repo: task.repo, task: id, run, agent, usage, model }, at);
      }
      if (task === before) return task;
      this.#save(before, task, actor);
      this.onChange?.(before, task);
      return task;
    });
  }

  /** Appends events that do not depend on the task's state. Traces skip the projection altogether. */
  append(id: number, actor: Actor, events: TaskEvent[]): void {
    if (!events.every(isTrace)) {
      this.update(id, actor, () => events);
      return;
    }
    this.db.write(() => {
      for (const event of events) this.log.append(id, event, actor, Date.now());
    });
  }

  #save(before: Task, task: Task, actor: Actor): void {
    // A person needs no alert about what they have just done themselves.
    const alertDue = actor.kind === "baton" && JSON.stringify(alertFor(task)) !== JSON.stringify(alertFor(before));
    this.db
      .sql("UPDATE tasks SET repo = ?, state = ?, has_slot = ?, alert_due = alert_due OR ?, document = ? WHERE id = ?")
      .run(task.repo, stateOf(task), Number(task.hasSlot), Number(alertDue), JSON.stringify(task), task.id);
    if (isWorthRecording(before, task)) this.records.note(task.id);
    if (task.ending) this.db.afterCommit(this.#sweep);
  }

  #select(clause: string, ...values: unknown[]): Task[] {
    const select = this.db.sql<string>(`SELECT document FROM tasks ${clause}`).pluck();
    return select.all(...values).map(parseTask);
  }
}
