import { hash, timingSafeEqual } from "node:crypto";
import { Hono, type MiddlewareHandler, type Context as Request } from "hono";
import { bodyLimit } from "hono/body-limit";
import { stream } from "hono/streaming";
import { type Call, MAX_BODY_BYTES, type Pushed } from "../../channel/messages.js";
import { UsageError } from "../../core/errors.js";
import type { ActionContext } from "../../engine/actions/action.js";
import { perform } from "../../engine/actions/perform.js";
import { explainError } from "../../engine/errors.js";
import { handoffToken } from "../../features/handoff/actions.js";
import { MAX_HANDOFF_BYTES, WORKER_ACTIONS } from "../../features/handoff/worker-actions.js";
import { hubToken } from "../../features/hub/actions.js";
import { answerCall, feed, statusOf } from "./gateway.js";
import { serveWebApp, strictHeaders } from "./static-files.js";

/** Any port, so that an ssh tunnel works. A name that a stranger can point at loopback does not. */
const OWN_HOST = /^(127\.0\.0\.1|localhost|\[::1\])(:\d+)?$/;

export function isOwnRequest(host = "", origin?: string): boolean {
  return OWN_HOST.test(host) && (origin === undefined || origin === `http://${host}`);
}

/** Lets through only requests that bear the token and are within the limit. */
function guards(token: string, source: string, maxSize: number): [MiddlewareHandler, MiddlewareHandler] {
  const digest = (text: string): Buffer => hash("sha256", text, "buffer");
  return [
    async (c, next) =>
      timingSafeEqual(digest(c.req.header("authorization") ?? ""), digest(`Bearer ${token}`))
        ? next()
        : c.json({ error: `Send the token from \`${source}\` as a bearer token.` }, 401),
    bodyLimit({
      maxSize,
      onError: (c) => c.json({ error: `The body is over the limit of ${maxSize / 1024} KB.` }, 413),
    }),
  ];
}

async function jsonBody(c: Request): Promise<unknown> {
  const body = await c.req.text();
  try {
    return JSON.parse(body || "{}");
  } catch {
    throw new UsageError("The body is not JSON.");
  }
}

const frameOf = (pushed: Pushed): string =>
  `${"seq" in pushed ? `id: ${pushed.seq}\n` : ""}data: ${JSON.stringify(pushed)}\n\n`;

export function createApi(context: ActionContext, build: string): Hono {
  const { app } = context;
  const api = new Hono();

  async function respond(c: Request, call: Call): Promise<Response> {
    const answer = await answerCall(context, { repo: c.req.query("repo"), ...call });
    // For setting deadlines by this clock. A proxy may put its own in the Date header.
    c.header("baton-time", String(Date.now()));
    return answer.status === 200 ? c.json(answer.result ?? null) : c.json({ error: answer.error }, answer.status);
  }

  api.onError((error, c) => c.json({ error: explainError(app.home, error) }, statusOf(error)));
  api.use(strictHeaders);
  api.use(async (c, next) =>
    isOwnRequest(c.req.header("host"), c.req.header("origin"))
      ? next()
      : c.json({ error: "Foreign hosts and origins are refused." }, 403),
  );
  api.get("/health", (c) => c.json({ name: "baton", version: build, pid: process.pid }));

  api.use("/handoff/*", ...guards(handoffToken(app), "baton handoff --json", MAX_HANDOFF_BYTES));
  for (const action of WORKER_ACTIONS) {
    const worker: ActionContext = { ...context, actor: { kind: "remote", name: "outside worker", surface: "handoff" } };
    api.post(`/handoff/${action.name}`, async (c) => c.json(await perform(action, await jsonBody(c), worker)));
  }

  api.use("/api/*", ...guards(hubToken(app), "baton ui --json", MAX_BODY_BYTES));
  api.get("/api/openapi.json", async (c) => c.json(await (await import("./openapi.js")).openApiDocument()));
  api.get("/api/tasks", (c) =>
    respond(c, { name: "list", input: { state: c.req.query("state"), all: c.req.query("all") !== undefined } }),
  );
  api.get("/api/tasks/:id", (c) => respond(c, { name: "open", input: { task: Number(c.req.param("id")) } }));
  api.post("/api/actions/:name", async (c) => {
    const [id, deadline] = [c.req.header("idempotency-key"), Number(c.req.header("baton-deadline")) || undefined];
    return respond(c, { name: c.req.param("name"), input: await jsonBody(c), id, deadline });
  });
  api.get("/api/events", (c) => {
    const given = c.req.header("last-event-id") ?? "";
    const after = /^\d+$/.test(given) ? Number(given) : app.store.log.lastSeq();
    c.header("content-type", "text/event-stream");
    // For parsers that pass over a frame with no data.
    c.header("last-event-id", String(after));
    return stream(c, async (out) => {
      const gone = new AbortController();
      out.onAbort(() => gone.abort());
      await out.write(`id: ${after}\n\n`);
      await feed(app, after, (page) => out.write(page.map(frameOf).join("")), gone.signal);
    });
  });
  serveWebApp(api, "desk.html");
  return api;
}
