import { setTimeout as delay } from "node:timers/promises";
import type { Settings } from "../../config/settings.js";
import type { Environment } from "../../core/agent.js";
import { messageOf, Refusal, UsageError } from "../../core/errors.js";
import type { Issue } from "../../core/task.js";
import { fetchFor } from "../../system/network.js";
import { paragraphs } from "../../text/format.js";

const PAGE_SIZE = 50;
const MAX_PAGES = 100;
const ATTEMPTS = 3;
const LONGEST_WAIT_SECONDS = 30;
const TIMEOUT_MS = 30_000;
const NOT_JIRA = "That is not Jira's API. Check jira.url.";

/** Cloud writes rich text in the Atlassian Document Format. Data Center uses strings. */
interface RichNode {
  type: string;
  text?: string;
  attrs?: { text?: string; url?: string };
  marks?: { type: string; attrs?: { href?: string } }[];
  content?: RichNode[];
}
type Rich = string | RichNode | null | undefined;

interface JiraIssue {
  key: string;
  fields: {
    summary: string;
    status?: { name: string };
    description?: Rich;
    comment?: { comments: { author?: { displayName: string }; body: Rich }[] };
  };
}

function textOf(rich: Rich): string {
  if (!rich || typeof rich === "string") return rich ?? "";
  const { type, text, attrs, marks = [], content = [] } = rich;
  const inner = text ?? attrs?.text ?? attrs?.url ?? content.map(textOf).join("");
  const address = marks.find((mark) => mark.type === "link")?.attrs?.href;
  if (address && address !== inner) return `${inner} (${address})`;
  if (type === "listItem") return `- ${inner}`;
  return ["paragraph", "heading", "codeBlock", "hardBreak"].includes(type) ? `${inner}\n` : inner;
}

function richOf(text: string): object {
  // A text node may not be empty.
  const content = text
    .split(/\r?\n/)
    .map((line) => ({ type: "paragraph", content: line ? [{ type: "text", text: line }] : [] }));
  return { type: "doc", version: 1, content };
}

export function lacksJira({ url }: Settings["jira"], env: Environment): string | undefined {
  if (!url) return "Set jira.url in your settings, and jira.email for Jira Cloud.";
  return env.JIRA_API_TOKEN ? undefined : "Put JIRA_API_TOKEN in $BATON_HOME/.env.";
}

export class Jira {
  readonly #site: string;
  readonly #isCloud: boolean;

