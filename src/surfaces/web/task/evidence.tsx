import type { JSX } from "preact";
import { escapeInvisible, listFiles } from "../../../core/format.js";
import { type TaskView, whyUnchecked } from "../../../core/view.js";
import { describeWorker } from "../../../features/handoff/flow.js";
import { progressOf } from "../../../presenters/progress.js";
import { withButtons } from "../../../presenters/remedies.js";
import { Advice } from "../attempt.js";
import { Checks, Output } from "../parts.js";

/** Where the task stands, and what is in its way. */
export function Evidence({ task }: { task: TaskView }): JSX.Element {
  const { conflicts = [], leaks = [], hook, checks = task.state === "ready" ? task.checks : [] } = task.obstacle ?? {};
  const unchecked = whyUnchecked(task);
  return (
    <>
      {task.handoff && task.runs.length === 0 && <p class="muted">{describeWorker(task.handoff)}</p>}
      {task.failure && <p class="keep-lines">{withButtons(task.failure.message, task)}</p>}
      {task.wakeAt && (
        <p>
          It waits for {task.awaits}, and resumes at {new Date(task.wakeAt).toLocaleString()}.
        </p>
      )}
      {progressOf(task).map((line) => (
        <Advice key={line} text={line} />
      ))}
      {conflicts.length > 0 && (
        <p class="bad">The last accept met conflicts in {escapeInvisible(conflicts.join(", "))}.</p>
      )}
      {leaks.map(({ path, line, kind }) => (
        <p key={path + line} class="bad">
          A secret ({kind}) at {path}:{line} blocks it.
        </p>
      ))}
      {hook && (
        <details class="fold" open>
          <summary>
            <span class="bad">The {hook.hook} hook refused it</span>
          </summary>
          <Output text={hook.output} />
        </details>
      )}
      <Checks checks={checks} />
      {checks.length === 0 && unchecked && <p class="muted">Not checked: {unchecked}.</p>}
      {task.checkEdits.length > 0 && (
        <details class="fold">
          <summary class="warning">
            It edits tests or check settings: {escapeInvisible(listFiles(task.checkEdits, 1))}
          </summary>
          <pre>{task.checkEdits.map(escapeInvisible).join("\n")}</pre>
        </details>
      )}
      {task.warnings.map((warning) => (
        <Advice key={warning} kind="warning" text={warning} />
      ))}
    </>
  );
}
