// From the vendors' copy of zod, so that the one which every command loads stays small.
import { toJSONSchema } from "zod";
import * as z from "zod/mini";
import manifest from "../../../package.json" with { type: "json" };
import type { Action } from "../../engine/actions/action.js";
import { loggedEvent, taskSummary, taskView } from "../../engine/actions/outputs.js";
import { CATALOG } from "../../features/catalog.js";
import { WORKER_ACTIONS } from "../../features/handoff/worker-actions.js";
import { type ActionName, loadAction } from "../../features/registry.js";
import { SERVED, SLASH_CALLS } from "./gateway.js";

const parameter = (name: string, place: string, description: string) => ({
  name,
  in: place,
  description,
  schema: { type: "string" },
});

const ERRORS = {
  description: "400: wrong input. 401: no token. 409: refused. 413: too large",
  content: { "application/json": { schema: { type: "object", properties: { error: { type: "string" } } } } },
};

const ACTION_PARAMETERS = ["repo", "key", "deadline"].map((name) => ({ $ref: `#/components/parameters/${name}` }));

export async function openApiDocument(): Promise<object> {
  const actions = await Promise.all(SERVED.map(({ name }) => loadAction(name as ActionName)));
  // Some flows describe their part of a task in a module whose actions are not served.
  await Promise.all(CATALOG.map(({ name }) => loadAction(name as ActionName)));
  const schemas: Record<string, unknown> = {};

  /** Objects stay open, since a later release may add fields. */
  function json(source: z.ZodMiniType): object {
    const written = JSON.stringify(toJSONSchema(z.object({ it: source }), { io: "input" }));
    const { $defs, properties } = JSON.parse(written.replaceAll('"#/$defs/', '"#/components/schemas/'));
    Object.assign(schemas, $defs);
    return { "application/json": { schema: properties.it } };
  }
  const responses = (output: z.ZodMiniType): object => ({
    200: { description: "The result", content: json(output) },
    default: ERRORS,
  });
  const get = (summary: string, output: z.ZodMiniType, parameters: object[]): object => ({
    get: { summary, parameters, responses: responses(output) },
  });
  const post = (
    operationId: string,
    { summary, input, output }: Pick<Action, "summary" | "input" | "output">,
    parameters: object[],
  ): object => ({
    post: { operationId, summary, parameters, requestBody: { content: json(input) }, responses: responses(output) },
  });
  return {
    openapi: "3.1.0",
    info: { title: "Baton", version: manifest.version },
    security: [{ token: [] }],
    components: {
      schemas,
      securitySchemes: { token: { type: "http", scheme: "bearer" } },
      parameters: {
        repo: parameter("repo", "query", "A registered repository's name or path"),
        key: parameter(
          "Idempotency-Key",
          "header",
          "A repeat with the same key gets the first answer, and does not run again",
        ),
        deadline: parameter(
          "Baton-Deadline",
          "header",
          "A call that arrives later does not run. Milliseconds since 1970, by the clock in an answer's Baton-Time",
        ),
      },
    },
    paths: {
      "/api/tasks": get("The open tasks", z.array(taskSummary), [
        parameter("state", "query", "Only those in this state"),
        parameter("all", "query", "Finished ones too"),
      ]),
      "/api/tasks/{id}": get("One task", taskView, [{ ...parameter("id", "path", "Its number"), required: true }]),
      "/api/events": get("Events as they happen, as server-sent events", loggedEvent, [
        parameter("Last-Event-ID", "header", "Resume after this event"),
      ]),
      ...Object.fromEntries(WORKER_ACTIONS.map((it) => [`/handoff/${it.name}`, post(`handoff-${it.name}`, it, [])])),
      ...Object.fromEntries(
        [...actions, ...SLASH_CALLS].map((it) => [`/api/actions/${it.name}`, post(it.name, it, ACTION_PARAMETERS)]),
      ),
    },
  };
}
