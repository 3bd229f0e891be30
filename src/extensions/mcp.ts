import { createHash, randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import type { Readable } from "node:stream";
import {
  auth,
  Client,
  type OAuthClientProvider,
  OAuthError,
  SSEClientTransport,
  StreamableHTTPClientTransport,
  UnauthorizedError,
} from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import type { McpServer } from "../config/settings.js";
import { readTextFile, replaceTextFile } from "../config/text-file.js";
import type { Environment } from "../core/agent.js";
import { messageOf, Refusal } from "../core/errors.js";
import { withoutSecrets } from "../core/secrets.js";
import { fetchFor } from "../system/network.js";
import { realFolder } from "../system/paths.js";
import { keepTail } from "../system/program.js";
import { type ExtensionRuntime, type ExtraTool, toolName } from "./extension.js";

const START_MS = 30_000;
const SIGN_IN_MS = 5 * 60_000;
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
    type,
    command: command && fill(command),
    args: args.map((it) => fill(it)),
    url: url && fill(url),
    env: fillAll(server.env),
    headers: fillAll(server.headers),
  };
}

function transportFor({ type, command, args, env, url, headers }: McpServer, runtime: ExtensionRuntime) {
  if (url) {
    const authProvider = storedSignIn(url, runtime.signInFolder);
    const options = { requestInit: { headers }, fetch: fetchFor(runtime.env), authProvider };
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
    const listed = await client.listTools(undefined, options);
    const tools: ExtraTool[] = listed.tools.map((tool) => ({
      name: toolName("mcp", name, tool.name),
      description: tool.description ?? "",
      parameters: tool.inputSchema,
      call: (input) => call(tool.name, input),
    }));
    return { name, close, tools };
  } catch (error) {
    await close();
    const needsSignIn = server.url && (statusOf(error) === 401 || error instanceof OAuthError);
    const cause = needsSignIn
      ? `it needs a sign-in. Run: baton servers login ${name}`
      : `${messageOf((error instanceof TypeError && error.cause) || error)}\n${stderr()}`.trim();
    return { name, close, tools: [], problem: `The MCP server "${name}" is left out: ${cause}` };
  }
}

// Signing in to a server with OAuth.

interface SignIn {
  redirectUrl: string;
  client?: Awaited<ReturnType<OAuthClientProvider["clientInformation"]>>;
  tokens?: Parameters<OAuthClientProvider["saveTokens"]>[0];
}

interface SignInStore {
  load(): SignIn;
  save(signIn: SignIn): void;
}

/** By address, so that a project cannot get a token by giving another server the same name. */
const fileFor = (url: string, folder: string): string =>
  join(folder, `${createHash("sha256").update(url).digest("hex").slice(0, 32)}.json`);

function providerFor({ load, save }: SignInStore, redirect: (url: URL) => void): OAuthClientProvider {
  const { redirectUrl } = load();
  let verifier = "";
  return {
    redirectUrl,
    clientMetadata: {
      client_name: "Baton",
      redirect_uris: [redirectUrl],
      grant_types: ["authorization_code", "refresh_token"],
      response_types: ["code"],
      token_endpoint_auth_method: "none",
    },
    clientInformation: () => load().client,
    saveClientInformation: (client) => save({ ...load(), client }),
    tokens: () => load().tokens,
    saveTokens: (tokens) => save({ ...load(), tokens }),
    redirectToAuthorization: redirect,
    saveCodeVerifier(given) {
      verifier = given;
    },
    codeVerifier: () => verifier,
  };
}

/** Refreshes the tokens of an earlier sign-in, if there was one. The file is read each time, since other runs refresh too. */
function storedSignIn(url: string, folder: string | undefined): OAuthClientProvider | undefined {
  const file = folder && fileFor(url, folder);
  if (!file || readTextFile(file) === undefined) return undefined;
  const store: SignInStore = {
    load: () => JSON.parse(readTextFile(file) ?? "{}"),
    save: (signIn) => replaceTextFile(file, JSON.stringify(signIn)),
  };
  return providerFor(store, () => undefined);
}

/** Has the person sign in at the page that `show` is given, and keeps the tokens. */
export async function signIn(
  serverUrl: string,
  runtime: ExtensionRuntime,
  show: (page: string) => void,
): Promise<void> {
  const signal = AbortSignal.any([runtime.signal, AbortSignal.timeout(SIGN_IN_MS)]);
  const state = randomUUID();
  const server = createServer((request, response) => {
    const answer = new URL(request.url ?? "", "http://localhost").searchParams;
    if (answer.get("state") !== state) return void response.writeHead(404).end();
    response
      .setHeader("content-type", "text/plain")
      .end("You can close this page and go back to Baton.\n", () => server.emit("answer", answer));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  let draft: SignIn = { redirectUrl: `http://127.0.0.1:${(server.address() as AddressInfo).port}/callback` };
  const store: SignInStore = {
    load: () => draft,
    save(changed) {
      draft = changed;
    },
  };
  const provider = { ...providerFor(store, (page) => show(page.href)), state: () => state };
  const options = { serverUrl, fetchFn: fetchFor(runtime.env) };
  try {
    const [[answer]] = await Promise.all([once(server, "answer", { signal }), auth(provider, options)]);
    const authorizationCode = answer.get("code");
    if (!authorizationCode)
      throw new Error(answer.get("error_description") ?? answer.get("error") ?? "no code came back");
    await auth(provider, { ...options, authorizationCode, iss: answer.get("iss") ?? undefined });
    replaceTextFile(fileFor(serverUrl, realFolder(runtime.signInFolder as string)), JSON.stringify(draft));
  } catch (error) {
    throw new Refusal(`The sign-in did not finish: ${signal.aborted ? "nobody answered" : messageOf(error)}`);
  } finally {
    server.close().closeAllConnections();
  }
}
