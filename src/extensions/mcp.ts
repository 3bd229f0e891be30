import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import type { McpServer } from "../config/settings.js";
import { withoutSecrets } from "../core/credentials.js";
import { messageOf } from "../core/errors.js";
import { fetchFor } from "../system/network.js";
import { type ExtensionRuntime, type ExtraTool, toolName } from "./extension.js";

const START_MS = 30_000;

export interface McpConnection {
  name: string;
  tools: ExtraTool[];
  problem?: string;
  close(): Promise<void>;
}

function transportFor(
  { command, args, env = {}, url, headers = {} }: McpServer,
  runtime: ExtensionRuntime,
): StdioClientTransport | StreamableHTTPClientTransport {
  // A server gets a secret only where its settings name it.
  const filled = (values: Record<string, string>): Record<string, string> =>
    Object.fromEntries(
      Object.entries(values).map(([key, value]) => [
        key,
        value.replace(/\$\{(\w+)\}/g, (_, name) => runtime.env[name] ?? ""),
      ]),
    );
  if (url)
    return new StreamableHTTPClientTransport(new URL(url), {
      requestInit: { headers: filled(headers) },
      fetch: fetchFor(runtime.env),
    });
  const inherited = withoutSecrets(runtime.env) as Record<string, string>;
  return new StdioClientTransport({
    command: command as string,
    args,
    cwd: runtime.cwd,
    env: { ...inherited, ...filled(env) },
    stderr: "ignore",
  });
}

/** Never rejects: a server that does not come up has a `problem` and no tools. */
export async function connectMcp(name: string, server: McpServer, runtime: ExtensionRuntime): Promise<McpConnection> {
  const { signal, timeoutMs } = runtime;
  const client = new Client({ name: "baton", version: "1" });
  const close = (): Promise<void> => client.close();

  async function call(tool: string, input: Record<string, unknown>): Promise<string> {
    const { content, isError, structuredContent } = await client.callTool(
      { name: tool, arguments: input },
      { signal, timeout: timeoutMs },
    );
    const texts = content.map((it) => {
      if (it.type === "text") return it.text;
      return it.type === "resource" && "text" in it.resource ? it.resource.text : `[${it.type}, not shown]`;
    });
    const text = texts.join("\n") || JSON.stringify(structuredContent ?? {});
    if (isError) throw new Error(text);
    return text;
  }

  try {
    const transport = transportFor(server, runtime);
    const options = { signal, timeout: Math.min(START_MS, timeoutMs) };
    await client.connect(transport, options);
    if ("pid" in transport && transport.pid) runtime.track(transport.pid);
    const { tools } = await client.listTools(undefined, options);
    return {
      name,
      close,
      tools: tools.map((tool) => ({
        name: toolName("mcp", name, tool.name),
        description: tool.description ?? "",
        parameters: tool.inputSchema,
        call: (input) => call(tool.name, input),
      })),
    };
  } catch (error) {
    await close();
    return { name, close, tools: [], problem: `The MCP server "${name}" is left out: ${messageOf(error)}` };
  }
}
