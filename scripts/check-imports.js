// A folder under src/ may import only from the rows below it. docs/architecture.md explains the rows.
import { readdirSync, readFileSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { fileURLToPath } from "node:url";

const ROWS = [
  ["core"],
  ["system", "text", "channel", "relay"],
  ["store", "config", "policy", "workspace", "models", "forges"],
  ["extensions"],
  ["agents"],
  ["engine"],
  ["features"],
  ["presenters"],
  ["surfaces"],
];

const rowOf = (folder) => ROWS.findIndex((row) => row.includes(folder));

function faultsIn(file, source) {
  const [from] = file.split("/");
  if (rowOf(from) === -1) return [`${file}: its folder is in no row`];
  return [...source.matchAll(/(?:from|import)\s*\(?\s*"([^"]+)"/g)].flatMap(([, specifier]) => {
    if (from === "core" && specifier.startsWith("node:")) return `${file}: core does no I/O, but imports ${specifier}`;
    const [to] = specifier.startsWith(".") ? join(dirname(file), specifier).split("/") : [from];
    return to === from || to === ".." || rowOf(to) < rowOf(from) ? [] : `${file}: ${from} may not import from ${to}`;
  });
}

const src = process.argv[2] ?? fileURLToPath(new URL("../src", import.meta.url));
const files = readdirSync(src, { recursive: true }).filter((file) => /\.tsx?$/.test(file));
const faults = files.flatMap((file) => faultsIn(file, readFileSync(join(src, file), "utf8")));
for (const fault of faults) console.error(join(relative(".", src), fault));
process.exitCode = faults.length > 0 ? 1 : 0;
