import { posix } from "node:path";
import * as z from "zod/mini";
import type { Configuration } from "../../config/load.js";
import { describeCheck, isSameCheck } from "../../core/checks.js";
import type { TaskEvent } from "../../core/events.js";
import { endRun, hasUnreadMessage, queue } from "../../core/lifecycle.js";
import type { ToolCall } from "../../core/operation.js";
import { agentOf, labelOf, type Participant } from "../../core/participant.js";
import { withoutSecrets } from "../../core/secrets.js";
import { baseline, leadRun, type Run, runAt, type Snapshot, type Task, workingFolder } from "../../core/task.js";
import type { Ends, Repository, Worktree } from "../../core/workspace.js";
import { revertLeftovers } from "../../engine/checks/checks.js";
import { failureOf } from "../../engine/errors.js";
import { contextForRun, planRunWorktree, removeRunWorktree } from "../../engine/files/run-worktree.js";
import { ensureFiles, gitWorkspaceOf, rewindFiles, takeSnapshot } from "../../engine/files/snapshots.js";
import { openGate } from "../../engine/gate/gate.js";
import { openHooks } from "../../engine/run/hooks.js";
import { askForJson, prepareRun, type RecordedRun, recordParticipantRun } from "../../engine/run/start.js";
import type { Turn } from "../../engine/run/turn.js";
import { withRunSandbox } from "../../engine/sandbox/run-sandbox.js";
import type { StepContext, StepResult } from "../../engine/worker/step-context.js";
import { runShell } from "../../system/shell.js";
import { changedFiles, diffText } from "../../workspace/changes.js";
import { restoreCheckpoint } from "../../workspace/checkpoint.js";
import { checkoutOf, git } from "../../workspace/git.js";
import { ensureWorktree } from "../../workspace/worktree.js";
import { anchorAt } from "../comments/anchors.js";
import type { NewComment } from "../comments/flow.js";
import type { Review, ReviewFinding } from "./flow.js";

const SHAPE = `End with only this JSON. With nothing to report, the list is empty:
{"findings": [{"file": "src/a.ts", "line": 12, "summary": "…", "command": "a shell command that fails now because of this fault, or null"}]}`;
const report = z.object({
  findings: z.array(z.object({ file: z.string(), line: z.int(), summary: z.string(), command: z.nullish(z.string()) })),
});
const DIFF_CHARS = 60_000;
const MAX_FINDINGS = 30;
const EVIDENCE_CHARS = 2000;
/** The sandbox's and the shell's own codes for a command that never ran. */
const NOT_RUN = [125, 126, 127];

/** Runs a finding's command, if the gate lets it through unasked. One that could not run neither passes nor blocks. */
async function reproduce(
  ctx: StepContext,
  { run, sandbox, configuration }: Omit<Turn, "agent" | "model">,
  command: string | null | undefined,
): Promise<Pick<ReviewFinding, "blocking" | "evidence"> & { passed?: true }> {
  if (!command?.trim()) return { blocking: false, evidence: "It came with no command." };
  return withRunSandbox(ctx, { run, sandbox }, async (opened) => {
    const { journal, signal } = ctx;
    const cwd = workingFolder(journal.task());
    const gate = openGate(ctx, run, opened, openHooks(ctx, configuration, signal, run));
    const call: ToolCall = {
      id: "reproduce",
      tool: "bash",
      confinable: true,
      standingAnswer: "deny",
      operations: [{ type: "command", command, cwd }],
    };
    const verdict = await gate.authorize(call, signal);
    if (verdict.type === "deny") return { blocking: false, evidence: "Its command did not pass the gate." };
    const { output, exit } = await runShell(verdict.command ?? command, {
      cwd,
      signal,
      env: withoutSecrets(ctx.env),
      outputChars: EVIDENCE_CHARS,
      track: (pid) => journal.processes.add(pid),
      timeoutMs: configuration.settings.timeouts.checkSeconds * 1000,
    });
    if (exit === "timeout" || NOT_RUN.includes(exit.code ?? 0))
      return { blocking: false, evidence: "Its command did not run to an end." };
    return exit.code === 0
      ? { blocking: false, evidence: "Its command passed.", passed: true }
      : { blocking: true, evidence: output.trim() || "Its command failed." };
  });
}

