import { hash, randomUUID } from "node:crypto";
import * as z from "zod/mini";
import { Refusal, UsageError } from "../../core/errors.js";
import { BATON, type TaskEvent } from "../../core/events.js";
import { queue } from "../../core/lifecycle.js";
import { isExternal, type Task } from "../../core/task.js";
import { type Action, type ActionContext, ANYONE, defineAction } from "../../engine/actions/action.js";
import { text, textList } from "../../engine/actions/fields.js";
import { boolean, number, numberOrNull, string, stringOrNull } from "../../engine/actions/outputs.js";
import { configurationFor } from "../../engine/configuration.js";
import { confirmAgent, defaultAgent } from "../../engine/run/routing.js";
import { repositoryNamed } from "../repos/registry.js";
import { prepareTask } from "../tasks/create.js";
import { withdrawApprovals } from "./leases.js";
import { offerEvents, openRequest } from "./offer.js";
import { BUNDLE_TASKS, LEASES, type Lease } from "./storage.js";

export const MAX_HANDOFF_BYTES = 256 * 1024;

const bundle = z.object({
  version: z.literal(1, "must be 1, the only one that this Baton reads"),
  repository: text,
  spec: text,
  done: textList,
  remaining: textList,
  questions: textList,
  risks: textList,
  conversation: z.optional(z.object({ agent: text, id: z.string().check(z.regex(/^\w[\w-]{0,99}$/)) })),
});

/** What a worker is told after each call. */
const status = z.object({
  binding: string,
  expiresAt: string,
  sequence: number,
  task: numberOrNull,
  /** `stop`: the person has stopped, closed or taken over the task. */
  instruction: z.enum(["continue", "stop"]),
  answers: z.array(
    z.object({ request: string, answer: z.looseObject({ type: z.enum(["allow", "reject", "answer"]) }) }),
  ),
});
type LeaseStatus = z.output<typeof status>;

function leaseStatus({ app: { store } }: ActionContext, id: string, lease: Lease): LeaseStatus {
  const { sequence, task } = lease;
  const present = task ? store.tasks.find(task) : undefined;
  const isOver = task !== undefined && (!present || !isExternal(present) || present.ending || present.failure);
  const answers = task ? store.log.answers(task).map(({ id, answer }) => ({ request: id, answer })) : [];
  const instruction = isOver ? "stop" : "continue";
  const expiresAt = new Date(lease.expiresAt).toISOString();
  return { binding: id, expiresAt, sequence, task: task ?? null, instruction, answers };
}

function held({ app: { store } }: ActionContext, id: string): Lease {
  const binding = store.collection(LEASES).get(id);
  if (!binding) throw new Refusal("There is no such binding. Bind first.");
  const hasFinished = store.tasks.find(binding.task ?? 0)?.handoff?.status === "completed";
  if (binding.expiresAt < Date.now() && !hasFinished) throw new Refusal("Its lease has expired. Bind again.");
  return binding;
}

function renew(context: ActionContext, id: string, binding: Lease): LeaseStatus {
  const renewed = { ...binding, expiresAt: Date.now() + binding.leaseSeconds * 1000 };
  context.app.store.collection(LEASES).set(id, renewed);
  return leaseStatus(context, id, renewed);
}

/** Runs `record` in one transaction. Its `change` makes the binding's task if there is none yet. */
async function withTask<T>(
  context: ActionContext,
  id: string,
  record: (binding: Lease, change: (decide: (task: Task) => TaskEvent[]) => number) => T,
): Promise<T> {
  const { db, tasks } = context.app.store;
  const { worker, repo, title } = held(context, id);
  const create = await prepareTask(context, {
    text: `Carry on the work that ${worker} began.`,
    title,
    cwd: repo,
    configFile: context.configFile,
    inPlace: true,
    opening: (_task, configuration) => [
      { type: "task.configured", choices: { agent: defaultAgent(configuration) } },
      { type: "handoff.changed", change: { worker, status: "busy" } },
    ],
  });
  return db.write(() => {
    const binding = held(context, id);
    return record(binding, (decide) => {
      if (leaseStatus(context, id, binding).instruction === "stop")
        throw new Refusal(`Task ${binding.task} has been stopped, closed or taken over, so it takes nothing more.`);
      return tasks.update(binding.task ?? create().task.id, { ...BATON, name: worker, surface: "handoff" }, decide).id;
    });
  });
}

