import { describeBase, describeCheck } from "../../core/checks.js";
import { describeCost, dollars, duration, escapeInvisible, listFiles, plural, withNode } from "../../core/format.js";
import { listPriceOf } from "../../core/reducer.js";
import { isBusy, TITLE_CHARS } from "../../core/task.js";
import { type RequestView, type RunView, type TaskView, whyUnchecked } from "../../core/view.js";
import type { CheckResult } from "../../core/workspace.js";
import { renderEnding } from "../../features/accept/text.js";
import { describeWorker } from "../../features/handoff/flow.js";
import { REVIEW_OUTCOMES, type Review } from "../../features/review/flow.js";
import { actionsFor, type NextAction } from "../../presenters/next-actions.js";
import { progressOf } from "../../presenters/progress.js";
import { ADDS_CHECK, requestCard } from "../../presenters/request-card.js";
import { leadRunOf, timeOf } from "../../presenters/runs.js";
import { renderDiff } from "../../text/diff.js";
import {
  columns,
  indent,
  lastLines,
  localTime,
  oneLine,
  type Paint,
  paragraphs,
  plain,
  stateLabel,
} from "../../text/format.js";

const OUTPUT_LINES = 12;

export const stateInWords = (state: TaskView["state"]): string =>
  state === "needs_you" ? "waiting for you" : state.replace("_", " ");

export function titled(title: string, body: string | undefined | null, paint: Paint): string {
  return body ? `${paint("bold", title)}\n${indent(body)}` : "";
}

export function renderRequest(
  request: RequestView,
  paint: Paint,
  showDiff = renderDiff,
  card = requestCard(request),
): string {
  const { title, parts } = card;
  const lines = parts.flatMap((part, index) => {
    if (part.kind === "write") return part.operation.diff ? showDiff(part.operation.diff, paint) : [];
    const text = escapeInvisible(part.text);
    if (part.kind === "option") return `- ${text}`;
    if (part.kind === "check") return paint("yellow", `${ADDS_CHECK}: ${text}`);
    if (part.kind === "remark") return paint("dim", text);
    return index === 0 ? text : `\n${text}\n`;
  });
  return `${paint(["bold", "yellow"], `${title} ${request.id}`)}\n${indent(lines.join("\n"))}`;
}

export function renderCheck(check: CheckResult, paint: Paint): string {
  const { passed, output, durationMs } = check;
  const verdict = passed ? paint("green", "✓ passed") : paint("red", "✗ failed");
  const remarks = [duration(durationMs), describeBase(check)].filter(Boolean).join(", ");
  const line = `${verdict}  ${plain(describeCheck(check))} ${paint("dim", `(${remarks})`)}`;
  return passed || !output.trim() ? line : `${line}\n${indent(lastLines(output, OUTPUT_LINES), "    ")}`;
}

export function warningLines({ warnings, checkEdits }: TaskView): string[] {
  const edits = checkEdits.length > 0 ? [`It edits tests or check settings: ${fileList(checkEdits)}`] : [];
  return [...warnings, ...edits].map((warning) => `! ${plain(warning)}`);
}

export function renderWarnings(task: TaskView, paint: Paint): string {
  return warningLines(task)
    .map((line) => paint("yellow", line))
    .join("\n");
}

function fileList(files: string[], named?: number): string {
  return escapeInvisible(listFiles(files, named));
}

/** The command line that does what a button would. */
function commandFor({ id, requests, kind }: TaskView, { action, input, asks }: NextAction): string {
  const [request] = requests;
  if (request?.kind === "spec")
    return `baton spec ${id} ${action === "allow" ? `approve --revision ${request.revision.number}` : 'clarify "…"'}`;
  if (kind === "debate" && action === "rerun" && asks) return `baton debate --task ${id} "…"`;
  if (action === "accept-many") return `baton accept ${input.tasks?.join(" ")}`;
  if (action.startsWith("pr-")) return `baton pr ${id} ${action.slice("pr-".length)}`;
  const flags = [requests.length > 1 && `--request ${request?.id}`, input.saveOnly && "--save-only", asks && '"…"'];
  return ["baton", action, id, ...flags].filter(Boolean).join(" ");
}

