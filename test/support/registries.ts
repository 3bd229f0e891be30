// Package registries on loopback, each with one small package. Any other request is refused.

import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { writeFiles } from "./files.js";
import { scratchFolder } from "./scratch.js";

const digest = (algorithm, bytes, encoding = "hex") => createHash(algorithm).update(bytes).digest(encoding);

function archive(files, command) {
  const folder = scratchFolder();
  writeFiles(join(folder, "files"), files);
  execFileSync("sh", ["-c", command], { cwd: join(folder, "files") });
  return readFileSync(join(folder, "archive"));
}

const tarball = (files) => archive(files, "tar -czf ../archive *");

async function serve(routesAt) {
  const requests = [];
  const server = createServer((request, response) => {
    requests.push({ path: request.url, authorization: request.headers.authorization });
    const [type, body] = (request.method === "GET" && routes[request.url]) || [];
    response.writeHead(body ? 200 : 404, { "content-type": type ?? "text/plain" }).end(body);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  const { port } = server.address();
  const url = `http://127.0.0.1:${port}`;
  const routes = routesAt(url);
  return { url, host: `localhost:${port}`, requests };
}

const json = (value) => ["application/json", JSON.stringify(value)];
const binary = (bytes) => ["application/octet-stream", bytes];

/** Has `shout`, which exports a function that puts its text in capitals. */
export function npmRegistry() {
  const manifest = { name: "shout", version: "1.0.0", main: "index.js" };
  const bytes = tarball({
    "package/package.json": JSON.stringify(manifest),
    "package/index.js": "module.exports = (text) => text.toUpperCase();\n",
  });
  return serve((url) => {
    const dist = {
      tarball: `${url}/shout/-/shout-1.0.0.tgz`,
      integrity: `sha512-${digest("sha512", bytes, "base64")}`,
    };
    const versions = { "1.0.0": { ...manifest, dist } };
    return {
      "/shout": json({
        name: "shout",
        "dist-tags": { latest: "1.0.0" },
        versions,
        time: { "1.0.0": "2020-01-01T00:00:00Z" },
      }),
      "/shout/-/shout-1.0.0.tgz": binary(bytes),
    };
  });
}

/** Has `shout`, with a function of the same name. */
export function pythonIndex() {
  const files = {
    "shout.py": "def shout(text):\n    return text.upper()\n",
    "shout-1.0.dist-info/METADATA": "Metadata-Version: 2.1\nName: shout\nVersion: 1.0\n",
    "shout-1.0.dist-info/WHEEL": "Wheel-Version: 1.0\nGenerator: test\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
  };
  const record = "shout-1.0.dist-info/RECORD";
  const listed = [...Object.keys(files), record].map((name) => `${name},,\n`).join("");
  const wheel = archive({ ...files, [record]: listed }, "python3 -m zipfile -c ../archive *");
  const name = "shout-1.0-py3-none-any.whl";
  return serve(() => ({
    "/simple/shout/": ["text/html", `<!DOCTYPE html><a href="/${name}#sha256=${digest("sha256", wheel)}">${name}</a>`],
    [`/${name}`]: binary(wheel),
  }));
}

/** A sparse index that has `shout`, with a function of the same name. */
export function cargoRegistry() {
  const crate = tarball({
    "shout-1.0.0/Cargo.toml": '[package]\nname = "shout"\nversion = "1.0.0"\n',
    "shout-1.0.0/src/lib.rs": "pub fn shout(text: &str) -> String { text.to_uppercase() }\n",
  });
  const entry = { name: "shout", vers: "1.0.0", deps: [], cksum: digest("sha256", crate), features: {}, yanked: false };
  return serve((url) => ({
    "/config.json": json({ dl: `${url}/crates` }),
    "/sh/ou/shout": json(entry),
    "/crates/shout/1.0.0/download": binary(crate),
  }));
}
