// Bundles the command line and the worker into dist/. What a command does not need stays in chunks that it never loads.
import { execFileSync } from "node:child_process";
import { cpSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { basename, dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { setFlagsFromString } from "node:v8";
import { build, transform } from "esbuild";
import { tsImport } from "tsx/esm/api";
import { completeLibraryTypes } from "./library-types.js";

const root = fileURLToPath(new URL("..", import.meta.url));
const dist = join(root, "dist");

const PORTABLE_CRYPTO = { "sodium-native": "sodium-javascript", "sodium-universal": "sodium-javascript" };

// The vendors' libraries import all of zod, whose fifty languages would be parsed on every run.
const englishOnly = {
  name: "english-only",
  setup: (bundler) =>
    bundler.onLoad({ filter: /zod.v4.locales.index\.js$/ }, ({ path }) => ({
      resolveDir: dirname(path),
      contents: 'export { default as en } from "./en.js";',
    })),
};

const { AGENT_FACTS, CATALOG, SERVER_SOURCE, jsonSchemas, openApiDocument } = await tsImport(
  "./definitions.ts",
  import.meta.url,
);

// Baton uses a small part of zod, and its vendors' libraries nearly all. With one copy, every command would load it all.
const ownZod = {
  name: "own-zod",
  setup(bundler) {
    const namespace = "own-zod";
    bundler.onResolve({ filter: /^(zod\/|\.)/ }, async ({ path, importer, kind, resolveDir, pluginData, ...from }) => {
      const isOwn = from.namespace === namespace || (path.startsWith("zod/") && importer.startsWith(join(root, "src")));
      if (!isOwn || pluginData) return undefined;
      return { ...(await bundler.resolve(path, { kind, resolveDir, pluginData: true })), namespace };
    });
    bundler.onLoad({ filter: /./, namespace }, ({ path }) => ({
      contents: readFileSync(path),
      resolveDir: dirname(path),
    }));
  },
};

/** Replaces a module with the one value that it exports. */
const prebuilt = (filter, name, value) => ({
  name,
  setup: (bundler) =>
    bundler.onLoad({ filter }, () => ({
      contents: `export const ${name} = JSON.parse(${JSON.stringify(JSON.stringify(value))});`,
    })),
});

const { outputFiles, metafile } = await build({
  absWorkingDir: root,
  entryPoints: { "cli-main": "src/surfaces/cli/main.ts", "worker-main": "src/surfaces/worker/main.ts" },
  outdir: dist,
  write: false,
  metafile: true,
  bundle: true,
  splitting: true,
  format: "esm",
  platform: "node",
  target: "node20.19",
  external: ["@vscode/ripgrep", "bufferutil", "utf-8-validate"],
  alias: PORTABLE_CRYPTO,
  plugins: [
    englishOnly,
    ownZod,
    prebuilt(/src.features.catalog\.ts$/, "CATALOG", CATALOG),
    prebuilt(/src.agents.facts\.ts$/, "AGENT_FACTS", AGENT_FACTS),
    prebuilt(/src.system.sandbox.server-source\.ts$/, "SERVER_SOURCE", SERVER_SOURCE),
  ],
  mainFields: ["module", "main"],
  logLevel: "warning",
});

// esbuild splits only ES modules, but Node starts sooner from CommonJS, so each chunk is converted.
const AS_COMMONJS = {
  format: "cjs",
  platform: "node",
  supported: { "dynamic-import": false },
  define: { "import.meta.url": "importMetaUrl" },
  minifyWhitespace: true,
  minifySyntax: true,
  lineLimit: 200,
};
const MODULE_URL = '"use strict";var importMetaUrl=require("node:url").pathToFileURL(__filename).href;';

rmSync(dist, { recursive: true, force: true });
mkdirSync(dist);
writeFileSync(join(dist, "package.json"), '{ "type": "commonjs" }\n');
const chunks = new Map();
for (const { path, text } of outputFiles) {
  const banner = text.includes("import.meta.url") ? MODULE_URL : '"use strict";';
  chunks.set(basename(path), (await transform(text, { ...AS_COMMONJS, banner })).code);
}

/** The chunks that load with this one. */
function importsOf(output, found = new Set()) {
  for (const { path, kind, external } of metafile.outputs[output].imports)
    if (kind === "import-statement" && !external && !found.has(path)) importsOf(path, found.add(path));
  return found;
}

// Each file costs two reads and a compilation, so what `list`, `new` and `run` need is also packed into their first
// file. A worker's own start is left as it is, since packing that costs it 9 MB.
const FIRST_FILES = [
  "src/surfaces/cli/main.ts",
  "src/surfaces/cli/commands/handlers.ts",
  "src/features/tasks/actions/start.ts",
  "src/engine/worker/worker.ts",
];
const packed = new Set();
const files = new Map(chunks);
for (const source of FIRST_FILES) {
  const [output] = Object.entries(metafile.outputs).find(([, { entryPoint }]) => entryPoint === source);
  const names = [...importsOf(output)].map((it) => basename(it)).filter((name) => !packed.has(name));
  for (const name of names) packed.add(name);
  const defined = names.map(
    (it) => `require.define("./${it}",function(module,exports,require,__filename){${chunks.get(it)}\n});`,
  );
  files.set(basename(output), `"use strict";${defined.join("\n")}\n${chunks.get(basename(output))}`);
}
for (const [name, code] of files) writeFileSync(join(dist, name), code);
cpSync(join(root, "scripts/chunk-loader.cjs"), join(dist, "load.js"));
// V8 would leave each function uncompiled until it is called. The flag is put back, since bytecode records the flags.
const { compile } = createRequire(import.meta.url)(join(dist, "load.js"));
setFlagsFromString("--no-lazy");
const scripts = outputFiles.map(({ path }) => [path, compile(path)]);
setFlagsFromString("--lazy");
for (const [path, script] of scripts) writeFileSync(`${path}.v8`, script.createCachedData());

// These come after the chunks, since a running Baton takes worker.js to mean that a worker can start.
// A short command has ended before its timer fires.
const START_CLI = `let wanted;
try {
  require("better-sqlite3/build/Release/better_sqlite3.node");
} catch (error) {
  wanted = /NODE_MODULE_VERSION (\\d+)/.exec(error.message);
}
if (!wanted || !require("./relaunch.js").relaunch(__filename, wanted[1])) load("./cli-main.js");`;
const HOLD_CHUNKS = { cli: "setTimeout(holdChunks, 500).unref();", worker: "holdChunks();" };
for (const [name, hold] of Object.entries(HOLD_CHUNKS)) {
  const lines = [
    "#!/usr/bin/env node",
    'const { holdChunks, load } = require("./load.js");',
    hold,
    name === "cli" ? START_CLI : `load("./${name}-main.js");`,
  ];
  writeFileSync(join(dist, `${name}.js`), `${lines.join("\n")}\n`, { mode: 0o755 });
}

// The skill host imports the user's own modules, and the user's scripts import the client, so both stay ES modules.
await build({
  absWorkingDir: root,
  entryPoints: { skill: "src/surfaces/skill/main.ts", client: "src/surfaces/library/index.ts" },
  outdir: dist,
  outExtension: { ".js": ".mjs" },
  bundle: true,
  format: "esm",
  platform: "node",
});
await build({
  absWorkingDir: root,
  entryPoints: { relaunch: "src/surfaces/relaunch/main.ts" },
  outdir: dist,
  ...{ bundle: true, format: "cjs", platform: "node", target: "node14" },
});
execFileSync(join(root, "node_modules/.bin/tsc"), ["--project", join(root, "src/surfaces/library")], {
  stdio: "inherit",
});
completeLibraryTypes(join(dist, "types"), await openApiDocument());
writeFileSync(join(dist, "types/package.json"), '{ "type": "module" }\n');
await build({
  absWorkingDir: root,
  entryPoints: {
    app: "src/surfaces/web/main.tsx",
    "service-worker": "src/surfaces/web/service-worker.ts",
    style: "src/surfaces/web/styles/index.css",
  },
  outdir: join(dist, "web"),
  ...{ bundle: true, splitting: true, minify: true, format: "esm", target: "es2022", alias: PORTABLE_CRYPTO },
  logLevel: "warning",
});
cpSync(join(root, "src/surfaces/web/public"), join(dist, "web"), { recursive: true });
// The same app, speaking to the hub directly where the phone's page uses the encrypted channel.
writeFileSync(
  join(dist, "web/desk.html"),
  readFileSync(join(dist, "web/index.html"), "utf8").replace('data-place="phone"', 'data-place="desk"'),
);

for (const [name, schema] of Object.entries(jsonSchemas())) {
  writeFileSync(join(dist, name), `${JSON.stringify(schema, null, 2)}\n`);
}