  constructor(
    readonly settings: Settings["jira"],
    readonly env: Environment,
    readonly signal: AbortSignal,
  ) {
    const lack = lacksJira(settings, env);
    if (lack) throw new UsageError(`Jira is not set up. ${lack}`);
    [this.#site, this.#isCloud] = [(settings.url as string).replace(/\/+$/, ""), settings.email !== undefined];
  }

  async read(given: string): Promise<Issue> {
    const path = `${this.#issue(given)}?fields=summary,status,description,comment`;
    const { key, fields } = await this.#call<JiraIssue>(path);
    const comments = (fields.comment?.comments ?? []).map(
      ({ author, body }) => `Comment by ${author?.displayName}:\n${textOf(body).trim()}`,
    );
    const text = paragraphs(`Status: ${fields.status?.name}`, textOf(fields.description).trim(), ...comments);
    return { reference: `jira:${key}`, title: `${key}: ${fields.summary}`, url: `${this.#site}/browse/${key}`, text };
  }

  /** One line for each issue. */
  async search(jql: string, limit: number): Promise<string[]> {
    const path = this.#isCloud ? "search/jql" : "search";
    const found: JiraIssue[] = [];
    let cursor: object | undefined = {};
    for (let pages = 0; cursor && found.length < limit; pages++) {
      if (pages === MAX_PAGES) throw new Refusal(`Jira's results did not end after ${MAX_PAGES} pages.`);
      const query: object = { jql, maxResults: PAGE_SIZE, fields: ["summary", "status"], ...cursor };
      const page = await this.#call<{ issues?: JiraIssue[]; nextPageToken?: string; total?: number }>(path, query);
      const { issues = [], nextPageToken, total = 0 } = page;
      found.push(...issues);
      // On Cloud, a page may be empty and still have a next one.
      if (this.#isCloud) cursor = nextPageToken ? { nextPageToken } : undefined;
      else cursor = issues.length > 0 && found.length < total ? { startAt: found.length } : undefined;
    }
    if (found.length === 0) await this.requireSignIn();
    return found.slice(0, limit).map(({ key, fields }) => `${key}  ${fields.status?.name}  ${fields.summary}`);
  }

  /** The transition is looked up first, so that a wrong one leaves no comment behind. */
  async change(
    { key = "", comment, transition }: Partial<Record<"key" | "comment" | "transition", string>>,
    { dryRun }: { dryRun: boolean },
  ): Promise<string> {
    if (!comment && !transition) throw new UsageError("Give a comment, a transition or both.");
    const issue = this.#issue(key);
    const { transitions } = await this.#call<{ transitions: { id: string; name: string }[] }>(`${issue}/transitions`);
    const move = transitions.find(({ name }) => name.toLowerCase() === transition?.toLowerCase());
    if (transition && !move)
      throw new Refusal(
        `${key} has no transition "${transition}". It has: ${transitions.map(({ name }) => name).join(", ")}.`,
      );
    if (move && !dryRun) await this.#call(`${issue}/transitions`, { transition: { id: move.id } });
    if (comment && !dryRun) await this.#call(`${issue}/comment`, { body: this.#isCloud ? richOf(comment) : comment });
    const changes = [move && `Move ${key} by "${move.name}"`, comment && `Comment on ${key}: ${comment}`];
    return changes.filter(Boolean).join("\n");
  }

  /** Jira takes an expired token for an anonymous visitor, to whom it shows nothing. Only this call says so. */
  async requireSignIn(): Promise<void> {
    await this.#call("myself");
  }

  #issue(key: string): string {
    if (/^[a-z]\w*-\d+$/i.test(key)) return `issue/${key.toUpperCase()}`;
    throw new UsageError(`"${key}" is no Jira key. One looks like PROJ-12.`);
  }

  async #call<Result>(path: string, body?: object, attempt = 1): Promise<Result> {
    const token = this.env.JIRA_API_TOKEN;
    const authorization = this.#isCloud
      ? `Basic ${Buffer.from(`${this.settings.email}:${token}`).toString("base64")}`
      : `Bearer ${token}`;
    const response = await fetchFor(this.env)(`${this.#site}/rest/api/${this.#isCloud ? 3 : 2}/${path}`, {
      method: body ? "POST" : "GET",
      headers: { authorization, accept: "application/json", "content-type": "application/json" },
      body: JSON.stringify(body),
      redirect: "error",
      signal: AbortSignal.any([this.signal, AbortSignal.timeout(TIMEOUT_MS)]),
    }).catch((error) => {
      throw new Refusal(`Jira at ${this.#site} cannot be reached: ${messageOf(error.cause ?? error)}`);
    });
    const { status, ok, headers } = response;
    const result = await response.json().catch(() => undefined);
    if (ok && (result || status === 204)) return result;
    const wait = Number(headers.get("retry-after")) || 1;
    if (status === 429 && attempt < ATTEMPTS && wait <= LONGEST_WAIT_SECONDS) {
      await delay(wait * 1000, undefined, { signal: this.signal });
      return this.#call(path, body, attempt + 1);
    }
    if (status === 404 && path !== "myself") await this.requireSignIn();
    const causes: Record<number, string> = {
      200: NOT_JIRA,
      401: "It refused the token. Check JIRA_API_TOKEN and jira.email.",
      404: path === "myself" ? NOT_JIRA : "There is no such issue, or this account may not see it.",
      429: `It limits requests. Try again in ${wait} s.`,
    };
    const said = [...(result?.errorMessages ?? []), ...Object.values(result?.errors ?? {})].join(" ");
    throw new Refusal(`Jira answered ${status}. ${causes[status] ?? said}`);
  }
}