export function renderNext(task: TaskView, paint: Paint): string {
  const { id, state, kind, requests } = task;
  const [primary, alternative] = actionsFor(task).map((action) => action && commandFor(task, action));
  const commands = [
    isBusy(state) && `baton log ${id} --follow`,
    state === "ready" && !task.answersOnly && `baton diff ${id}`,
    task.comments.pending + task.comments.held > 0 && state !== "done" && `baton comments ${id}`,
    primary,
    state === "ready" && kind === "debate" && `baton debate --task ${id} --to-spec`,
    alternative,
    requests[0]?.kind === "spec" && `baton spec ${id} edit`,
  ].filter(Boolean);
  return commands.length > 0 ? `${paint("dim", "Next:")} ${commands.join(paint("dim", "  ·  "))}` : "";
}

function headline(task: TaskView, paint: Paint): string {
  return `${paint("bold", `Task ${task.id}`)}  ${stateLabel(task.state, paint)}  ${task.title}`;
}

function obstacleOf({ obstacle }: TaskView, paint: Paint): string {
  if (!obstacle) return "";
  const { conflicts, checks, leaks = [], hook } = obstacle;
  const lines = [
    conflicts.length > 0 && `Conflicts in ${fileList(conflicts)}`,
    ...checks.map((check) => renderCheck(check, paint)),
    ...leaks.map(({ path, line, kind }) => `A secret (${kind}) at ${escapeInvisible(path)}:${line}`),
    hook && `The ${hook.hook} hook refused it\n${indent(lastLines(hook.output, OUTPUT_LINES))}`,
  ];
  return titled("The last accept was blocked", lines.filter(Boolean).join("\n"), paint);
}

