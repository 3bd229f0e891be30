import { text } from "node:stream/consumers";
import which from "which";
import type { Configuration } from "../../config/load.js";
import { Refusal, UsageError } from "../../core/errors.js";
import type { Act } from "../../core/pack.js";
import type { Issue } from "../../core/task.js";
import { startProgram } from "../../system/program.js";
import type { ExtensionRuntime } from "../extension.js";
import { Jira } from "./jira.js";

const ISSUE_CHARS = 60_000;

function parseReference(reference: string): { tracker: string; key: string } {
  const [, tracker, key] = /^(jira):(\S+)$/i.exec(reference) ?? /^(github):#?(\d+)$/i.exec(reference) ?? [];
  if (tracker && key) return { tracker: tracker.toLowerCase(), key };
  throw new UsageError(`"${reference}" names no issue. Write jira:KEY-1 or github:12.`);
}

async function readFromGitHub(number: string, runtime: ExtensionRuntime): Promise<Issue> {
  if (!which.sync("gh", { path: runtime.env.PATH, nothrow: true }))
    throw new Refusal("This needs the GitHub CLI. Install it from https://cli.github.com, then run: gh auth login");
  const gh = await startProgram(["gh", "issue", "view", number, "--json", "title,body,url,comments"], runtime);
  gh.child.stdin.end();
  const [output, { code }] = await Promise.all([text(gh.child.stdout), gh.exited]);
  if (code !== 0) throw new Refusal(`gh could not read issue ${number}: ${gh.stderrTail().trim()}`);
  const { title, body, url, comments } = JSON.parse(output);
  const said = (comments as { author?: { login: string }; body: string }[]).map(
    (it) => `Comment by ${it.author?.login}:\n${it.body}`,
  );
  return { reference: `github:${number}`, title: `#${number}: ${title}`, url, text: [body, ...said].join("\n\n") };
}

export async function readIssue(
  reference: string,
  { settings, capabilities }: Configuration,
  runtime: ExtensionRuntime,
): Promise<Issue> {
  const { tracker, key } = parseReference(reference);
  if (capabilities.some(({ name, approval }) => name === `${tracker}.read` && approval !== "auto-allowed"))
    throw new Refusal(`Your packs make ${tracker}.read need approval. Read the issue with: baton act ${tracker}.read`);
  const issue = await (tracker === "jira"
    ? new Jira(settings.jira, runtime.env, runtime.signal).read(key)
    : readFromGitHub(key, runtime));
  return issue.text.length > ISSUE_CHARS
    ? { ...issue, text: `${Buffer.from(issue.text.slice(0, ISSUE_CHARS))}\n[The rest is left out.]` }
    : issue;
}

export function commentOn({ reference }: Issue, comment: string): Act {
  const { tracker, key } = parseReference(reference);
  return tracker === "jira"
    ? { name: "jira.apply", input: { key, comment } }
    : { name: "github.comment", input: { issue: Number(key), comment } };
}
