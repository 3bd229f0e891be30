import * as z from "zod/mini";
import manifest from "../../../package.json" with { type: "json" };
import { WORKER_ACTIONS } from "../../features/handoff/actions.js";
import { loadAction } from "../../features/registry.js";
import { SERVED, sayInput } from "./gateway.js";

const parameter = (name: string, place: string, description: string) => ({
  name,
  in: place,
  description,
  schema: { type: "string" },
});

const RESPONSES = {
  200: { description: "The result" },
  default: { description: "400: wrong input. 401: no token. 409: refused. 413: too large. The body is {error}" },
};

const ACTION_PARAMETERS = [{ $ref: "#/components/parameters/repo" }, { $ref: "#/components/parameters/key" }];

function operation(name: string, summary: string, input: z.ZodMiniType, parameters = ACTION_PARAMETERS): object {
  const { $schema: _, ...schema } = z.toJSONSchema(input, { io: "input" });
  return {
    post: {
      operationId: name,
      summary,
      parameters,
      requestBody: { content: { "application/json": { schema } } },
      responses: RESPONSES,
    },
  };
}

export async function openApiDocument(): Promise<object> {
  const actions = await Promise.all(SERVED.map(async (name) => ({ name, ...(await loadAction(name)) })));
  const all = [...actions, { name: "say", summary: "Send text or a slash command, as the chat does", input: sayInput }];
  const get = (summary: string, parameters: object[] = []) => ({ get: { summary, parameters, responses: RESPONSES } });
  return {
    openapi: "3.1.0",
    info: { title: "Baton", version: manifest.version },
    security: [{ token: [] }],
    components: {
      securitySchemes: { token: { type: "http", scheme: "bearer" } },
      parameters: {
        repo: parameter("repo", "query", "A registered repository's name or path"),
        key: parameter(
          "Idempotency-Key",
          "header",
          "A repeat with the same key gets the first answer, and does not run again",
        ),
      },
    },
    paths: {
      "/api/tasks": get("The open tasks", [
        parameter("state", "query", "Only those in this state"),
        parameter("all", "query", "Finished ones too"),
      ]),
      "/api/tasks/{id}": get("One task", [{ ...parameter("id", "path", "Its number"), required: true }]),
      "/api/events": get("Events as they happen, as server-sent events", [
        parameter("Last-Event-ID", "header", "Resume after this event"),
      ]),
      ...Object.fromEntries(
        Object.entries(WORKER_ACTIONS).map(([name, { summary, input }]) => [
          `/handoff/${name}`,
          operation(`handoff-${name}`, summary, input, []),
        ]),
      ),
      ...Object.fromEntries(
        all.map(({ name, summary, input }) => [`/api/actions/${name}`, operation(name, summary, input)]),
      ),
    },
  };
}
