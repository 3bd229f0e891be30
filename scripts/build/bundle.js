import { join, relative } from "node:path";
import { build } from "esbuild";
import { root } from "../setup.js";

export const dist = join(root, "dist");

export const PORTABLE_CRYPTO = { "sodium-native": "sodium-javascript", "sodium-universal": "sodium-javascript" };

/** Writes nothing. `files` has the contents by their path in dist/, and `metafile` says what went into them. */
export async function bundle(options) {
  const { outputFiles, metafile } = await build({
    absWorkingDir: root,
    outdir: dist,
    bundle: true,
    write: false,
    metafile: true,
    logLevel: "warning",
    ...options,
  });
  return { files: new Map(outputFiles.map(({ path, contents }) => [relative(dist, path), contents])), metafile };
}
