import { Hono, type Context as Request } from "hono";
import { stream } from "hono/streaming";
import type { Action, Context } from "../../actions/action.js";
import { handoffToken, MAX_HANDOFF_BYTES, WORKER_ACTIONS } from "../../actions/handing-off.js";
import { hubToken } from "../../actions/hub.js";
import { perform } from "../../actions/perform.js";
import { type Call, MAX_BODY_BYTES, type Pushed } from "../../domain/wire.js";
import { explainFault } from "../../runner/faults.js";
import { feed } from "./feed.js";
import { answerCall, statusOf } from "./gateway.js";
import { openApiDocument } from "./openapi.js";
import { guards, jsonBody } from "./requests.js";
import { serveWebApp, strictHeaders } from "./static-files.js";

/** Any port, so that an ssh tunnel works. A name that a stranger can point at loopback does not. */
const OWN_HOST = /^(127\.0\.0\.1|localhost|\[::1\])(:\d+)?$/;

export function isOwnRequest(host = "", origin?: string): boolean {
  return OWN_HOST.test(host) && (origin === undefined || origin === `http://${host}`);
}

const frameOf = (pushed: Pushed): string =>
  `${"seq" in pushed ? `id: ${pushed.seq}\n` : ""}data: ${JSON.stringify(pushed)}\n\n`;

export function createApi(context: Context, build: string): Hono {
  const { baton } = context;
  const app = new Hono();

  async function respond(c: Request, call: Call): Promise<Response> {
    const answer = await answerCall(context, { repo: c.req.query("repo"), ...call });
    return answer.status === 200 ? c.json(answer.result ?? null) : c.json({ error: answer.error }, answer.status);
  }

  app.onError((error, c) => c.json({ error: explainFault(baton.home, error) }, statusOf(error)));
  app.use(strictHeaders);
  app.use(async (c, next) =>
    isOwnRequest(c.req.header("host"), c.req.header("origin"))
      ? next()
      : c.json({ error: "Foreign hosts and origins are refused." }, 403),
  );
  app.get("/health", (c) => c.json({ name: "baton", version: build, pid: process.pid }));

  app.use("/handoff/*", ...guards(handoffToken(baton), "baton handoff --json", MAX_HANDOFF_BYTES));
  for (const [name, action] of Object.entries(WORKER_ACTIONS)) {
    const worker: Context = { ...context, actor: { kind: "remote", name: "outside worker", surface: "handoff" } };
    app.post(`/handoff/${name}`, async (c) => c.json(await perform(name, action as Action, await jsonBody(c), worker)));
  }

  app.use("/api/*", ...guards(hubToken(baton), "baton ui --json", MAX_BODY_BYTES));
  app.get("/api/openapi.json", async (c) => c.json(await openApiDocument()));
  app.get("/api/tasks", (c) =>
    respond(c, { name: "list", input: { state: c.req.query("state"), all: c.req.query("all") !== undefined } }),
  );
  app.get("/api/tasks/:id", (c) => respond(c, { name: "open", input: { task: Number(c.req.param("id")) } }));
  app.post("/api/actions/:name", async (c) =>
    respond(c, { name: c.req.param("name"), input: await jsonBody(c), id: c.req.header("idempotency-key") }),
  );
  app.get("/api/events", (c) => {
    const given = c.req.header("last-event-id") ?? "";
    const after = /^\d+$/.test(given) ? Number(given) : baton.store.log.lastSeq();
    c.header("content-type", "text/event-stream");
    // For parsers that pass over a frame with no data.
    c.header("last-event-id", String(after));
    return stream(c, async (out) => {
      const gone = new AbortController();
      out.onAbort(() => gone.abort());
      await out.write(`id: ${after}\n\n`);
      await feed(baton, after, (page) => out.write(page.map(frameOf).join("")), gone.signal);
    });
  });
  serveWebApp(app, "desk.html");
  return app;
}
