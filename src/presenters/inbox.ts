import type { TaskSummary } from "../core/view.js";

export interface InboxGroup<Task extends TaskSummary> {
  /** Undefined for tasks that belong to no group. */
  title?: string;
  tasks: Task[];
}

/** Gathers each batch, and the landing queue in its order. `tasks` come most urgent first, and a group stands where its first one did. */
export function groupInbox<Task extends TaskSummary>(tasks: Task[]): InboxGroup<Task>[] {
  const groups: InboxGroup<Task>[] = [];
  const named = new Map<string | number, InboxGroup<Task>>();
  for (const task of tasks) {
    const [key, title] = task.queueRank === null ? [task.batch?.id, task.batch?.name] : ["queue", "Landing queue"];
    const last = groups.at(-1);
    const known = key === undefined ? (last?.title === undefined ? last : undefined) : named.get(key);
    const group = known ?? { title, tasks: [] };
    if (!known) groups.push(group);
    if (key !== undefined) named.set(key, group);
    group.tasks.push(task);
  }
  named.get("queue")?.tasks.sort((a, b) => (a.queueRank ?? 0) - (b.queueRank ?? 0));
  return groups;
}

/** A chat or a debate that is only waiting for someone to say more. A chat with a worktree still has a change to land. */
export function isIdleConversation({ kind, state, failure, inPlace }: TaskSummary): boolean {
  const isAtRest = state === "ready" || (state === "failed" && failure?.kind === "stopped");
  return isAtRest && (kind === "debate" || (kind === "chat" && inPlace));
}
