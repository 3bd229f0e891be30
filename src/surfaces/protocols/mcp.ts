import { fromJsonSchema, McpServer } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";
// From the vendors' copy of zod, so that the one which every command loads stays small.
import { toJSONSchema } from "zod";
import manifest from "../../../package.json" with { type: "json" };
import type { ActionContext } from "../../engine/actions/action.js";
import { explainError } from "../../engine/errors.js";
import { CATALOG } from "../../features/catalog.js";
import { type ActionName, invoke, loadAction } from "../../features/registry.js";

/** `checkAccess` refuses these to an agent, so they are not offered. */
const WITHHELD = ["checks", "attachments", "inPlace", "chat"];
/** Clients give up on a call after about a minute. */
const DEFAULTS: Record<string, object> = { wait: { timeout: 50 } };

const textResult = (text: string) => ({ content: [{ type: "text" as const, text }] });

/** Serves another agent on stdio. */
export async function serveMcp(caller: ActionContext): Promise<void> {
  // One of Baton's own runs stays what it is, and gains nothing by coming this way.
  const actor =
    caller.actor.kind === "agent" ? caller.actor : { kind: "agent" as const, name: "MCP client", surface: "mcp" };
  const tools = await Promise.all(CATALOG.filter(({ tool }) => tool).map(({ name }) => loadAction(name as ActionName)));
  serveStdio(() => {
    const server = new McpServer({ name: "baton", version: manifest.version });
    for (const { tool = "", name, summary, input, readOnly = false } of tools) {
      const schema = toJSONSchema(input, { io: "input" });
      for (const field of WITHHELD) delete schema.properties?.[field];
      const inputSchema = fromJsonSchema<object>(schema as never);
      const definition = { description: summary, annotations: { readOnlyHint: readOnly }, inputSchema };
      server.registerTool(tool, definition, (given, { mcpReq: { signal } }) =>
        invoke(name as ActionName, { ...DEFAULTS[name], ...given } as never, { ...caller, actor, signal }).then(
          (result) => textResult(JSON.stringify(result)),
          (error) => ({ ...textResult(explainError(caller.app.home, error)), isError: true }),
        ),
      );
    }
    return server;
  });
}
