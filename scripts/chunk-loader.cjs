// Becomes dist/load.js. Compiling is much of a command's time, and Node 20 keeps no compile cache, so the build
// stores V8's bytecode beside each chunk. Another version of V8 rejects it and compiles the source as usual.
const { readFileSync } = require("node:fs");
const { Script } = require("node:vm");

const modules = new Map();

function compile(filename, cachedData) {
  const source = `(function(module,exports,require,__filename){${readFileSync(filename, "utf8")}\n})`;
  return new Script(source, { filename, cachedData });
}

function load(name) {
  if (!name.startsWith("./")) return require(name);
  if (!modules.has(name)) {
    const [file, chunk] = [__dirname + name.slice(1), { exports: {} }];
    modules.set(name, chunk);
    compile(file, readFileSync(`${file}.v8`)).runInThisContext()(chunk, chunk.exports, load, file);
  }
  return modules.get(name).exports;
}

module.exports = { compile, load };
