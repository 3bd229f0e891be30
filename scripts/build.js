// Builds dist/: the command line and the worker, the web app, the library, the settings' schemas and the notices.
import { execFile } from "node:child_process";
import { cpSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { bundle, dist, PORTABLE_CRYPTO } from "./build/bundle.js";
import { readDefinitions } from "./build/definitions.js";
import { completeLibraryTypes } from "./build/library-types.js";
import { thirdPartyNotices } from "./build/notices.js";
import { buildProgram } from "./build/program.js";
import { root } from "./setup.js";

const definitions = await readDefinitions();
const parts = await Promise.all([
  buildProgram(definitions),
  // The skill host imports the user's own modules, and the user's scripts import the client, so both stay ES modules.
  bundle({
    entryPoints: { skill: "src/surfaces/skill/main.ts", client: "src/surfaces/library/index.ts" },
    outExtension: { ".js": ".mjs" },
    format: "esm",
    platform: "node",
  }),
  // These two run first, perhaps on an old Node.
  bundle({
    entryPoints: { load: "src/surfaces/loader/main.ts", relaunch: "src/surfaces/relaunch/main.ts" },
    format: "cjs",
    platform: "node",
    target: "node14",
  }),
  bundle({
    entryPoints: {
      app: "src/surfaces/web/main.tsx",
      "service-worker": "src/surfaces/web/service-worker.ts",
      style: "src/surfaces/web/styles/index.css",
    },
    outdir: join(dist, "web"),
    splitting: true,
    minify: true,
    format: "esm",
    target: "es2022",
    alias: PORTABLE_CRYPTO,
  }),
]);
const notices = thirdPartyNotices(
  root,
  parts.map(({ metafile }) => metafile),
);

// Nothing is written until here, so a build that fails leaves the last one whole.
function write(name, contents, options) {
  mkdirSync(join(dist, name, ".."), { recursive: true });
  writeFileSync(join(dist, name), contents, options);
}

rmSync(dist, { recursive: true, force: true });
write("package.json", '{ "type": "commonjs" }\n');
write("THIRD-PARTY-NOTICES.txt", notices);
for (const [name, contents] of parts.flatMap(({ files }) => [...files])) write(name, contents);
for (const [name, schema] of Object.entries(definitions.jsonSchemas()))
  write(name, `${JSON.stringify(schema, null, 2)}\n`);

cpSync(join(root, "src/surfaces/web/public"), join(dist, "web"), { recursive: true });
// The same app, speaking to the hub directly where the phone's page uses the encrypted channel.
const page = readFileSync(join(dist, "web/index.html"), "utf8");
write("web/desk.html", page.replace('data-place="phone"', 'data-place="desk"'));

// These come after the chunks, since a running Baton takes worker.js to mean that a worker can start.
const START = {
  "cli.js": `let wanted;
try {
  require("better-sqlite3/build/Release/better_sqlite3.node");
} catch (error) {
  wanted = /NODE_MODULE_VERSION (\\d+)/.exec(error.message);
}
if (!wanted || !require("./relaunch.js").relaunch(__filename, wanted[1])) load("./cli-main.js");`,
  "worker.js": 'load("./worker-main.js");',
};
for (const [name, start] of Object.entries(START))
  write(name, `#!/usr/bin/env node\nconst { load } = require("./load.js");\n${start}\n`, { mode: 0o755 });

await promisify(execFile)(join(root, "node_modules/.bin/tsc"), ["--project", join(root, "src/surfaces/library")]);
completeLibraryTypes(join(dist, "types"), definitions.openApi);
write("types/package.json", '{ "type": "module" }\n');