/** As much of a diff as goes into a prompt. */
export function excerpt(diff: string): string {
  return diff.length > DIFF_CHARS
    ? `${Buffer.from(diff.slice(0, DIFF_CHARS))}\n[The rest of the diff is left out.]`
    : diff;
}

async function inspect(
  ctx: StepContext,
  recorded: RecordedRun,
  files: Snapshot,
  configuration: Configuration,
): Promise<ReviewFinding[]> {
  const { workspace, request } = ctx.journal.task();
  const copy = workspace as Worktree;
  const diff = await diffText(copy.repository, copy.base, files.tree);
  await ensureWorktree(copy, files);
  const turn = await prepareRun(ctx, recorded, configuration);
  const prompt = [
    `Review another engineer's change. The current folder is a throwaway copy that has it, so run whatever helps${turn.checks.length > 0 ? `, such as: ${turn.checks.map(describeCheck).join("; ")}` : ""}. Report real faults, not matters of taste.`,
    "A finding blocks the change only if its command fails on these files and would pass once the fault is fixed. Your own edits and new files are discarded before it runs, so it must stand alone.",
    `# Request\n\n${request}`,
    `<diff>\n${excerpt(diff)}</diff>`,
  ].join("\n\n");
  const { findings } = await askForJson(ctx, turn, prompt, SHAPE, (answer) => report.safeParse(answer).data);

  const tried: ReviewFinding[] = [];
  for (const { command = null, ...finding } of findings.slice(0, MAX_FINDINGS)) {
    // Neither the reviewer's edits nor an earlier command's may be what makes this one fail.
    await restoreCheckpoint(copy, await takeSnapshot(copy, "tried"), files);
    const { blocking, evidence } = await reproduce(ctx, turn, command);
    tried.push({ ...finding, command, blocking, evidence });
  }
  return tried;
}

/** A model may write a path from anywhere, and name a line that the file lacks. The finding is then on the whole file. */
async function placeOf(
  { file, line }: ReviewFinding,
  repository: Repository,
  ends: Ends,
): Promise<Pick<NewComment, "place" | "anchor">> {
  if (!file.trim()) return { place: null };
  const given = posix.normalize(file);
  const endings = (await changedFiles(repository, ends.from, ends.to)).filter((it) => given.endsWith(`/${it}`));
  const at = (path: string, line: number | null) => ({ path, line, endLine: null, side: "new" }) as const;
  for (const path of [given, ...endings.sort((a, b) => b.length - a.length)])
    for (const place of [...(line > 0 ? [at(path, line)] : []), at(path, null)]) {
      const anchor = await anchorAt(repository, ends, place);
      if (anchor) return { place, anchor };
    }
  return { place: at(given, line > 0 ? line : null) };
}

/** Shows a review's findings in the diff. Those that block have gone to the agent; the person decides on the rest. */
export async function findingsAsComments(
  { comments }: Task,
  { reviewer, findings }: Review,
  repository: Repository,
  ends: Ends,
): Promise<TaskEvent[]> {
  const events: TaskEvent[] = [];
  for (const finding of findings) {
    const [{ summary: text, blocking }, { place, anchor }] = [finding, await placeOf(finding, repository, ends)];
    if (comments.some((it) => it.source === "review" && it.text === text && it.place?.path === place?.path)) continue;
    const status = blocking ? "sent" : "held";
    const comment: NewComment = { source: "review", author: reviewer, text, place, anchor, status };
    events.push({ type: "comment.added", comment });
  }
  return events;
}

const describeFinding = ({ file, line, summary, command, evidence }: ReviewFinding): string =>
  `- ${file}:${line}: ${summary}\n  This fails: ${command}\n  <output>\n${evidence}\n  </output>`;