const bind = defineAction({
  name: "bind",
  summary: "Take a lease as a worker outside Baton",
  input: z.object({
    worker: z.string().check(z.regex(/^[\w .@-]{1,60}$/, "must be a short name")),
    repository: text,
    title: z.optional(text),
    leaseSeconds: z._default(z.number().check(z.minimum(1), z.maximum(86_400)), 120),
  }),
  output: status,
  access: ANYONE,
  run({ worker, repository, title, leaseSeconds }, context) {
    const repo = repositoryNamed(context.app, repository).path;
    const lease = { worker, repo, title: title || `Work by ${worker}`, leaseSeconds, expiresAt: 0, sequence: 0 };
    return renew(context, randomUUID(), lease);
  },
});

const heartbeat = defineAction({
  name: "heartbeat",
  summary: "Renew the lease, and hear the person's answers",
  input: z.object({ binding: text }),
  output: status,
  access: ANYONE,
  run: ({ binding }, context) => context.app.store.db.write(() => renew(context, binding, held(context, binding))),
});

const report = defineAction({
  name: "events",
  summary: "Report progress, a blocker, a step that needs approval, or completion",
  input: z.object({
    binding: text,
    sequence: z.int().check(z.positive()),
    type: z.enum(["progress", "blocker", "approval", "completed"]),
    text,
  }),
  output: z.extend(status, { duplicate: boolean, request: stringOrNull }),
  access: ANYONE,
  run: ({ binding: id, sequence, type, text }, context) =>
    withTask(context, id, (binding, change) => {
      if (sequence <= binding.sequence) return { ...renew(context, id, binding), duplicate: true, request: null };
      if (sequence > binding.sequence + 1)
        throw new Refusal(`Event ${sequence} is out of order. The next must be ${binding.sequence + 1}.`);
      const asked =
        type === "blocker"
          ? openRequest(context.app, text, { kind: "decision", question: { text, options: [] } })
          : type === "approval" && openRequest(context.app, text, { kind: "handoff", about: "approval" });
      const task = change((it) => {
        if (it.handoff?.status === "completed")
          throw new Refusal("This event is out of order: the worker has reported completion.");
        if (asked) return [asked];
        const progress: TaskEvent = { type: "handoff.changed", change: { progress: text } };
        if (type === "progress") return [progress];
        const completed: TaskEvent = { type: "handoff.changed", change: { status: "completed" } };
        const start = it.handoff?.taken ? [queue({ role: "work" })] : [];
        return [progress, completed, ...withdrawApprovals(it), ...start];
      });
      const request = asked ? asked.request.id : null;
      return { ...renew(context, id, { ...binding, task, sequence }), duplicate: false, request };
    }),
});

const handOver = defineAction({
  name: "bundle",
  summary: "Offer the work to Baton",
  input: z.object({ binding: text, bundle }),
  output: z.extend(status, { duplicate: boolean }),
  access: ANYONE,
  run: ({ binding: id, bundle }, context) =>
    withTask(context, id, (binding, change) => {
      const { app, configFile } = context;
      const { tasks } = app.store;
      const { worker, repo } = binding;
      if (repositoryNamed(app, bundle.repository).path !== repo)
        throw new UsageError("The bundle names another repository than the binding does.");
      const digest = hash("sha256", JSON.stringify({ ...bundle, repository: repo }));
      const earlier = tasks.find(app.store.collection(BUNDLE_TASKS).get(digest) ?? 0);
      if (earlier) {
        const renewed = renew(context, id, { ...binding, task: binding.task ?? earlier.id });
        return { ...renewed, task: earlier.id, duplicate: true };
      }

      const { conversation } = bundle;
      const agent =
        conversation && confirmAgent(conversation.agent, configurationFor(app, { repo, configFile }), app.env);
      const task = change((it) => {
        if (it.handoff?.bundle) throw new Refusal(`Task ${it.id} already has a bundle. For other work, bind again.`);
        const inherit: TaskEvent[] = agent
          ? [
              { type: "task.configured", choices: { agent: agent.id } },
              // The worker may well keep its own interface open on the conversation.
              { type: "conversation.inherited", conversation: { agent: agent.id, id: conversation.id, fork: true } },
            ]
          : [];
        return [...inherit, ...offerEvents(app, worker, bundle)];
      });
      app.store.collection(BUNDLE_TASKS).set(digest, task);
      return { ...renew(context, id, { ...binding, task }), duplicate: false };
    }),
});

/** What a worker can do, each at /handoff/NAME. */
export const WORKER_ACTIONS: Action[] = [bind, heartbeat, report, handOver];
