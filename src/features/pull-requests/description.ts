import { describeCheck } from "../../core/checks.js";
import { leadRun, type Task } from "../../core/task.js";
import type { CheckResult, Repository } from "../../core/workspace.js";
import type { App } from "../../engine/app.js";
import { paragraphs } from "../../text/format.js";
import { gitList, gitOutput } from "../../workspace/git.js";
import { receiptMarkdown } from "../audit/entries.js";

/** GitHub refuses a description over 65,536 characters. These leave room for the receipt. */
const [SUMMARY_CHARS, TEMPLATE_CHARS] = [6000, 10_000];
const [REPORT_START, REPORT_END] = ["<!-- baton report -->", "<!-- /baton report -->"];

const TEMPLATE_FOLDERS = [".github/", ".gitea/", ".forgejo/", ".gitlab/merge_request_templates/", "docs/", "."];
const TEMPLATE = /(^|\/)pull_request_template(\.md|\.txt)?$|^\.gitlab\/merge_request_templates\/default\.md$/i;
const SUMMARY_HEADING = /^(?:#{1,6} |\*\*).*\b(description|summary|overview|what|changes?)\b.*$/im;
/** The comments under a heading say what to write there, and the text goes after them. */
const GUIDANCE = /^(\s*<!--[\s\S]*?-->)*/;

/** An agent's or a person's words, safe to post: with no secret, and no way to forge one of Baton's hidden marks. */
export function forPosting({ secrets }: App, text: string): string {
  const safe = secrets.redact(text).replaceAll("<!--", "&lt;!--");
  return safe.length > SUMMARY_CHARS ? `${Buffer.from(safe.slice(0, SUMMARY_CHARS))}…` : safe;
}

/** The template that the forge would offer. It is read from the base, so the change cannot supply its own. */
export async function readTemplate(repository: Repository, commit: string): Promise<string> {
  for (const folder of TEMPLATE_FOLDERS) {
    const names = await gitList(repository, ["ls-tree", "-z", "--name-only", commit, "--", folder]);
    const path = names.find((it) => TEMPLATE.test(it));
    if (path) return (await gitOutput(repository, ["cat-file", "-p", `${commit}:${path}`])).slice(0, TEMPLATE_CHARS);
  }
  return "";
}

/** Puts the summary under the heading that asks for one. Checkboxes stay unticked: they are the person's word. */
export function fillTemplate(template: string, summary: string): string {
  const text = template.replaceAll("\r\n", "\n").trim();
  const heading = SUMMARY_HEADING.exec(text.replace(/<!--[\s\S]*?-->/g, (hidden) => " ".repeat(hidden.length)));
  if (!heading) return paragraphs(summary, text);
  const afterHeading = heading.index + heading[0].trimEnd().length;
  const at = afterHeading + (GUIDANCE.exec(text.slice(afterHeading))?.[0].length ?? 0);
  return paragraphs(text.slice(0, at), summary, text.slice(at).trimStart());
}

function closes({ issue }: Task, project: string | undefined): string | undefined {
  if (!issue) return undefined;
  const [tracker, key] = issue.reference.split(":");
  if (tracker !== "github") return `Closes [${key}](${issue.url})`;
  return `Closes ${issue.url.toLowerCase().includes(`/${project?.toLowerCase()}/issues/`) ? `#${key}` : issue.url}`;
}

/** The part that Baton keeps current. */
export function composeReport(app: App, task: Task, checks: CheckResult[]): string {
  const results = checks.map((it) => `    ${it.passed ? "✓" : "✗"} ${describeCheck(it).replace(/\s+/g, " ")}`);
  const agents = [...new Set(task.runs.map(({ agent }) => agent))].join(", ");
  const edits = task.checkEdits.slice(0, 20).map((path) => `    ${path.replace(/\s/g, " ")}`);
  const body = paragraphs(
    results.length > 0 ? `**Checks**\n\n${results.join("\n")}` : "No local check has run on this commit.",
    edits.length > 0 && `It edits tests or check settings:\n\n${edits.join("\n")}`,
    `<details><summary>Receipt${agents && `: written by an agent (${agents}) through Baton`}</summary>`,
    receiptMarkdown([...app.store.log.read(task.id)]),
    "</details>",
  );
  return paragraphs(REPORT_START, app.secrets.redact(body).replaceAll("<!--", "<! --"), REPORT_END);
}

export function composeDescription(
  app: App,
  task: Task,
  { message, checks }: { message: string; checks: CheckResult[] },
  template: string,
  project: string | undefined,
): string {
  const reason = message.trim().split(/\r?\n/).slice(1).join("\n").trim();
  const summary = forPosting(app, paragraphs(reason, leadRun(task)?.result?.trim()) || task.request);
  return paragraphs(fillTemplate(template, summary), closes(task, project), composeReport(app, task, checks));
}

/** Leaves alone all that people have written around the report. A description with none is not Baton's. */
export function replaceReport(description: string, report: string): string {
  const [start, end] = [description.indexOf(REPORT_START), description.lastIndexOf(REPORT_END)];
  if (start === -1 || end < start) return description;
  return description.slice(0, start) + report + description.slice(end + REPORT_END.length);
}

/** Ends each comment of Baton's, and shows after a crash which were posted. */
export const markFor = (name: string): string => `<!-- baton ${name} -->`;
export const withoutMarks = (text: string): string => text.replace(/^[> ]*<!-- baton [^>]+ -->/gm, "");
/** The id of the comment that this one answers, if Baton wrote it. A person who quotes it has the mark behind a ">". */
export const repliedTo = (text: string): string | undefined => /\n<!-- baton [^>]+ to (\S+) -->\s*$/.exec(text)?.[1];
export const signatureOf = (agent: string): string => `<sub>Written by an agent (${agent}) through Baton.</sub>`;
