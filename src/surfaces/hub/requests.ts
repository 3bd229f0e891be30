import { hash, timingSafeEqual } from "node:crypto";
import type { MiddlewareHandler, Context as Request } from "hono";
import { bodyLimit } from "hono/body-limit";
import { UsageError } from "../../core/errors.js";

/** Lets through only requests that bear the token and are within the limit. */
export function guards(token: string, source: string, maxSize: number): [MiddlewareHandler, MiddlewareHandler] {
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

export async function jsonBody(c: Request): Promise<unknown> {
  const body = await c.req.text();
  try {
    return JSON.parse(body || "{}");
  } catch {
    throw new UsageError("The body is not JSON.");
  }
}
