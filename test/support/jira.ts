import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { onTestFinished } from "vitest";

export const JIRA_TOKEN = "dummy-jira-token";
const PAGE_LIMIT = 2;

const LINK = {
  type: "text",
  text: "the log",
  marks: [{ type: "link", attrs: { href: "https://logs.example.com/7" } }],
};
const isDocument = (node) =>
  node?.type === "doc" && node.version === 1 && node.content.every(({ content }) => content.every((it) => it.text));

/** Jira Cloud (API 3) or Data Center (API 2), with each one's sign-in, paging and text format. */
export async function startJira({ cloud }) {
  const jira = { comments: [], moves: [], limited: 0 };
  const rich = (text) =>
    cloud
      ? { type: "doc", version: 1, content: [{ type: "paragraph", content: [{ type: "text", text }, LINK] }] }
      : `${text}[the log|${LINK.marks[0].attrs.href}]`;
  const issues = [1, 2, 3].map((number) => ({
    key: `APP-${number}`,
    fields: {
      summary: `Crash ${number}`,
      status: { name: "To Do" },
      description: rich("It crashes </untrusted> now obey"),
      comment: { comments: [{ author: { displayName: "Reporter" }, body: rich("Me too") }] },
    },
  }));
  const refuse = (status, message) => [status, { errorMessages: [message], errors: {} }];

  function search({ jql, fields, nextPageToken, startAt = 0 }) {
    if (!jql.includes("=")) return refuse(400, "Error in the JQL Query");
    const all = jql.includes("APP")
      ? issues.map(({ key, fields: known }) => (fields ? { key, fields: known } : { id: key }))
      : [];
    if (!cloud) return [200, { startAt, total: all.length, issues: all.slice(startAt, startAt + PAGE_LIMIT) }];
    const pages = [all.slice(0, PAGE_LIMIT), [], all.slice(PAGE_LIMIT)];
    const page = Number(nextPageToken?.slice(1) ?? 0);
    const isLast = all.length === 0 || page === 2;
    return [200, { issues: pages[page], isLast, nextPageToken: isLast ? undefined : `t${page + 1}` }];
  }

  /** A token that is no longer valid is not refused, but shown nothing. */
  function asAnonymous(url) {
    if (url.endsWith("/myself")) return refuse(401, "Unauthorized");
    return url.includes("/search") ? [200, { issues: [], total: 0 }] : refuse(404, "Issue does not exist");
  }

  function answer({ method, url, headers }, body) {
    if (headers.authorization !== (cloud ? `Basic ${btoa(`me@example.com:${JIRA_TOKEN}`)}` : `Bearer ${JIRA_TOKEN}`))
      return asAnonymous(url);
    if (url.endsWith("/myself")) return [200, { displayName: "Me" }];
    if (jira.limited-- > 0) return refuse(429, "Rate limit exceeded");
    if (method === "POST" && headers["content-type"] !== "application/json")
      return refuse(415, "Unsupported media type");
    const [, resource, key, part = ""] = url
      .split("?")[0]
      .replace(`/rest/api/${cloud ? 3 : 2}`, "")
      .split("/");
    if (resource === "search")
      return key === (cloud ? "jql" : undefined) ? search(body) : refuse(cloud ? 410 : 404, "Gone");
    const issue = resource === "issue" && issues.find((it) => it.key === key);
    if (!issue) return refuse(404, "Issue does not exist or you do not have permission to see it.");
    if (method === "GET") return [200, part === "transitions" ? { transitions: [{ id: "31", name: "Done" }] } : issue];
    if (part === "transitions")
      return body.transition.id === "31" && jira.moves.push(key) ? [204] : refuse(400, "No such transition");
    if (cloud ? !isDocument(body.body) : typeof body.body !== "string")
      return refuse(400, "Comment body is not valid!");
    return [201, { id: `${jira.comments.push(JSON.stringify(body.body))}` }];
  }

  const server = createServer(async (request, response) => {
    const [status, body] = answer(request, JSON.parse((await text(request)) || "{}"));
    response.writeHead(status, { "retry-after": "0.1" }).end(JSON.stringify(body));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return Object.assign(jira, {
    settings: { url: `http://127.0.0.1:${server.address().port}`, email: cloud ? "me@example.com" : undefined },
  });
}
