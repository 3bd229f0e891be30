import { dollars, escapeInvisible, plural, withNode } from "../../core/format.js";
import { type RequestView, type RunView, type TaskView, whyUnchecked } from "../../core/view.js";
import { renderEnding } from "../../features/accept/text.js";
import { progressOf } from "../../presenters/progress.js";
import { ADDS_CHECK, type CardPart, requestCard } from "../../presenters/request-card.js";
import { leadRunOf } from "../../presenters/runs.js";
import { renderDiff } from "../../text/diff.js";
import { plain, unpainted } from "../../text/format.js";
import { renderOpinions, stateInWords, warningLines } from "../text/task.js";
import type { Outgoing } from "./delivery.js";
import { fromMarkdown } from "./markdown.js";
import { type Content, code, codeBlock, cutBefore, join, type RichText, styled, titled } from "./rich-text.js";

// How a task and its requests read in Telegram.

const RESULT_CHARS = 6000;

type Text = Pick<Outgoing, "body" | "file" | "overflow">;

function runFacts({ state }: TaskView, run: RunView): string {
  const ending = run.failure
    ? `failed (${run.failure.kind})`
    : (run.outcome ?? (state === "needs_you" ? "waits for you" : "working"));
  const totals = run.outcome ? [plural(run.changedFiles.length, "file"), dollars(run.costUsd)] : [];
  return [`Run ${run.number}`, withNode(run.agent, run.node), run.role, ending, ...totals].join(" · ");
}

export const runText = (task: TaskView, run: RunView): string =>
  `Task ${task.id}: ${task.title}\n${runFacts(task, run)}`;

function partText(part: CardPart): Content {
  if (part.kind === "write") return codeBlock(renderDiff(part.operation.diff ?? "", unpainted), "diff");
  const text = escapeInvisible(part.text);
  switch (part.kind) {
    case "code":
      return codeBlock(text);
    case "markdown":
      return fromMarkdown(text);
    case "option":
      return `• ${text}`;
    case "check":
      return join([`${ADDS_CHECK}: `, code(text)]);
    case "remark":
      return styled("italic", text);
    case "text":
      return text;
  }
}

export function requestText(request: RequestView): RichText {
  const { title, parts } = requestCard(request);
  const spaced = parts.map((part, at) => {
    const isInList = part.kind === "option" && parts[at - 1]?.kind === "option";
    const text = join([partText(part)]);
    return text.text && join([isInList ? "\n" : "\n\n", text]);
  });
  return join([`${title} ${request.id}`, ...spaced]);
}

/** A long result is cut short and goes whole as a file, so that the checks below it stay in view. */
export function resultText(result: string, ...after: (Content | false | null | undefined)[]): Text {
  const text = plain(result);
  const start = text.slice(0, cutBefore(text, 0, RESULT_CHARS));
  const file = start.length < text.length ? { name: "result.md", text } : undefined;
  const rest = file && styled("italic", "The rest is in result.md, above.");
  return { body: join([fromMarkdown(start), rest, ...after], "\n\n"), file };
}

/** What a task has come to, with all that bears on accepting it. */
export function outcomeText(task: TaskView): Text {
  const { debate, commitMessage } = task;
  if (debate) return resultText(debate.questions.at(-1)?.recap ?? "");
  const unchecked = whyUnchecked(task);
  const checks = task.checks.map(({ command, passed }) => join([passed ? "✓ " : "✗ ", code(plain(command))]));
  const opinions = renderOpinions(task, unpainted);
  return resultText(
    leadRunOf(task)?.result ?? "",
    progressOf(task).join("\n"),
    unchecked ? `Not checked: ${unchecked}.` : join(checks, "\n"),
    commitMessage && titled("Commit message", codeBlock(escapeInvisible(commitMessage))),
    codeBlock(opinions),
    ...warningLines(task),
  );
}

export function detailsText(task: TaskView): Text & { heading: string } {
  const { id, state, title, request, requests, failure, notes, runs } = task;
  const outcome = outcomeText(task);
  const history = runs.map((run) => runFacts(task, run));
  const body = [
    title,
    request.trim() !== title && titled("Request", plain(request)),
    notes.length > 0 && titled("Notes", notes.map(({ text }) => `• ${plain(text)}`).join("\n")),
    ...requests.map(requestText),
    failure && titled(`Failed: ${failure.kind}`, plain(failure.message)),
    outcome.body,
    join([task.pullRequest?.url, renderEnding(task)], "\n"),
    join(history, "\n"),
  ];
  return { ...outcome, heading: `Task ${id} is ${stateInWords(state)}`, body: join(body, "\n\n") };
}
