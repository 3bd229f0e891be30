import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import type { Hono } from "hono";
import { secureHeaders } from "hono/secure-headers";
import { getMimeType } from "hono/utils/mime";

export const WEB_FOLDER = join(import.meta.dirname, "web");

const OWN = ["'self'"];

export const strictHeaders = secureHeaders({
  strictTransportSecurity: false,
  contentSecurityPolicy: {
    defaultSrc: ["'none'"],
    // The cipher library is WebAssembly.
    scriptSrc: [...OWN, "'wasm-unsafe-eval'"],
    styleSrc: OWN,
    imgSrc: [...OWN, "data:"],
    connectSrc: OWN,
    manifestSrc: OWN,
    workerSrc: OWN,
    baseUri: ["'none'"],
    formAction: ["'none'"],
    frameAncestors: ["'none'"],
  },
});

/** The files are read once, so that an update on disk cannot mix two versions in one page. */
export function serveWebApp(app: Hono, front: "desk.html" | "index.html"): void {
  const files = new Map(readdirSync(WEB_FOLDER).map((name) => [name, readFileSync(join(WEB_FOLDER, name))]));
  const zipped = new Map<string, Buffer>();
  app.get("/:name?", (c) => {
    const name = c.req.param("name") ?? front;
    const content = files.get(name);
    if (!content) return c.json({ error: "Not found" }, 404);
    // A chunk's name holds its hash.
    const headers = {
      "content-type": getMimeType(name) ?? "text/plain",
      "cache-control": /-[A-Z0-9]{8}\./.test(name) ? "max-age=31536000, immutable" : "no-cache",
    };
    if (!c.req.header("accept-encoding")?.includes("gzip")) return c.body(new Uint8Array(content), 200, headers);
    if (!zipped.has(name)) zipped.set(name, gzipSync(content));
    return c.body(new Uint8Array(zipped.get(name) as Buffer), 200, { ...headers, "content-encoding": "gzip" });
  });
}
