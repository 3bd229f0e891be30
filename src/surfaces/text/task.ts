import { describeBase, describeCheck } from "../../core/checks.js";
import { dollars, duration, escapeInvisible, listFiles, plural, withNode } from "../../core/format.js";
import { type RequestView, type RunView, type TaskView, whyUnchecked } from "../../core/view.js";
import type { CheckResult } from "../../core/workspace.js";
import { renderEnding } from "../../features/accept/text.js";
import { describeWorker } from "../../features/handoff/flow.js";
import { type NextVerb, nextActions } from "../../presenters/next-actions.js";
import { renderDiff } from "../../text/diff.js";
import { columns, indent, lastLines, localTime, type Paint, paragraphs, plain, stateLabel } from "../../text/format.js";
import { renderOpinions } from "./opinions.js";

const OUTPUT_LINES = 12;
const REQUEST_TITLES = { permission: "Permission", decision: "Question", spec: "Spec", handoff: "Handoff" };

function titled(title: string, body: string | undefined | null, paint: Paint): string {
  return body ? `${paint("bold", title)}\n${indent(body)}` : "";
}

export function renderRequest(request: RequestView, paint: Paint, showDiff = renderDiff): string {
  const heading = paint(["bold", "yellow"], `${REQUEST_TITLES[request.kind]} ${request.id}`);
  const lines = [escapeInvisible(request.summary)];
  if (request.kind === "decision") lines.push(...request.options.map((option) => `- ${escapeInvisible(option)}`));
  if (request.kind === "handoff" && request.details) lines.push("", escapeInvisible(request.details));
  if (request.kind === "permission") {
    for (const operation of request.operations) {
      if (operation.type === "write" && operation.diff) lines.push(showDiff(operation.diff, paint));
    }
    const isCommand = request.operations.some(({ type }) => type === "command");
    const where = request.confined ? " It will run in the sandbox." : " It will run with no sandbox.";
    lines.push(paint("dim", plain(request.reason) + (isCommand ? where : "")));
  }
  if (request.kind === "spec") {
    const { text, checks, missingSections } = request.revision;
    lines.push(
      "",
      escapeInvisible(text.trim()),
      "",
      ...checks.map((check) => paint("yellow", `Approving adds the check: ${escapeInvisible(check)}`)),
    );
    if (missingSections.length > 0) lines.push(paint("dim", `It has no section for: ${missingSections.join(", ")}.`));
  }
  return `${heading}\n${indent(lines.join("\n"))}`;
}

export function renderCheck(check: CheckResult, paint: Paint): string {
  const { passed, output, durationMs } = check;
  const verdict = passed ? paint("green", "✓ passed") : paint("red", "✗ failed");
  const remarks = [duration(durationMs), describeBase(check)].filter(Boolean).join(", ");
  const line = `${verdict}  ${plain(describeCheck(check))} ${paint("dim", `(${remarks})`)}`;
  return passed || !output.trim() ? line : `${line}\n${indent(lastLines(output, OUTPUT_LINES), "    ")}`;
}

export function renderWarnings(task: TaskView, paint: Paint): string {
  const edits = task.checkEdits.length > 0 ? [`It edits tests or check settings: ${fileList(task.checkEdits)}`] : [];
  return [...task.warnings, ...edits].map((warning) => paint("yellow", `! ${plain(warning)}`)).join("\n");
}

function fileList(files: string[], named?: number): string {
  return escapeInvisible(listFiles(files, named));
}

export function renderNext(task: TaskView, paint: Paint): string {
  const request = task.requests.length > 1 ? ` --request ${task.requests[0]?.id}` : "";
  const tails: Partial<Record<NextVerb, string>> = {
    allow: request,
    reject: request,
    answer: `${request} "…"`,
    log: " --follow",
    rerun: task.state === "ready" && !task.obstacle ? ' "…"' : "",
  };
  if (task.requests[0]?.kind === "spec") {
    const commands = [`approve --revision ${task.requests[0].revision.number}`, 'clarify "…"', "edit"];
    return nextLine(
      commands.map((verb) => `baton spec ${task.id} ${verb}`),
      paint,
    );
  }
  if (task.debate && task.state === "ready") {
    return nextLine(
      [`baton debate --task ${task.id} "…"`, `baton debate --task ${task.id} --to-spec`, `baton close ${task.id}`],
      paint,
    );
  }
  const actions: NextVerb[] = [...(task.state === "ready" ? ["diff" as const] : []), ...nextActions(task)];
  const commands = actions.map((action) => `baton ${action} ${task.id}${tails[action] ?? ""}`);
  return nextLine(commands, paint);
}

function nextLine(commands: string[], paint: Paint): string {
  return commands.length > 0 ? `${paint("dim", "Next:")} ${commands.join(paint("dim", "  ·  "))}` : "";
}

function headline(task: TaskView, paint: Paint): string {
  return `${paint("bold", `Task ${task.id}`)}  ${stateLabel(task.state, paint)}  ${task.title}`;
}

function obstacleOf({ obstacle }: TaskView, paint: Paint): string {
  const conflicts = obstacle?.conflicts.length ? [`Conflicts in ${fileList(obstacle.conflicts)}`] : [];
  const checks = obstacle?.checks.map((check) => renderCheck(check, paint)) ?? [];
  const leaks =
    obstacle?.leaks?.map(({ path, line, kind }) => `A secret (${kind}) at ${escapeInvisible(path)}:${line}`) ?? [];
  const hook = obstacle?.hook
    ? [`The ${obstacle.hook.hook} hook refused it`, indent(lastLines(obstacle.hook.output, OUTPUT_LINES))]
    : [];
  return titled("The last accept was blocked", [...conflicts, ...checks, ...leaks, ...hook].join("\n"), paint);
}

