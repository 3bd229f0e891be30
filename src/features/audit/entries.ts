import type { LoggedEvent } from "../../core/events.js";
import { describeRule } from "../../core/rule.js";

/** One line of a receipt: what happened, who did it, from where, and under which rule. */
export interface AuditEntry extends Pick<LoggedEvent, "seq" | "type" | "actor"> {
  /** Null for what concerns a whole repository. */
  task: number | null;
  at: string;
  text: string;
  rule: string | null;
}

const DECIDED: Record<string, string> = { allow: "Allowed", ask: "Asked", deny: "Denied" };

function describe(event: LoggedEvent): string | undefined {
  switch (event.type) {
    case "task.created":
      return `Created in ${event.choices.mode} mode: ${event.origin.title}`;
    case "task.configured":
      return event.choices?.mode && `Set the mode to ${event.choices.mode}`;
    case "checks.replaced":
      return `Set the task's checks to: ${event.checks.join("; ")}`;
    case "run.started":
      return `Run ${event.run} (${event.role}) started on ${event.agent}`;
    case "run.placed":
      return `Run ${event.run} was sent to the node ${event.node}`;
    case "run.ended":
      return `Run ${event.run} ${event.failure ? `failed (${event.failure.kind})` : "succeeded"}`;
    case "trace.verdict":
      return `${DECIDED[event.decision]}${event.confined && event.decision !== "deny" ? ", in the sandbox" : ""}: ${event.summary}`;
    case "request.opened":
      return `Opened ${event.request.id}: ${event.request.summary}`;
    case "request.answered": {
      const { answer, id, summary } = event;
      if (answer.type === "answer") return `Answered ${id}: ${answer.text}`;
      return answer.type === "allow" ? `Approved ${id}: ${summary}` : `Rejected ${id}: ${answer.reason ?? summary}`;
    }
    case "request.withdrawn":
      return `Withdrew ${event.id}`;
    case "grant.used":
      return `Used the approval ${event.request}`;
    case "grant.ended":
      if (event.how === "finished") return undefined;
      return `The approval ${event.request} ${event.how === "expired" ? "expired unused" : "was used, with an unknown outcome"}`;
    case "spec.revised":
      return `Wrote revision ${event.revision.number} of the spec`;
    case "spec.approved":
      return `Approved revision ${event.revision} of the spec`;
    case "spec.cleared":
      return "Cleared the spec";
    case "run.checked":
    case "trace.checked":
      return `Check ${event.check.passed ? "passed" : "failed"}${event.tree ? ` on tree ${event.tree.slice(0, 10)}` : ""}: ${event.check.command}`;
    case "handoff.changed":
      return event.change.status && `The outside worker is ${event.change.status}`;
    case "conversation.inherited":
      return `${event.conversation.fork ? "Forked" : "Adopted"} the ${event.conversation.agent} conversation ${event.conversation.id}`;
    case "stop.requested":
      return "Asked to stop";
    case "workspace.rewound":
      return `Rewound the files to ${event.checkpoint.ref}`;
    case "pr.opened":
      return `Follows the pull request ${event.pullRequest.url}`;
    case "pr.pushed":
      return `Pushed ${event.commit.slice(0, 10)}`;
    case "pr.changed":
      if (!event.change.autoMerge) return undefined;
      return `Asked to merge ${event.change.autoMerge.slice(0, 10)} once it can be`;
    case "accept.blocked":
      return "Accept was blocked";
    case "task.ended": {
      const { ending } = event;
      if (ending.how === "closed") return "Closed";
      return `Accepted${ending.forced ? " with --force" : ""}${ending.commit ? ` as ${ending.commit.slice(0, 10)}` : ""}`;
    }
    case "task.reopened":
      return event.revertedBy ? `Reverted with ${event.revertedBy.slice(0, 10)}, and reopened` : "Reopened";
    case "task.moved":
      return `Followed its repository to ${event.repository.root}`;
    case "repo.trusted":
      return `Trusted the settings of ${event.repo}: ${event.items.join("; ")}`;
    case "rule.saved":
    case "rule.forgotten":
      return `${event.type === "rule.saved" ? "Saved" : "Forgot"} for ${event.repo}: ${describeRule(event.rule)}`;
    case "task.failedOver":
      return event.failover.reason;
    case "repo.purged":
      return `Purged ${event.repo}, erasing ${event.tasks.length} tasks`;
    case "store.restored": {
      const { backup, lostEntries, recovered, updated } = event;
      const source = backup ? `from the backup of ${backup.at}` : "without a backup";
      const tasks = [...recovered, ...updated].sort((a, b) => a - b).join(", ");
      return `Restored the store ${source}, losing ${lostEntries} entries${tasks && `; recovered from their records: tasks ${tasks}`}`;
    }
    case "device.changed":
      return `The device ${event.device} was ${event.how}`;
    case "access.refused":
      return `Was refused: ${event.action}`;
    default:
      return undefined;
  }
}

/** Undefined for an event that is in the chain but of no interest on a receipt, such as an agent's message. */
export function auditEntry(event: LoggedEvent): AuditEntry | undefined {
  const text = describe(event);
  if (!text) return undefined;
  const { seq, task, at, type, actor } = event;
  const request = event.type === "request.opened" && event.request.kind === "permission" ? event.request : undefined;
  const rule = event.type === "trace.verdict" ? event.rule : (request?.rule ?? null);
  return { seq, task: task || null, at: new Date(at).toISOString(), type, actor, text, rule };
}

const RECEIPT_LINES = 200;

/** For a pull request. Calls that policy allowed are counted, since there may be thousands. */
export function receiptMarkdown(events: LoggedEvent[]): string {
  const notable = events.flatMap((event) =>
    event.type === "trace.verdict" && event.decision !== "deny" ? [] : (auditEntry(event) ?? []),
  );
  const allowed = events.filter((event) => event.type === "trace.verdict" && event.decision === "allow").length;
  const lines = notable.slice(-RECEIPT_LINES).map(({ at, actor, text, rule }) => {
    const line = `${at.slice(0, 19)}Z  ${actor.name} (${actor.surface})  ${text.slice(0, 160)}${rule ? `  [${rule}]` : ""}`;
    return line.replace(/\p{Cc}+/gu, " ");
  });
  const earlier =
    notable.length > RECEIPT_LINES ? ` The ${notable.length - RECEIPT_LINES} earliest entries are left out.` : "";
  // Indented code cannot be closed from within, whatever a command holds.
  return `Calls that policy allowed: ${allowed}.${earlier}\n\n${lines.map((line) => `    ${line}`).join("\n")}`;
}
