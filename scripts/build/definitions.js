import { mkdirSync, mkdtempSync, rmSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { build } from "esbuild";
import { root } from "../setup.js";

/** Runs scripts/definitions.ts. Bundled, it loads several times sooner than file by file. */
export async function readDefinitions() {
  // From inside node_modules, the bundle finds the packages.
  mkdirSync(join(root, "node_modules/.cache"), { recursive: true });
  const outdir = mkdtempSync(join(root, "node_modules/.cache/definitions-"));
  try {
    await build({
      absWorkingDir: root,
      entryPoints: ["scripts/definitions.ts"],
      outdir,
      outExtension: { ".js": ".mjs" },
      bundle: true,
      splitting: true,
      packages: "external",
      format: "esm",
      platform: "node",
      // Of the modules that ask where they are, only this one acts on the answer as it loads.
      define: { "import.meta.url": JSON.stringify(pathToFileURL(join(root, "src/system/sandbox/server-source.ts"))) },
      logLevel: "warning",
    });
    const definitions = await import(pathToFileURL(join(outdir, "definitions.mjs")).href);
    return { ...definitions, openApi: await definitions.openApiDocument() };
  } finally {
    rmSync(outdir, { recursive: true });
  }
}
