import { fileURLToPath } from "node:url";
import { buildSync } from "esbuild";

// The build replaces this module with the value of SERVER_SOURCE. It is passed as text, since Baton's own files may be
// hidden in the sandbox, or in the middle of an upgrade.

const entryPoints = [fileURLToPath(new URL("./server.ts", import.meta.url))];
const { outputFiles } = buildSync({ entryPoints, bundle: true, minify: true, platform: "node", write: false });

export const SERVER_SOURCE: string = outputFiles.map(({ text }) => text).join("");
