// Bundles the command line and the worker. What a command does not need stays in chunks that it never loads.
import { hash } from "node:crypto";
import { readFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { gzipSync } from "node:zlib";
import { transform } from "esbuild";
import { root } from "../setup.js";
import { bundle, PORTABLE_CRYPTO } from "./bundle.js";

// The vendors' libraries import all of zod, whose fifty languages would be parsed on every run.
const englishOnly = {
  name: "english-only",
  setup: (bundler) =>
    bundler.onLoad({ filter: /zod.v4.locales.index\.js$/ }, ({ path }) => ({
      resolveDir: dirname(path),
      contents: 'export { default as en } from "./en.js";',
    })),
};

// Baton uses a small part of zod, and its vendors' libraries nearly all. With one copy, every command would load it all.
const ownZod = {
  name: "own-zod",
  setup(bundler) {
    const namespace = "own-zod";
    async function resolveAsOwn({ path, kind, resolveDir }) {
      return { ...(await bundler.resolve(path, { kind, resolveDir })), namespace };
    }
    bundler.onResolve({ filter: /^zod\// }, (it) =>
      it.importer.startsWith(join(root, "src")) ? resolveAsOwn(it) : undefined,
    );
    bundler.onResolve({ filter: /^\./, namespace }, resolveAsOwn);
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

const MODULE_URL = '"use strict";var importMetaUrl=require("node:url").pathToFileURL(__filename).href;';

/** Only licence comments and the source map follow it. */
const FINAL_EXPORTS = /^export \{([^}]+)\};(?=\s*(\/\*.*\*\/\s*)?\/\/# sourceMappingURL)/ms;
/** To a variable, other than where it is declared. */
const ASSIGNMENT = /(?<!(?:var|let|const) |[.\w$])([\w$]+)(?: [-+*|&?]*= |\+\+|--)/g;

/**
 * Turns the list of exports that ends a chunk into one object. esbuild would define each export twice, one at a time,
 * which is a twentieth of a command's time. Getters are slow too, so only a name that is assigned again gets one.
 */
function withExportsObject(text) {
  const assigned = new Set([...text.matchAll(ASSIGNMENT)].map(([, name]) => name));
  return text.replace(FINAL_EXPORTS, (_, list) => {
    const fields = list.split(",").map((entry) => {
      const [local, name = local] = entry.trim().split(" as ");
      return assigned.has(local) ? `get ${name}() { return ${local}; }` : `${name}: ${local}`;
    });
    return `module.exports = { __esModule: true, ${fields.join(", ")} };`;
  });
}

/** esbuild splits only ES modules, but Node starts sooner from CommonJS. The new source map continues the inline one. */
async function asCommonJs(contents) {
  const text = withExportsObject(Buffer.from(contents).toString());
  const { code, map } = await transform(text, {
    format: "cjs",
    platform: "node",
    supported: { "dynamic-import": false },
    define: {
      "import.meta.url": "importMetaUrl",
      "import.meta.filename": "__filename",
      "import.meta.dirname": "require.folder",
    },
    banner: text.includes("import.meta.url") ? MODULE_URL : '"use strict";',
    minifyWhitespace: true,
    minifySyntax: true,
    lineLimit: 200,
    sourcemap: "external",
    sourcesContent: false,
  });
  const { sources, ...rest } = JSON.parse(map);
  // A path starts at the root of the repository, and says nothing of the machine that built it.
  const fromRoot = (source) => source.replace(/^\.\.\//, "").replace(/^.*?(?=node_modules\/)/, "");
  return { code, map: { ...rest, sources: sources.map(fromRoot) } };
}

// Each chunk costs two reads and a compilation, so what `list`, `new` and `run` need is also packed into their first
// chunk. A worker's own start is left as it is, since packing that costs it 9 MB.
const FIRST_FILES = [
  "src/surfaces/cli/main.ts",
  "src/surfaces/cli/commands/handlers.ts",
  "src/features/tasks/actions/start.ts",
  "src/engine/worker/worker.ts",
];

/** The names of the other chunks to pack into each first one. */
function planPacking({ outputs }) {
  function importsOf(output, found = new Set()) {
    for (const { path, kind, external } of outputs[output].imports)
      if (kind === "import-statement" && !external && !found.has(path)) importsOf(path, found.add(path));
    return found;
  }
  const plan = new Map();
  for (const source of FIRST_FILES) {
    const [output] = Object.entries(outputs).find(([, { entryPoint }]) => entryPoint === source);
    const packed = [...plan.values()].flat();
    const names = [...importsOf(output)].map((it) => basename(it)).filter((name) => !packed.includes(name));
    plan.set(basename(output), names);
  }
  return plan;
}

/** esbuild leaves regular expressions as they are, and one other character doubles the size of the text in memory. */
const asAscii = (code) =>
  code.replace(/[\u0080-\uffff]/g, (it) => `\\u${it.charCodeAt(0).toString(16).padStart(4, "0")}`);

/** A chunk's text and source map. Its first line holds the digest that names the map, and its bytecode once it has run. */
function finish(name, packed, chunks) {
  const define = (it) =>
    `require.define("./${it}",function(module,exports,require,__filename){${chunks.get(it).code}\n});\n`;
  const pieces = [...packed.map((it) => ({ ...chunks.get(it), code: define(it) })), chunks.get(name)];
  const sections = [];
  let line = 1;
  for (const { code, map } of pieces) {
    sections.push({ offset: { line, column: 0 }, map });
    line += code.split("\n").length - 1;
  }
  const joined = pieces.map((it) => it.code).join("");
  const code = packed.length > 0 ? asAscii(joined) : joined;
  const map = JSON.stringify({ version: 3, sections });
  const digest = hash("sha256", name + code + map).slice(0, 16);
  return {
    text: [name, `/*${digest}*/"use strict";\n${code}`],
    map: [`maps/${digest}.json.gz`, gzipSync(map, { level: 1 })],
  };
}

export async function buildProgram({ AGENT_FACTS, CATALOG, SERVER_SOURCE, CHUNK_FILE, joinChunks }) {
  const { files, metafile } = await bundle({
    entryPoints: { "cli-main": "src/surfaces/cli/main.ts", "worker-main": "src/surfaces/worker/main.ts" },
    splitting: true,
    format: "esm",
    platform: "node",
    target: "node20.19",
    sourcemap: "inline",
    sourcesContent: false,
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
  });
  const chunks = new Map(await Promise.all([...files].map(async ([name, it]) => [name, await asCommonJs(it)])));
  const packing = planPacking(metafile);
  const finished = [...chunks.keys()].map((name) => finish(name, packing.get(name) ?? [], chunks));
  const joined = joinChunks(new Map(finished.map(({ text }) => text)));
  return { files: new Map([[CHUNK_FILE, joined], ...finished.map(({ map }) => map)]), metafile };
}
