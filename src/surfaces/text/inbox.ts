import { basename } from "node:path";
import { duration, withNode } from "../../core/format.js";
import { TITLE_CHARS } from "../../core/task.js";
import type { TaskSummary } from "../../core/view.js";
import { groupInbox } from "../../presenters/inbox.js";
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
    ...(task.checkEdits.length > 0 && !task.evidence ? [paint("dim", "It edits tests or check settings.")] : []),
  ];
}

export function renderInbox(tasks: TaskSummary[], paint: Paint): string {
  const severalRepos = new Set(tasks.map((task) => task.repo)).size > 1;
  const rowsOf = (task: TaskSummary): string[][] => {
    const lead = [
      paint("bold", String(task.id)),
      stateLabel(task.state, paint),
      ...(severalRepos ? [oneLine(basename(task.repo), 20)] : []),
      paint("dim", withNode(task.agent, task.node)),
      paint("dim", duration(Date.now() - Date.parse(task.updatedAt))),
    ];
    const title = oneLine(task.title, TITLE_CHARS);
    return [[...lead, title], ...details(task, paint).map((detail) => [...lead.map(() => ""), detail])];
  };
  const groups = groupInbox(tasks).map(({ title, tasks }) => ({ title, rows: tasks.flatMap(rowsOf) }));
  // One table, so that the columns line up across the groups.
  const lines = columns(groups.flatMap(({ rows }) => rows)).split("\n");
  const blocks = groups.map(({ title, rows }) => [
    ...(title ? [paint("bold", oneLine(title, DETAIL_CHARS))] : []),
    ...lines.splice(0, rows.length),
  ]);
  return blocks.map((block) => block.join("\n")).join("\n\n");
}
