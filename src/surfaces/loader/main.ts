// Becomes dist/load.js, through which the command line and the worker load their chunks.

import { dirname } from "node:path";
import { scriptName, withSourceLines } from "../../system/source-lines.js";
import { BytecodeCache } from "./bytecode-cache.js";
import { openChunks } from "./chunk-file.js";

interface Module {
  exports: unknown;
}
type Chunk = (module: Module, exports: unknown, require: typeof load, filename: string) => void;

/** Names a command that must be quick, together with the flags that send it through other code. */
function quickCommand([command = "list", ...args]: string[]): string | undefined {
  if (command !== "list" && command !== "new") return undefined;
  return command + ["--help", "--json", "--wait"].filter((flag) => args.includes(flag)).join("");
}

const modules = new Map<string, Module>();
const packed = new Map<string, Chunk>();
const readChunk = openChunks(__dirname);
const cache = new BytecodeCache(dirname(__dirname), process.env, quickCommand(process.argv.slice(2)));

function compile(name: string): Chunk {
  const text = readChunk(name);
  // The build starts each chunk with a comment that holds a digest of it. A mere slice would refer to the whole text,
  // which V8 would then store in the bytecode as part of the script's name.
  const digest = Buffer.from(text.slice(2, text.indexOf("*/"))).toString();
  const source = `(function(module,exports,require,__filename){${text}\n})`;
  return cache.compile(source, digest, scriptName(digest)).runInThisContext();
}

/** Node takes milliseconds to compile each of these, and a command that only reads never calls into them. */
const LOADED_ON_USE = new Set(["node:child_process", "node:fs/promises", "node:os", "node:timers/promises"]);

function onFirstUse(name: string): object {
  return new Proxy(
    {},
    {
      get: (_, key) => require(name)[key],
      ownKeys: () => Reflect.ownKeys(require(name)),
      getOwnPropertyDescriptor: (_, key) => ({ value: require(name)[key], enumerable: true, configurable: true }),
    },
  );
}

export function load(name: string): unknown {
  if (LOADED_ON_USE.has(name)) return onFirstUse(name);
  if (!name.startsWith("./")) return require(name);
  let module = modules.get(name);
  if (!module) {
    const file = __dirname + name.slice(1);
    module = { exports: {} };
    modules.set(name, module);
    (packed.get(name) ?? compile(name.slice(2)))(module, module.exports, load, file);
  }
  return module.exports;
}

load.folder = __dirname;

/** For a chunk that brings others with it. */
load.define = (name: string, chunk: Chunk): void => void packed.set(name, chunk);

// Node is about to print this error, and the output of a worker or the hub is the log.
process.on("uncaughtExceptionMonitor", (error: unknown) => {
  if (error instanceof Error && error.stack) Reflect.set(error, "stack", withSourceLines(error.stack, __dirname));
});
