import { basename } from "node:path";
import { duration, withNode } from "../../core/format.js";
import type { TaskSummary } from "../../core/view.js";
import { progressOf } from "../../presenters/progress.js";
import { columns, localTime, oneLine, type Paint, stateLabel } from "../../text/format.js";

const DETAIL_CHARS = 100;

/** What the person needs to know before they open the task. */
function details(task: TaskSummary, paint: Paint): string[] {
  if (task.state === "done") return [];
  const line = (text: string): string => oneLine(text, DETAIL_CHARS);
  return [
    ...task.requests.map((request) => paint("yellow", line(request.summary))),
    ...(task.failure ? [paint("dim", line(task.failure.message))] : []),
    ...(task.wakeAt ? [paint("dim", `It waits for ${task.awaits}, and resumes at ${localTime(task.wakeAt)}.`)] : []),
    ...progressOf(task).map((it) => paint("dim", line(it))),
    ...(task.obstacle ? [paint("dim", "The last accept was blocked.")] : []),
    ...(task.untrusted ? [paint("yellow", "The project's checks or other settings are skipped: baton trust")] : []),
    ...(task.checkEdits.length > 0 ? [paint("dim", "It edits tests or check settings.")] : []),
  ];
}

export function renderInbox(tasks: TaskSummary[], paint: Paint): string {
  const severalRepos = new Set(tasks.map((task) => task.repo)).size > 1;
  const rows = tasks.flatMap((task) => {
    const lead = [
      paint("bold", String(task.id)),
      stateLabel(task.state, paint),
      ...(severalRepos ? [oneLine(basename(task.repo), 20)] : []),
      paint("dim", withNode(task.agent, task.node)),
      paint("dim", duration(Date.now() - Date.parse(task.updatedAt))),
    ];
    return [[...lead, task.title], ...details(task, paint).map((detail) => [...lead.map(() => ""), detail])];
  });
  return columns(rows);
}
