import type { Readable } from "node:stream";
import {
  Client,
  OAuthError,
  SSEClientTransport,
  StreamableHTTPClientTransport,
  UnauthorizedError,
} from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import type { McpServer } from "../config/settings.js";
import type { Environment } from "../core/agent.js";
import { withoutSecrets } from "../core/credentials.js";
import { messageOf, Refusal } from "../core/errors.js";
import { fetchFor } from "../system/network.js";
import { keepTail } from "../system/program.js";
import { type ExtensionRuntime, type ExtraTool, toolName } from "./extension.js";
import { storedSignIn } from "./mcp-sign-in.js";

const START_MS = 30_000;
const STDERR_CHARS = 1000;

export interface McpConnection {
  name: string;
  tools: ExtraTool[];
  problem?: string;
  close(): Promise<void>;
}

/** Fills in `${NAME}` and `${NAME:-default}`. A server gets a secret only where its entry names it. */
export function withVariables(server: McpServer, env: Environment): McpServer {
  const fill = (text: string, isNeeded = true): string =>
    text.replace(/\$\{(\w+)(?::-([^}]*))?\}/g, (_, name, otherwise) => {
      const value = env[name] || otherwise;
      if (value === undefined && isNeeded) throw new Refusal(`its entry names ${name}, which is not set`);
      return value ?? "";
    });
  const fillAll = (values: Record<string, string> = {}): Record<string, string> =>
    Object.fromEntries(Object.entries(values).map(([key, value]) => [key, fill(value, false)]));
  const { type, command, args = [], url } = server;
  return {
    ...{ type, command: command && fill(command), args: args.map((it) => fill(it)), url: url && fill(url) },
    ...{ env: fillAll(server.env), headers: fillAll(server.headers) },
  };
}

function transportFor({ type, command, args, env, url, headers }: McpServer, runtime: ExtensionRuntime) {
  if (url) {
    const options = {
      requestInit: { headers },
      fetch: fetchFor(runtime.env),
      authProvider: storedSignIn(url, runtime.signInFolder),
    };
    return new (type === "sse" ? SSEClientTransport : StreamableHTTPClientTransport)(new URL(url), options);
  }
  const inherited = withoutSecrets(runtime.env) as Record<string, string>;
  return new StdioClientTransport({
    command: command as string,
    args,
    cwd: runtime.cwd,
    env: { ...inherited, ...env },
    stderr: "pipe",
  });
}

function statusOf(error: unknown): number | undefined {
  const { status, code, data } = error as { status?: number; code?: unknown; data?: { status?: number } };
  return error instanceof UnauthorizedError
    ? 401
    : (status ?? data?.status ?? (typeof code === "number" ? code : undefined));
}

/** Never rejects: a server that does not come up has a `problem` and no tools. */
export async function connectMcp(name: string, server: McpServer, runtime: ExtensionRuntime): Promise<McpConnection> {
  const { signal, timeoutMs } = runtime;
  const newClient = (): Client => new Client({ name: "baton", version: "1" });
  const options = { signal, timeout: Math.min(START_MS, timeoutMs) };
  let [client, stderr] = [newClient(), (): string => ""];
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

  async function connect(entry: McpServer): Promise<void> {
    const transport = transportFor(entry, runtime);
    if ("stderr" in transport) stderr = keepTail([transport.stderr as Readable], STDERR_CHARS);
    try {
      await client.connect(transport, options);
    } catch (error) {
      // That is how a server that speaks only the older protocol answers the newer one.
      if (!entry.url || entry.type || ![400, 404, 405].includes(statusOf(error) ?? 0)) throw error;
      await close();
      client = newClient();
      return connect({ ...entry, type: "sse" });
    }
    if ("pid" in transport && transport.pid) runtime.track(transport.pid);
  }

  try {
    await connect(withVariables(server, runtime.env));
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
    const needsSignIn = server.url && (statusOf(error) === 401 || error instanceof OAuthError);
    const cause = needsSignIn
      ? `it needs a sign-in. Run: baton servers login ${name}`
      : `${messageOf((error instanceof TypeError && error.cause) || error)}\n${stderr()}`.trim();
    return { name, close, tools: [], problem: `The MCP server "${name}" is left out: ${cause}` };
  }
}