export function renderNeeds(task: TaskView, paint: Paint): string {
  return paragraphs(
    renderWarnings(task, paint),
    ...task.requests.map((request) => renderRequest(request, paint)),
    task.failure && titled(`Failed: ${task.failure.kind}`, plain(task.failure.message), paint),
    task.handoff && task.runs.length === 0 && plain(describeWorker(task.handoff)),
    task.wakeAt && `It waits for ${task.awaits}, and resumes by itself at ${localTime(task.wakeAt)}.`,
    plain([...progressOf(task), ...(task.pullRequest && !task.ending ? [task.pullRequest.url] : [])].join("\n")),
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
export function currentChecks(task: TaskView, paint: Paint): string {
  const unchecked = whyUnchecked(task);
  return unchecked ? titled("Checks", `not checked: ${unchecked}`, paint) : checkList(task.checks, paint);
}

function commitMessage({ state, commitMessage, runs }: TaskView, paint: Paint): string {
  const isDue = state === "ready" && runs.some(({ changedFiles }) => changedFiles.length > 0);
  return isDue ? titled("Commit message", commitMessage && escapeInvisible(commitMessage), paint) : "";
}

function runRow(run: RunView, paint: Paint): string[] {
  const agent = withNode(run.agent, run.node);
  const ending = run.failure ? paint("red", run.failure.kind) : (run.outcome ?? "running");
  const files = plural(run.changedFiles.length, "file");
  return [String(run.number), agent, run.role, run.continuity, ending, timeOf(run), files, describeCost(run)];
}

function renderRace({ race, runs }: TaskView, paint: Paint): string {
  if (!race?.candidates.length) return "";
  const rows = race.candidates.map(({ run, agent, node, added, removed, reason }) => {
    const attempt = runs[run - 1] as RunView;
    const { checks, failure, outcome, costUsd } = attempt;
    return [
      `${run}`,
      plain(withNode(agent, node)),
      run === race.winner ? paint("green", "winner") : failure ? paint("red", "out") : outcome ? "" : "running",
      `${checks.filter(({ passed }) => passed).length} of ${checks.length}`,
      `+${added} -${removed}`,
      timeOf(attempt),
      dollars(costUsd),
      oneLine(reason ?? failure?.message ?? "", 100),
    ];
  });
  return columns([["Run", "Agent", "", "Checks", "Diff", "Time", "Cost"].map((title) => paint("dim", title)), ...rows]);
}

function renderReview({ reviewer, outcome, findings }: Review, paint: Paint): string {
  const lines = findings.flatMap(({ file, line, summary, blocking, command, evidence }) => [
    `${blocking ? paint("red", "blocking") : paint("dim", "advice  ")}  ${escapeInvisible(file)}:${line}  ${plain(summary)}`,
    paint("dim", `          ${blocking ? `Failed: ${escapeInvisible(command ?? "")}` : evidence}`),
  ]);
  return `${paint("bold", `Review by ${plain(reviewer)}`)}: ${REVIEW_OUTCOMES[outcome]}\n${indent(lines.join("\n"))}`.trimEnd();
}

export function renderOpinions(task: TaskView, paint: Paint): string {
  const said = (title: string, text: string): string => `${paint("bold", plain(title))}\n${indent(plain(text))}`;
  const debate = task.debate?.questions.flatMap(({ text, turns, recap }, index) => [
    index > 0 && said("Question", text),
    ...turns.map((turn) => said(`${turn.agent}, round ${turn.round}`, turn.text)),
    recap && said("Recap", recap),
  ]);
  return paragraphs(
    ...(debate ?? []),
    renderRace(task, paint),
    ...task.reviews.map((review) => renderReview(review, paint)),
  );
}

/** Where a task stands and what to do about it, after waiting for it. */
export function renderStatus(task: TaskView, paint: Paint, { withOutcome = true } = {}): string {
  const lead = withOutcome && task.requests.length === 0 ? leadRunOf(task) : undefined;
  return paragraphs(
    headline(task, paint),
    renderNeeds(task, paint),
    outcome(lead, paint),
    lead && currentChecks(task, paint),
    renderOpinions(task, paint),
    commitMessage(task, paint),
    renderNext(task, paint),
  );
}

export function renderTask(task: TaskView, paint: Paint, { withNext = true } = {}): string {
  const lead = leadRunOf(task);
  const guard = lead?.agent === task.agent ? ` (guard: ${lead.guard})` : "";
  const place = `${task.workspace}${task.folder ? `/${task.folder}` : ""}${task.inPlace ? " (in place)" : ""}`;
  const facts = [
    ["Repository", task.repo],
    (!task.ending || task.inPlace) && ["Files", place],
    task.branch && ["Branch", `${task.branch} → ${task.target ?? "(detached)"}`],
    ["Agent", `${task.agent}${guard}, in ${task.mode} mode`],
    ...task.ports.map(({ port, url }) => [`Port ${port}`, url]),
    task.spec?.approved && ["Spec", `revision ${task.spec.approved} is approved`],
    task.budgetUsd && ["Budget", `${dollars(listPriceOf(task.runs) || task.costUsd)} of ${dollars(task.budgetUsd)}`],
  ].filter((row) => Array.isArray(row));
  const subtasks = task.subtasks.map(({ id, state, title }) => [
    String(id),
    stateLabel(state, paint),
    oneLine(title, TITLE_CHARS),
  ]);
  const notes = task.notes.map(({ text, fromAgent }) => `- ${plain(text)}${fromAgent ? " (from an agent)" : ""}`);
  return paragraphs(
    headline(task, paint),
    renderNeeds(task, paint),
    task.request.trim() !== task.title && titled("Request", plain(task.request), paint),
    titled("Subtasks", columns(subtasks), paint),
    titled("Notes", notes.join("\n"), paint),
    outcome(lead, paint),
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