function needs(task: TaskView, paint: Paint): string {
  return paragraphs(
    renderWarnings(task, paint),
    ...task.requests.map((request) => renderRequest(request, paint)),
    task.failure && titled(`Failed: ${task.failure.kind}`, plain(task.failure.message), paint),
    task.handoff && task.runs.length === 0 && plain(describeWorker(task.handoff)),
    task.wakeAt && `It waits for a limit to lift, and resumes by itself at ${localTime(task.wakeAt)}.`,
    obstacleOf(task, paint),
    renderEnding(task),
  );
}

function outcome(run: RunView | undefined, paint: Paint, named?: number): string {
  return paragraphs(
    titled("Result", run?.result && plain(run.result), paint),
    run && titled(`Changed by run ${run.number}`, fileList(run.changedFiles, named), paint),
  );
}

const checkList = (checks: CheckResult[], paint: Paint): string =>
  titled("Checks", checks.map((check) => renderCheck(check, paint)).join("\n"), paint);

/** For the files as they are now, which need not be those of the last run. */
function currentChecks(task: TaskView, paint: Paint): string {
  const unchecked = whyUnchecked(task);
  return unchecked ? titled("Checks", `not checked: ${unchecked}`, paint) : checkList(task.checks, paint);
}

function commitMessage({ state, commitMessage, runs }: TaskView, paint: Paint): string {
  const isDue = state === "ready" && runs.some(({ changedFiles }) => changedFiles.length > 0);
  return isDue ? titled("Commit message", commitMessage && escapeInvisible(commitMessage), paint) : "";
}

function runRow(run: RunView, paint: Paint): string[] {
  const ending = run.failure ? paint("red", run.failure.kind) : (run.outcome ?? "running");
  const took = duration((run.endedAt ? Date.parse(run.endedAt) : Date.now()) - Date.parse(run.startedAt));
  const files = plural(run.changedFiles.length, "file");
  return [
    String(run.number),
    withNode(run.agent, run.node),
    run.role,
    run.continuity,
    ending,
    took,
    files,
    dollars(run.costUsd),
  ];
}

/** Where a task stands and what to do about it, after waiting for it. */
export function renderStatus(task: TaskView, paint: Paint, { withOutcome = true } = {}): string {
  const last = withOutcome && task.requests.length === 0 ? task.runs[(task.leadRun ?? 0) - 1] : undefined;
  return paragraphs(
    headline(task, paint),
    needs(task, paint),
    outcome(last, paint),
    last && currentChecks(task, paint),
    renderOpinions(task, paint),
    commitMessage(task, paint),
    renderNext(task, paint),
  );
}

export function renderTask(task: TaskView, paint: Paint, { withNext = true } = {}): string {
  const branch = task.branch ? [["Branch", `${task.branch} → ${task.target ?? "(detached)"}`]] : [];
  const place =
    task.ending && !task.inPlace
      ? []
      : [["Files", `${task.workspace}${task.folder ? `/${task.folder}` : ""}${task.inPlace ? " (in place)" : ""}`]];
  const last = task.runs[(task.leadRun ?? 0) - 1];
  const guard = last?.agent === task.agent ? ` (guard: ${last.guard})` : "";
  const spec = task.spec?.approved ? [["Spec", `revision ${task.spec.approved} is approved`]] : [];
  const facts = [
    ["Repository", task.repo],
    ...place,
    ...branch,
    ["Agent", `${task.agent}${guard}, in ${task.mode} mode`],
    ...spec,
    ...(task.budgetUsd ? [["Budget", `${dollars(task.costUsd)} of ${dollars(task.budgetUsd)}`]] : []),
  ];
  const notes = task.notes.map(({ text, fromAgent }) => `- ${plain(text)}${fromAgent ? " (from an agent)" : ""}`);
  return paragraphs(
    headline(task, paint),
    needs(task, paint),
    task.request.trim() !== task.title && titled("Request", plain(task.request), paint),
    titled("Notes", notes.join("\n"), paint),
    outcome(last, paint),
    currentChecks(task, paint),
    renderOpinions(task, paint),
    commitMessage(task, paint),
    titled("Runs", columns(task.runs.map((run) => runRow(run, paint))), paint),
    columns(facts.map(([label = "", value = ""]) => [paint("dim", label), plain(value)])),
    withNext && renderNext(task, paint),
  );
}

export function renderRun(run: RunView & { task: number; brief: string | null }, paint: Paint): string {
  const { usage } = run;
  const tokens = usage && `${usage.inputTokens} in (${usage.cachedTokens} cached), ${usage.outputTokens} out`;
  return paragraphs(
    `${paint("bold", `Task ${run.task}, run`)} ${runRow(run, paint).join("  ")}`,
    titled("Agent", `${run.agent}${run.model ? ` (${plain(run.model)})` : ""}: ${run.routing}`, paint),
    run.failure && titled(`Failed: ${run.failure.kind}`, plain(run.failure.message), paint),
    outcome(run, paint, run.changedFiles.length),
    checkList(run.checks, paint),
    titled("Tokens", tokens, paint),
    run.brief && `${paint("bold", "Brief")}\n${plain(run.brief)}`,
  );
}
