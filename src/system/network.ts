import type { IncomingMessage } from "node:http";
import { Readable } from "node:stream";

export function usesProxy(env: NodeJS.ProcessEnv): boolean {
  return Boolean(env.https_proxy || env.HTTPS_PROXY || env.http_proxy || env.HTTP_PROXY);
}

export function fetchFor(env: NodeJS.ProcessEnv): typeof fetch {
  if (!usesProxy(env)) return fetch;
  let proxied: Promise<typeof fetch> | undefined;
  return async (url, init) => {
    proxied ??= import("./proxied.js").then(({ proxiedFetch }) => proxiedFetch(env));
    return (await proxied)(url, init);
  };
}

/**
 * Enough of `fetch` for a model service. Node's own compiles a WebAssembly parser in every process, which costs a run
 * more memory and time than its whole loop does.
 */
const lightFetch: typeof fetch = async (url, { method, headers, body, signal } = {}) => {
  const { request } = await (String(url).startsWith("https:") ? import("node:https") : import("node:http"));
  const options = { method, headers: headers as Record<string, string>, signal: signal ?? undefined };
  // A string would be encoded twice, the first time only for its length.
  const reply = await new Promise<IncomingMessage>((resolve, reject) =>
    request(String(url), options, resolve)
      .on("error", reject)
      .end(Buffer.from((body ?? "") as string)),
  );
  return new Response(Readable.toWeb(reply) as ReadableStream, {
    status: reply.statusCode,
    headers: reply.headers as Record<string, string>,
  });
};

export const modelFetchFor = (env: NodeJS.ProcessEnv): typeof fetch => (usesProxy(env) ? fetchFor(env) : lightFetch);