function recorded(review: Review): TaskEvent[] {
  const warnings: Partial<Record<Review["outcome"], string>> = {
    blocked: "Its review found faults that Baton reproduced.",
    unfixed: "A fault that its review found is still there.",
    broke: "The answer to its review made the checks worse and was taken back, so the findings stand.",
  };
  return [
    { type: "review.recorded", review },
    { type: "task.warned", topic: "review", text: warnings[review.outcome] ?? null },
  ];
}

export async function review(whole: StepContext, configuration: Configuration): Promise<StepResult> {
  const { journal, app } = whole;
  await ensureFiles(journal);
  const task = journal.task();
  const [workspace, author, run] = [gitWorkspaceOf(task), leadRun(task), task.runs.length + 1];
  const base = baseline(task) ?? (await git(checkoutOf(workspace), ["rev-parse", "HEAD"]));
  const files = await takeSnapshot(workspace, `run-${run}-reviewed`);
  const aside = planRunWorktree(app, workspace, run, base);
  const started = recordParticipantRun(whole, "review", task.reviewer as Participant, configuration, { aside });
  const ending = (it: Task, failure: Run["failure"]): TaskEvent[] => endRun(it, runAt(it, run), failure);
  const reply = (it: Task): TaskEvent[] => (hasUnreadMessage(it, runAt(it, run)) ? [queue({ role: "work" })] : []);
  try {
    const findings = await inspect(contextForRun(whole, { number: run }), started, files, configuration);
    const blocking = findings.filter((finding) => finding.blocking);
    const outcome = blocking.length === 0 ? "passed" : author ? "sent-back" : "blocked";
    const reviewer = labelOf(task.reviewer as Participant);
    const review: Review = { run, findings, outcome, reviewer, author: author ? agentOf(author) : null };
    const text = `A review found these faults, and Baton has reproduced them:\n${blocking.map(describeFinding).join("\n")}`;
    const facts: TaskEvent[] = blocking.length > 0 ? [{ type: "fact.recorded", text }] : [];
    const comments = await findingsAsComments(task, review, workspace.repository, { from: base, to: files.tree });
    const next = (it: Task): TaskEvent[] => (outcome === "sent-back" ? [queue({ role: "repair" })] : reply(it));
    return (it) => [...ending(it, null), ...recorded(review), ...comments, ...facts, ...next(it)];
  } catch (error) {
    if (!author || whole.signal.aborted) throw error;
    // The change itself is as good as it was.
    const failure = failureOf(app.home, error);
    const text = `It was not reviewed: ${failure.message}`;
    const warning: TaskEvent = { type: "task.warned", topic: "review", text };
    return (it) => [...ending(it, failure), { type: "review.wanted", reviewer: null }, warning, ...reply(it)];
  } finally {
    await journal.processes.end();
    await removeRunWorktree(aside);
  }
}

/** After the author's one answer to a review: keeps it, or returns to the earlier files if the checks got worse. Says whether it did. */
export async function concludeReview(ctx: StepContext, turn: Omit<Turn, "agent" | "model">): Promise<boolean> {
  const { journal } = ctx;
  const task = journal.task();
  const review = task.reviews.find(({ outcome }) => outcome === "sent-back");
  if (!review) return false;
  const { checks, role, after } = runAt(task, turn.run);
  const earlier = leadRun({ ...task, runs: task.runs.slice(0, review.run) })?.checks ?? [];
  const gotWorse = checks.some((check) => !check.passed && earlier.some((it) => isSameCheck(it, check) && it.passed));
  const checkpoint = task.runs[review.run]?.before;
  if (gotWorse && role === "repair" && after && checkpoint) {
    const rewound = await rewindFiles(task, checkpoint, turn.checks);
    const text = "The answer to the review made the checks worse, so Baton put the files back as they were before it.";
    journal.append(rewound, { type: "fact.recorded", text }, ...recorded({ ...review, outcome: "broke" }));
    return true;
  }
  let isFixed = true;
  for (const { command } of review.findings.filter(({ blocking }) => blocking))
    isFixed &&= (await reproduce(ctx, turn, command)).passed === true;
  await revertLeftovers(ctx, task.workspace, task.checkpoint, "the review's commands");
  journal.append(...recorded({ ...review, outcome: isFixed ? "fixed" : "unfixed" }));
  return false;
}
